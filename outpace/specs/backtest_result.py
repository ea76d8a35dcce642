"""The result of a `backtest` job. docs/metrics.md defines each metric; an undefined one is null."""

from typing import Literal

from pydantic import Field

from outpace.specs.base import Spec
from outpace.specs.data import Span
from outpace.specs.rcnn_result import Fan

Label = str | int


class Drawdown(Spec):
    """One fall from a peak, and the recovery from it."""

    depth: float
    """The fall from the peak, as a positive share."""
    peak: Label | None
    """The period of the peak; null where the peak is the start."""
    trough: Label
    """The period of the lowest point."""
    recovery: Label | None
    """The period that regained the peak; null if none has."""


class Exposure(Spec):
    """How much of the wealth is held long and short."""

    net: float
    """Long less short weights."""
    long: float
    """The sum of long weights."""
    gross: float
    """Long plus short weights."""


class Metrics(Spec):
    """Return, risk and trading over some periods."""

    span: Span
    """The periods measured: from the first purchase to the end, or to when an RCNN was ruined."""
    total_return: float
    """Time-weighted and after costs, as a decimal."""
    annual_return: float | None
    """The yearly rate that compounds to `total_return`."""
    volatility: float | None
    """Annualised standard deviation of returns, as a decimal."""
    sharpe: float | None
    """Mean return above the risk-free one, over its standard deviation; annualised."""
    sortino: float | None
    """Mean return above the risk-free one, over the downside deviation; annualised."""
    max_drawdown: float
    """The largest fall from a peak, as a positive share."""
    drawdowns: list[Drawdown]
    """The five deepest falls from a peak."""
    calmar: float | None
    """The annual return over the largest drawdown."""
    value_at_risk: float
    """One period's loss at the request's `confidence`, as a positive share."""
    cvar: float
    """The mean of the losses beyond the value at risk."""
    tracking_error: float | None
    """Annualised standard deviation of the return less the benchmark's."""
    information_ratio: float | None
    """The yearly mean of the return less the benchmark's, over the tracking error."""
    alpha: float | None
    """The intercept of excess returns on the benchmark's, compounded to a yearly decimal."""
    beta: float | None
    """The slope of excess returns on the benchmark's."""
    turnover: float
    """Purchases plus sales in a year, as a multiple of wealth, a first one from cash aside."""
    costs_paid: float
    """Trading costs and fees, in money."""
    exposure: Exposure
    """Net, long and gross weight, as means over the periods."""
    calendar_year_returns: dict[str, float] | None
    """By year, whole or not, as decimals; null for undated data."""


class Spread(Spec):
    """Quantiles across paths."""

    p05: float
    """The 5th percentile."""
    p20: float
    """The 20th percentile."""
    p50: float
    """The median."""
    p80: float
    """The 80th percentile."""
    p95: float
    """The 95th percentile."""


class Distribution(Spec):
    """Over rolling windows, which overlap and so are not independent, or over simulated paths."""

    paths: int
    """How many windows or paths."""
    times: list[float]
    """Years from the start of each."""
    wealth: Fan
    """Quantiles of wealth at each of `times`, in money."""
    annual_return: Spread
    """Quantiles of the compound yearly return, as a decimal."""
    max_drawdown: Spread
    """The largest fall from a peak, as a positive share."""
    ruin_probability: float
    """Share of paths on which wealth reaches 0."""
    outperformance_probability: float | None
    """Share of paths that end above the benchmark."""


class Performance(Spec):
    """What one strategy, or the benchmark, did."""

    wealth: list[float]
    """Money at the start, then after each period, with the cash flows."""
    returns: list[float] | None = None
    """In each period: time-weighted and after costs, so a cash flow is no return."""
    weights: dict[str, list[float]]
    """At the start of each period, after any trade."""
    ruined: bool
    """Whether a loss or a withdrawal took wealth to 0."""
    metrics: Metrics
    """The figures over the whole test."""
    in_sample: Metrics | None = None
    """For a stored policy trained on some of these periods, or on later ones: that part."""
    out_of_sample: Metrics | None = None
    """For such a policy: the part after its training years."""
    common_period: Metrics | None = None
    """Over the periods that are a fair test of every strategy; null if that is the whole test.

    They follow the last training date of any stored policy that has some periods after it.
    """
    distribution: Distribution | None = None
    """Quantiles over many paths, in every mode but `historical`."""

    @property
    def last_funded(self) -> int:
        """The number, from 0, of the last period that had money at its start or its end."""
        with_money = (at for at in reversed(range(len(self.wealth))) if self.wealth[at] > 0)
        return min(next(with_money, 0), len(self.wealth) - 2)

    def mean_weight(self, asset: str | None) -> float:
        """Over the periods in which it had money; 0 if that rounds to no whole percent."""
        weights = self.weights.get(asset or "", [])[: self.last_funded + 1]
        funded = sum(1 for after in self.wealth[1:] if after > 0)
        mean = sum(weights) / max(funded, 1)
        return mean if abs(mean) >= 0.005 else 0


class StressOutcome(Spec):
    """What one strategy, or the benchmark, did in a stress test. On one path, quantiles agree."""

    total_return: Spread
    """Over the whole path: time-weighted and after costs, as a decimal."""
    annual_return: Spread | None
    """The yearly rate that compounds to that; null for a test of less than a year."""
    max_drawdown: Spread
    """The largest fall from a peak, as a positive share."""
    final_wealth: Spread
    """Money at the end, with the cash flows."""
    ruin_probability: float
    """Share of paths on which wealth reaches 0."""
    outperformance_probability: float | None
    """Share of paths that end above the benchmark."""
    in_training: float | None
    """Share of the test's periods that it was trained or fitted on; null if that is not known."""
    outside_training: float
    """Share of an RCNN's decisions that were at states that training never saw."""


class StressTest(Spec):
    """Every strategy through one episode, or on one set of simulated paths."""

    span: Span | None
    """The periods of the episode, or those that were resampled; null for a scenario set."""
    paths: int
    """How many paths; 1 for an episode."""
    years: float
    """The length of each."""
    strategies: dict[str, StressOutcome]
    """By the names in the request, without those in `left_out`."""
    left_out: dict[str, str]
    """The strategies that cannot be run on these paths, each with the reason."""
    benchmark: StressOutcome | None
    """What the benchmark did; null if the request named none."""


class BacktestResult(Spec):
    """What each strategy and the benchmark did on the history."""

    kind: Literal["backtest"] = "backtest"
    """`backtest`: the result of comparing strategies on history."""
    warnings: list[str]
    """What to know before relying on the figures."""
    strategies: dict[str, Performance]
    """What each strategy did, by the names in the request."""
    benchmark: Performance | None
    """What the benchmark did; null if the request named none."""
    dates: list[Label]
    """The date of each period's end; row numbers for undated data."""
    periods_per_year: float | None = None
    """Periods of the data in a year."""
    stress: dict[str, StressTest] = Field({})
    """The stress tests, by the names in the request."""
    is_example: bool = False
    """Whether the data is a scenario set, whose first path the series and `metrics` then show."""
