"""The request and the result of a `sweep` job."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from outpace.specs.base import Name, Spec
from outpace.specs.problem import Problem
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.rcnn_result import Gain, VerdictStatus


class SweepRequest(Spec):
    """Run an `rcnn` job at every combination of some settings."""

    kind: Literal["sweep"]
    job: RcnnRequest
    """The runs share its seed, and so their test paths. Each run's own job shows every default."""
    vary: dict[Name, Annotated[list[JsonValue], Field(min_length=1)]] = Field(
        min_length=1, max_length=8
    )
    """Values by the dotted path of a field, such as `objective.beta`. At most 200 combinations."""


class Headline(Spec):
    """The figures of an `rcnn` result that go in a table."""

    objective: float
    objective_stderr: float
    benchmark_objective: float
    constant_mix_objective: float
    median_annual_return: float
    benchmark_median_annual_return: float
    terminal_wealth_cvar_1pct: float
    information_ratio: float | None
    outperformance_probability: float
    ruin_probability: float
    turnover: float
    cost_drag: float


class HoldoutHeadline(Headline):
    gain_over_benchmark: Gain
    gain_over_constant_mix: Gain


class Run(Spec):
    values: dict[str, JsonValue]
    job: str | None
    """Id of the run's own job, which has its full result; null in a library call."""
    status: Literal["succeeded", "failed", "cancelled"]
    error: Problem | None = None
    verdict: VerdictStatus | None = None
    policy: str | None = None
    holdout: HoldoutHeadline | None = None
    resampled: Headline | None = None


class SweepResult(Spec):
    kind: Literal["sweep"] = "sweep"
    warnings: list[str]
    runs: list[Run]
    """The last field of `vary` changes fastest."""
