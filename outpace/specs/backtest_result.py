"""The result of a `backtest` job. docs/metrics.md defines each metric; an undefined one is null."""

from typing import Literal

from outpace.specs.base import Spec
from outpace.specs.data import Span
from outpace.specs.rcnn_result import Fan

Label = str | int


class Drawdown(Spec):
    depth: float
    """The fall from the peak, as a positive share."""
    peak: Label | None
    """Null where the peak is the start."""
    trough: Label
    """The period of the lowest point."""
    recovery: Label | None
    """The period that regained the peak; null if none has."""


class Exposure(Spec):
    net: float
    """Long less short weights."""
    long: float
    """The sum of long weights."""
    gross: float
    """Long plus short weights."""


class Metrics(Spec):
    span: Span
    """The periods in which the fund had money."""
    total_return: float
    """Time-weighted and after costs, as a decimal."""
    annual_return: float | None
    """The yearly rate that compounds to it."""
    volatility: float | None
    """Annualised standard deviation of returns, as a decimal."""
    sharpe: float | None
    """Mean return above the risk-free one, over its standard deviation; annualised."""
    sortino: float | None
    """The same, over the downside deviation."""
    max_drawdown: float
    """The largest fall from a peak, as a positive share."""
    drawdowns: list[Drawdown]
    """The five deepest."""
    calmar: float | None
    """The annual return over the largest drawdown."""
    value_at_risk: float
    """One period's loss at the request's `confidence`, as a positive share."""
    cvar: float
    """The mean of the losses beyond it."""
    tracking_error: float | None
    """Annualised standard deviation of the return less the benchmark's."""
    information_ratio: float | None
    """The yearly mean of that difference, over the tracking error."""
    alpha: float | None
    """The intercept of excess returns on the benchmark's, compounded to a yearly decimal."""
    beta: float | None
    """The slope of the same line."""
    turnover: float
    """Purchases plus sales in a year, as a multiple of wealth, after the first purchase."""
    costs_paid: float
    """Trading costs and fees, in money."""
    exposure: Exposure
    """Means over the periods."""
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
    """At each of those times, in money."""
    annual_return: Spread
    """Compounded, as a decimal."""
    max_drawdown: Spread
    """The largest fall from a peak, as a positive share."""
    ruin_probability: float
    """Share of paths on which wealth reaches 0."""
    outperformance_probability: float | None
    """Share of paths that end above the benchmark."""


class Performance(Spec):
    wealth: list[float]
    """At the start, then after each period."""
    returns: list[float] | None = None
    """In each period: time-weighted and after costs, so a cash flow is no return."""
    weights: dict[str, list[float]]
    """At the start of each period, after any trade."""
    ruined: bool
    """Whether a loss or a withdrawal took wealth to 0."""
    metrics: Metrics
    """Over the whole test."""
    in_sample: Metrics | None = None
    """For a stored policy trained on some of these periods, or on later ones: that part."""
    out_of_sample: Metrics | None = None
    """The part after its training years."""
    distribution: Distribution | None = None
    """In the modes `rolling` and `bootstrap`."""


class BacktestResult(Spec):
    kind: Literal["backtest"] = "backtest"
    """Which kind it is."""
    warnings: list[str]
    """What to know before relying on the figures."""
    strategies: dict[str, Performance]
    """By the names in the request."""
    benchmark: Performance | None
    """Null if the request named none."""
    dates: list[Label]
    """Of each period's end; row numbers for undated data."""
    periods_per_year: float | None = None
    """Periods of the data in a year."""
