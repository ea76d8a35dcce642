"""The request and the result of a `sweep` job."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from outpace.errors import Problem
from outpace.specs.base import Labelled, Name, Spec
from outpace.specs.data import DataSelection
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.rcnn_result import ExpectedGain, Gain, VerdictStatus


class SweepRequest(Labelled):
    """Run an `rcnn` job at every combination of some settings."""

    kind: Literal["sweep"]
    """`sweep`: run an `rcnn` job at every combination of some settings."""
    job: RcnnRequest
    """The runs share its seed, and so their test paths. Each run's own job shows every default."""
    vary: dict[Name, Annotated[list[JsonValue], Field(min_length=1)]] = Field(
        min_length=1, max_length=8
    )
    """Values by the dotted path of a field, such as `objective.beta`. At most 200 combinations."""

    @property
    def data(self) -> DataSelection:
        """That of its job, so that every kind of request has one."""
        return self.job.data


class Headline(Spec):
    """The figures of an `rcnn` result that go in a table."""

    objective: float
    """The request's objective, averaged over the test paths. Lower is better."""
    objective_stderr: float
    """The standard error of `objective` from simulation."""
    benchmark_objective: float
    """What holding the benchmark scores."""
    constant_mix_objective: float
    """What the best constant weights score."""
    median_annual_return: float
    """The median across paths, time-weighted and after costs, as a decimal."""
    benchmark_median_annual_return: float
    """The benchmark's median annual return, as a decimal."""
    terminal_wealth_cvar_1pct: float
    """Mean of the worst 1% of terminal wealth, in money."""
    information_ratio: float | None
    """Mean over standard deviation of terminal wealth less the benchmark's; not annualised."""
    outperformance_probability: float
    """Share of paths that end above the benchmark."""
    ruin_probability: float
    """Share of paths on which wealth reaches 0."""
    turnover: float
    """Purchases plus sales in a year, as a multiple of wealth, after the first purchase."""
    cost_drag: float
    """Trading costs and fees in a year, as a share of wealth."""


class HoldoutHeadline(Headline):
    """The same figures out of sample, with the gains and their intervals."""

    gain_over_benchmark: Gain
    """Over holding the benchmark, as a share of its objective."""
    gain_over_constant_mix: Gain
    """Over the best constant weights, as a share of their objective."""


class Run(Spec):
    """One row of a sweep's table."""

    values: dict[str, JsonValue]
    """This run's settings, by the paths in `vary`."""
    job: str | None
    """Id of the run's own job, which has its full result; null in a library call."""
    status: Literal["succeeded", "failed", "cancelled"]
    """How the run ended."""
    error: Problem | None = None
    """Why it failed."""
    verdict: VerdictStatus | None = None
    """The status of its verdict."""
    policy: str | None = None
    """Id of the stored policy."""
    expected_gain: ExpectedGain | None = None
    """What its verdict rests on."""
    holdout: HoldoutHeadline | None = None
    """Its out-of-sample figures."""
    resampled: Headline | None = None
    """Its figures on paths from the years that it was trained on."""


class SweepResult(Spec):
    """The settings, verdict and headline figures of every run."""

    kind: Literal["sweep"] = "sweep"
    """`sweep`: one table of many `rcnn` runs."""
    warnings: list[str]
    """What to know before relying on the figures."""
    runs: list[Run]
    """One for each combination. The last field of `vary` changes fastest."""
