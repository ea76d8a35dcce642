"""The result of a `deep_portfolio` job. Errors are annualised root mean squares."""

from typing import Literal

from outpace.specs.base import Processor, Spec
from outpace.specs.data import Span


class Interval(Spec):
    low: float
    high: float
    confidence: float


class Earned(Spec):
    """Weights fitted on the calibration window, and held constant over the validation window."""

    tracking_error: float
    """Against the target."""
    excess_return: float
    """Compound yearly return less the index's, before costs."""
    turnover: float
    """Purchases plus sales in a year, over wealth, to restore the weights each period."""


class Current(Spec):
    """The same recipe refitted on all the data, for use today. Nothing is left to test it on."""

    weights: dict[str, float]
    policy: str


class Tradable(Earned):
    weights: dict[str, float]
    policy: str
    tracking_error_interval: Interval
    """From refitting on resamples of the calibration window, and resampling the validation one."""
    excess_return_interval: Interval
    """From resampling the validation window."""
    selection_frequency: dict[str, float]
    """Share of those refits that hold each stock."""
    returns: list[float]
    """In each validation period."""
    current: Current


class Option(Spec):
    """A hidden unit. A call pays max(weights . inputs - strike, 0), and a put the reverse."""

    name: str
    type: Literal["call", "put"]
    weights: dict[str, float]
    """On stocks and conditioning variables, or on the layer before. Their sizes sum to 1."""
    strike: float
    notional: float
    """Amount of it in the payoff; 0 for a unit that only feeds another layer."""


class Deep(Spec):
    """The paper's portfolio map: `cash` plus each option's payoff times its notional."""

    label: str
    assets: list[str]
    tracking_error: float
    """How closely the payoff fits the target in validation. No holding earns this."""
    tracking_error_interval: Interval
    calibration_error: float
    market_penalty: float
    portfolio_penalty: float
    cash: float
    options: list[Option]
    fit: list[float]
    """The payoff in each validation period."""
    map: str
    """Id of the stored network, under /policies."""


class Baselines(Spec):
    """Long-only, and free of the job's other limits."""

    equal_weight: Earned
    """Every stock, in equal shares."""
    top_k: Earned
    """Least squares on every stock; the largest weights kept; least squares again."""


class FrontierPoint(Spec):
    size: int
    tradable: Tradable
    baselines: Baselines
    deep: Deep


class Ranked(Spec):
    asset: str
    distance: float
    """From its encoded version, in calibration. The nearest carry the most communal information."""


class MarketError(Spec):
    market_penalty: float
    cross_validation_error: float
    validation_error: float


class PortfolioError(MarketError):
    size: int
    portfolio_penalty: float


class Errors(Spec):
    """The paper's two errors over both penalties. Only cross-validation picks a penalty."""

    market_penalty: float
    """The one behind `ranking` and the tradable weights."""
    market_map: list[MarketError]
    portfolio_map: list[PortfolioError]


class Validation(Span):
    dates: list[str | int]
    index: list[float]
    target: list[float]


class Encoded(Spec):
    asset: str
    returns: list[float]
    encoded: list[float]
    """The same returns, through the market map and back."""


class CalibrationSeries(Spec):
    """A value for each calibration period. All of it is in sample."""

    dates: list[str | int]
    index: list[float]
    target: list[float]
    most_communal: Encoded
    least_communal: Encoded
    fits: list[list[float]]
    """The deep payoff of each point of the frontier."""


class Amended(Spec):
    """How many periods the amended target changed."""

    calibration: int
    validation: int


class Recommended(Spec):
    size: int
    """The smallest size whose tradable tracking error is within 5% of the lowest."""
    tracking_error: float
    """Slightly flattering, because the size was picked on the same validation data."""
    weights: dict[str, float]
    """Refitted on all the data."""
    deep_size: int
    """The same choice among the deep payoffs."""


class DeepResult(Spec):
    kind: Literal["deep_portfolio"] = "deep_portfolio"
    summary: str
    warnings: list[str]
    recommended: Recommended
    policy: str
    """Id of the recommended weights."""
    device: Processor = "cpu"
    """Where the job ran."""
    calibration: Span
    amended_periods: Amended | None
    frontier: list[FrontierPoint]
    ranking: list[Ranked]
    """Most communal first."""
    errors: Errors
    validation: Validation
    calibration_series: CalibrationSeries | None = None
