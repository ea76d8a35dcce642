"""The result of an `rcnn` job. Money is in the unit of `initial_wealth`."""

from typing import Literal

from outpace.specs.assumptions import Assumed
from outpace.specs.base import Processor, Spec
from outpace.specs.data import Span
from outpace.specs.scenarios import Believed, PathsUsed, Regularisation

VerdictStatus = Literal[
    "clear_gain",
    "no_gain_over_constant_mix",
    "worse_than_constant_mix",
    "no_clear_gain",
    "worse",
    "not_tested",
]


class Verdict(Spec):
    """Whether the policy can be expected to beat its rivals."""

    status: VerdictStatus
    """`clear_gain` needs both intervals of `expected_gain` above 0, and later years that agree."""
    summary: str
    """The finding, in words."""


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
    """The fund's wealth at each time, in money."""
    benchmark_wealth: Fan
    """The benchmark's wealth at each time, in money."""
    wealth_ratio: Fan
    """Wealth over the benchmark's on the same path."""
    weights: dict[str, Fan]
    """By asset, as decimals."""
    terminal_wealth: list[float] | None = None
    """Percentiles of wealth at the horizon, from the 1st to the 99th."""
    benchmark_terminal_wealth: list[float] | None = None
    """The benchmark's terminal wealth at the same percentiles."""


class Drift(Spec):
    """How prices carry the weights past a limit, the leverage cap included, between rebalances."""

    breach_share: float
    """Share of steps that end past a limit."""
    p99_excess: float
    """By how much weight, at the 99th percentile of all steps."""


class GoalOdds(Spec):
    """How one way of investing ends, against a target."""

    probability: float
    """Share of paths that end at or above the target."""
    probability_within_5pct: float
    """Share of paths that end with at least 95% of the target."""
    mean_shortfall: float
    """Mean over all paths of the money by which the target is missed, 0 where it is reached."""


class Goal(Spec):
    """The chance of reaching the objective's fixed `target`."""

    target: float
    """The wealth to reach at the horizon, in money."""
    paid_in: float
    """The initial wealth plus all contributions, in money."""
    paid_out: float
    """All planned withdrawals, in money."""
    policy: GoalOdds
    """For the trained policy."""
    benchmark: GoalOdds
    """For holding the benchmark."""
    constant_mix: GoalOdds
    """For the best constant weights."""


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
    constant_mix_bands: dict[str, float] | None = None
    """How far each may drift before it is traded, where rebalancing would break `max_turnover`."""
    constant_mix_turnover: float | None = None
    """The constant mix's turnover; null without `max_turnover`."""
    median_annual_return: float
    """Time-weighted, after costs."""
    benchmark_median_annual_return: float
    """The benchmark's median time-weighted return, as a decimal."""
    terminal_wealth_cvar_1pct: float
    """Mean of the worst 1% of terminal wealth."""
    benchmark_terminal_wealth_cvar_1pct: float
    """Mean of the worst 1% of the benchmark's terminal wealth."""
    constant_mix_terminal_wealth_cvar_1pct: float | None = None
    """Mean of the worst 1% of the constant mix's terminal wealth."""
    information_ratio: float | None
    """Mean over standard deviation of terminal wealth less the benchmark's; not annualised."""
    outperformance_probability: float
    """Share of paths that end above the benchmark."""
    ruin_probability: float
    """Share of paths on which a loss or a withdrawal takes wealth to 0."""
    benchmark_ruin_probability: float
    """Share of paths on which the benchmark runs out of money."""
    mean_terminal_wealth: float
    """Mean over the paths of wealth at the horizon, in money."""
    turnover: float
    """Purchases plus sales in a year, as a multiple of wealth, but for a first one from cash."""
    cost_drag: float
    """Trading costs and fees in a year, as a share of wealth."""
    drift: Drift
    """How far the weights stray past their limits between rebalancing dates."""
    trained_on: Span | None
    """Null, as are `tested_on` and `block_size`, for a model or a scenario set."""
    tested_on: Span | None
    """The periods that the test paths were resampled from."""
    block_size: float | None
    """Mean block length of the resampling, in periods of the data."""
    regularisation: Regularisation
    """What training used. Under `auto` this is a summary, and `believed` has the parts."""
    believed: Believed | None = None
    """How far training trusted the history; null unless `regularisation` is `auto`."""
    training_curve: list[float]
    """Mean objective on the training batches, over equal stretches of the steps."""
    quantiles: Quantiles
    """Wealth and weights over time."""
    goal: Goal | None = None
    """The chance of reaching the target; null unless the objective has a fixed `target`."""


