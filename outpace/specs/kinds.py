"""The request and the result of any kind of job."""

from typing import Annotated, TypeAlias

from pydantic import Field

from outpace.specs.deep import DeepRequest
from outpace.specs.deep_result import DeepResult
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.rcnn_result import RcnnResult

KINDS = "rcnn", "deep_portfolio"

JobRequest: TypeAlias = Annotated[RcnnRequest | DeepRequest, Field(discriminator="kind")]
JobResult: TypeAlias = Annotated[RcnnResult | DeepResult, Field(discriminator="kind")]
