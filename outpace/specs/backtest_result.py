"""The result of a `backtest` job. docs/metrics.md defines each metric; an undefined one is null."""

from typing import Literal

from outpace.specs.base import Spec
from outpace.specs.data import Span
from outpace.specs.rcnn_result import Fan

Label = str | int


class Drawdown(Spec):
    depth: float
    peak: Label | None
    """Null where the peak is the start."""
    trough: Label
    recovery: Label | None


class Exposure(Spec):
    net: float
    long: float
    gross: float


class Metrics(Spec):
    span: Span
    """The periods in which the fund had money."""
    total_return: float
    annual_return: float | None
    volatility: float | None
    sharpe: float | None
    sortino: float | None
    max_drawdown: float
    drawdowns: list[Drawdown]
    """The five deepest."""
    calmar: float | None
    value_at_risk: float
    cvar: float
    tracking_error: float | None
    information_ratio: float | None
    alpha: float | None
    beta: float | None
    turnover: float
    costs_paid: float
    exposure: Exposure
    calendar_year_returns: dict[str, float] | None


class Spread(Spec):
    """Quantiles across paths."""

    p05: float
    p20: float
    p50: float
    p80: float
    p95: float


class Distribution(Spec):
    """Over rolling windows, which overlap and so are not independent, or over bootstrap paths."""

    paths: int
    times: list[float]
    wealth: Fan
    annual_return: Spread
    max_drawdown: Spread
    ruin_probability: float
    outperformance_probability: float | None


class Performance(Spec):
    wealth: list[float]
    """At the start, then after each period."""
    returns: list[float] | None = None
    """In each period: time-weighted and after costs, so a cash flow is no return."""
    weights: dict[str, list[float]]
    """At the start of each period, after any trade."""
    ruined: bool
    metrics: Metrics
    in_sample: Metrics | None = None
    """For a stored policy trained on some of these periods, or on later ones: that part."""
    out_of_sample: Metrics | None = None
    """The part after its training years."""
    distribution: Distribution | None = None


class BacktestResult(Spec):
    kind: Literal["backtest"] = "backtest"
    warnings: list[str]
    strategies: dict[str, Performance]
    benchmark: Performance | None
    dates: list[Label]
    """Of each period's end; row numbers for undated data."""
    periods_per_year: float | None = None