class Gain(Spec):
    """How much better the policy meets its objective than a rival does. Above 0 is better.

    The shares are null where the rival's objective is too near 0 to divide by, and the fees where
    a fee does not change the objective.
    """

    estimate: float | None
    """How far the objective lies below the rival's, as a share of the rival's size."""
    low: float | None
    """The lower end of that share's interval."""
    high: float | None
    """The upper end of that share's interval."""
    confidence: float
    """The coverage of the intervals, as a decimal."""
    worth_bps: float | None = None
    """The yearly fee, in basis points, that would use the gain up."""
    worth_bps_low: float | None = None
    """The lower end of that fee's interval."""
    worth_bps_high: float | None = None
    """The upper end of that fee's interval."""


class ExpectedGain(Spec):
    """What the stored policy should gain in a future like the whole history.

    The optimism of testing it on its own history, as measured by refits, is taken off.
    """

    over_benchmark: Gain
    """Over holding the benchmark."""
    over_constant_mix: Gain
    """Over the best constant weights under the same limits and costs."""
    refits: int
    """How many redrawn histories it was trained on again."""


class Holdout(Evaluation):
    """A policy trained on the earlier years, on paths from the later years alone."""

    gain_over_benchmark: Gain
    """Over holding the benchmark, as a share of its objective."""
    gain_over_constant_mix: Gain
    """Over the best constant weights, as a share of their objective."""


class TrainedGlidePath(Spec):
    """The best policy that sees time alone, on the paths of `resampled`: not out of sample."""

    policy: str
    """Its id as a stored policy, which can be asked for weights and backtested."""
    times: list[float]
    """Years from the start: the first rebalancing date of each year, and the last of all."""
    weights: dict[str, list[float]]
    """By asset, the weight at each of `times`, as a decimal."""
    bands: dict[str, list[float]] | None
    """How far each may drift before it is traded, where rebalancing would break `max_turnover`."""
    objective: float
    """The request's objective, averaged over the test paths."""
    turnover: float
    """Purchases plus sales in a year, as a multiple of wealth."""
    gives_up: Gain
    """The full policy's gain over it. The intervals hold simulation error only."""
    goal: GoalOdds | None
    """Its chance of reaching the objective's fixed `target`, if there is one."""


class RcnnResult(Spec):
    kind: Literal["rcnn"] = "rcnn"
    """`rcnn`: the kind of job that gave this result."""
    verdict: Verdict
    """Whether the policy can be expected to beat its rivals, as a status and in words."""
    warnings: list[str]
    """What to know before relying on the figures."""
    policy: str
    """Id of the policy trained on all the selected history."""
    opening_weights: dict[str, float]
    """What to hold after the first trade, by asset, as decimals."""
    device: Processor = "cpu"
    """Where the job ran."""
    expected_gain: ExpectedGain | None = None
    """What the verdict rests on; null without refits."""
    assumed: Assumed | None = None
    """Each asset's return and volatility under `assumptions`; null without them or for a model."""
    scenario_set: PathsUsed | None = None
    """How many of its paths trained the policy, and how many tested it."""
    holdout: Holdout | None
    """The same recipe, trained without the last years and tested on paths from those alone."""
    resampled: Evaluation
    """The stored policy on fresh paths from the years it was trained on: not out of sample."""
    glide_path: TrainedGlidePath | None = None
    """The best policy that sees time alone, if the request asked for it."""
