"""The result of an `rcnn` job. Money is in the unit of `initial_wealth`."""

from typing import Literal

from outpace.specs.base import Processor, Spec
from outpace.specs.data import Span
from outpace.specs.scenarios import Regularisation

VerdictStatus = Literal[
    "clear_gain", "no_gain_over_constant_mix", "no_clear_gain", "worse", "not_tested"
]


class Verdict(Spec):
    status: VerdictStatus
    """What the holdout shows; `clear_gain` needs both of its intervals above 0."""
    summary: str


class Fan(Spec):
    """Quantiles across paths, each a series over time."""

    p05: list[float]
    p20: list[float]
    p50: list[float]
    p80: list[float]
    p95: list[float]


class Quantiles(Spec):
    paths: int
    """How many of the test paths these, the turnover, cost drag and drift come from."""
    times: list[float]
    """Years from the start. Weights have one value fewer: nothing is bought at the horizon."""
    wealth: Fan
    benchmark_wealth: Fan
    wealth_ratio: Fan
    """Wealth over the benchmark's on the same path."""
    weights: dict[str, Fan]
    terminal_wealth: list[float] | None = None
    """Its percentiles, from the 1st to the 99th."""
    benchmark_terminal_wealth: list[float] | None = None


class Drift(Spec):
    """How prices carry the weights past a limit, the leverage cap included, between rebalances."""

    breach_share: float
    """Share of steps that end past a limit."""
    p99_excess: float
    """By how much weight, at the 99th percentile of all steps."""


class Evaluation(Spec):
    """A trained policy on fresh paths. A lower objective is always better."""

    objective: float
    objective_stderr: float
    """Simulation error only. It says nothing of how far one history can be trusted."""
    benchmark_objective: float
    """What holding the benchmark scores."""
    constant_mix_objective: float
    """What the best constant weights score, fitted on the same years under the same limits."""
    constant_mix_weights: dict[str, float]
    median_annual_return: float
    """Time-weighted, after costs."""
    benchmark_median_annual_return: float
    terminal_wealth_cvar_1pct: float
    """Mean of the worst 1% of terminal wealth."""
    benchmark_terminal_wealth_cvar_1pct: float
    information_ratio: float | None
    """Mean over standard deviation of terminal wealth less the benchmark's; not annualised."""
    outperformance_probability: float
    """Share of paths that end above the benchmark."""
    ruin_probability: float
    """Share of paths on which a loss or a withdrawal takes wealth to 0."""
    benchmark_ruin_probability: float
    mean_terminal_wealth: float
    turnover: float
    """Purchases plus sales in a year, as a multiple of wealth, after the first purchase."""
    cost_drag: float
    """Trading costs and fees in a year, as a share of wealth."""
    drift: Drift
    trained_on: Span | None
    """Null, as are `tested_on` and `block_size`, for parametric scenarios."""
    tested_on: Span | None
    block_size: float | None
    regularisation: Regularisation
    """What training used."""
    training_curve: list[float]
    """Mean objective on the training batches, over equal stretches of the steps."""
    quantiles: Quantiles


class Gain(Spec):
    """How far the policy's objective lies below a rival's, as a share of the rival's size.

    The interval comes from resampling the holdout years. All three are null where the rival
    scores 0, which cannot be bettered.
    """

    estimate: float | None
    low: float | None
    high: float | None
    confidence: float


class Holdout(Evaluation):
    gain_over_benchmark: Gain
    gain_over_constant_mix: Gain


class RcnnResult(Spec):
    kind: Literal["rcnn"] = "rcnn"
    verdict: Verdict
    warnings: list[str]
    policy: str
    """Id of the policy trained on all the selected history."""
    opening_weights: dict[str, float]
    device: Processor = "cpu"
    """Where the job ran."""
    holdout: Holdout | None
    """The same recipe, trained without the last years and tested on paths from those alone."""
    resampled: Evaluation
    """The stored policy on fresh paths from the years it was trained on: not out of sample."""
