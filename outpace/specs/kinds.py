"""The request and the result of any kind of job."""

from typing import TypeAlias

from outpace.specs.rcnn import RcnnRequest
from outpace.specs.rcnn_result import RcnnResult

JobRequest: TypeAlias = RcnnRequest
JobResult: TypeAlias = RcnnResult
