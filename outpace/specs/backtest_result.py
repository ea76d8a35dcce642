"""The result of a `backtest` job. docs/metrics.md defines each metric; an undefined one is null."""

from typing import Literal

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
    """Purchases plus sales in a year, as a multiple of wealth, after the first purchase."""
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
    """Over rolling windows, which overlap and so are not independent, or over bootstrap paths."""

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
    """Quantiles over many paths, in the modes `rolling` and `bootstrap`."""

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
