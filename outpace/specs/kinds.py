"""The request and the result of any kind of job."""

from typing import Annotated, Any, TypeAlias, get_args

from pydantic import Field

from outpace.specs.backtest import BacktestRequest, Strategy
from outpace.specs.backtest_paths import Mode, Stress
from outpace.specs.backtest_result import BacktestResult
from outpace.specs.deep import DeepRequest
from outpace.specs.deep_result import DeepResult
from outpace.specs.objectives import Objective
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.rcnn_result import RcnnResult
from outpace.specs.scenarios import Scenarios
from outpace.specs.sweep import SweepRequest, SweepResult

JobRequest: TypeAlias = Annotated[
    RcnnRequest | DeepRequest | SweepRequest | BacktestRequest, Field(discriminator="kind")
]
JobResult: TypeAlias = Annotated[
    RcnnResult | DeepResult | SweepResult | BacktestResult, Field(discriminator="kind")
]


def _tags(union: Any, field: str) -> list[str]:
    members = get_args(get_args(union)[0])
    return [tag for member in members for tag in get_args(member.model_fields[field].annotation)]


TAGS = frozenset(_tags(JobRequest, "kind")).union(
    *(_tags(union, "type") for union in (Objective, Scenarios, Strategy, Mode, Stress))
)
"""The names that pick a member of a request's unions."""
