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
    """The outcome, in words."""


class Fan(Spec):
    """Quantiles across paths, each a series over time."""

    p05: list[float]
    """The 5th percentile."""
    p20: list[float]
    """The 20th percentile."""
    p50: list[float]
    """The median."""
    p80: list[float]
    """The 80th percentile."""
    p95: list[float]
    """The 95th percentile."""


class Quantiles(Spec):
    paths: int
    """How many of the test paths these, the turnover, cost drag and drift come from."""
    times: list[float]
    """Years from the start. Weights have one value fewer: nothing is bought at the horizon."""
    wealth: Fan
    """In money."""
    benchmark_wealth: Fan
    """In money."""
    wealth_ratio: Fan
    """Wealth over the benchmark's on the same path."""
    weights: dict[str, Fan]
    """By asset, as decimals."""
    terminal_wealth: list[float] | None = None
    """Its percentiles, from the 1st to the 99th."""
    benchmark_terminal_wealth: list[float] | None = None
    """The benchmark's."""


class Drift(Spec):
    """How prices carry the weights past a limit, the leverage cap included, between rebalances."""

    breach_share: float
    """Share of steps that end past a limit."""
    p99_excess: float
    """By how much weight, at the 99th percentile of all steps."""


class Evaluation(Spec):
    """A trained policy on fresh paths. A lower objective is always better."""

    objective: float
    """The request's objective, averaged over the test paths."""
    objective_stderr: float
    """Simulation error only. It says nothing of how far one history can be trusted."""
    benchmark_objective: float
    """What holding the benchmark scores."""
    constant_mix_objective: float
    """What the best constant weights score, fitted on the same years under the same limits."""
    constant_mix_weights: dict[str, float]
    """Those weights, as decimals."""
    median_annual_return: float
    """Time-weighted, after costs."""
    benchmark_median_annual_return: float
    """The benchmark's, as a decimal."""
    terminal_wealth_cvar_1pct: float
    """Mean of the worst 1% of terminal wealth."""
    benchmark_terminal_wealth_cvar_1pct: float
    """The benchmark's, in money."""
    information_ratio: float | None
    """Mean over standard deviation of terminal wealth less the benchmark's; not annualised."""
    outperformance_probability: float
    """Share of paths that end above the benchmark."""
    ruin_probability: float
    """Share of paths on which a loss or a withdrawal takes wealth to 0."""
    benchmark_ruin_probability: float
    """The benchmark's."""
    mean_terminal_wealth: float
    """In money."""
    turnover: float
    """Purchases plus sales in a year, as a multiple of wealth, after the first purchase."""
    cost_drag: float
    """Trading costs and fees in a year, as a share of wealth."""
    drift: Drift
    """How far the weights stray past their limits between rebalancing dates."""
    trained_on: Span | None
    """Null, as are `tested_on` and `block_size`, for parametric scenarios."""
    tested_on: Span | None
    """The periods that the test paths were resampled from."""
    block_size: float | None
    """Mean block length of the resampling, in periods of the data."""
    regularisation: Regularisation
    """What training used."""
    training_curve: list[float]
    """Mean objective on the training batches, over equal stretches of the steps."""
    quantiles: Quantiles
    """Wealth and weights over time."""


class Gain(Spec):
    """How far the policy's objective lies below a rival's, as a share of the rival's size.

    The interval comes from resampling the holdout years. All three are null where the rival
    scores 0, which cannot be bettered.
    """

    estimate: float | None
    """As a decimal; above 0 is better than the rival."""
    low: float | None
    """The interval's lower end, in the unit of its figure."""
    high: float | None
    """The interval's upper end."""
    confidence: float
    """The interval's coverage, as a decimal."""


class Holdout(Evaluation):
    gain_over_benchmark: Gain
    """Over holding the benchmark, as a share of its objective."""
    gain_over_constant_mix: Gain
    """Over the best constant weights, as a share of their objective."""


class RcnnResult(Spec):
    kind: Literal["rcnn"] = "rcnn"
    """Which kind it is."""
    verdict: Verdict
    """What the out-of-sample test shows."""
    warnings: list[str]
    """What to know before relying on the figures."""
    policy: str
    """Id of the policy trained on all the selected history."""
    opening_weights: dict[str, float]
    """What to buy at the start, by asset, as decimals."""
    device: Processor = "cpu"
    """Where the job ran."""
    holdout: Holdout | None
    """The same recipe, trained without the last years and tested on paths from those alone."""
    resampled: Evaluation
    """The stored policy on fresh paths from the years it was trained on: not out of sample."""
