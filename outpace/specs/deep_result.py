"""The result of a `deep_portfolio` job. Errors are annualised root mean squares."""

from typing import Literal

from outpace.specs.base import Processor, Spec
from outpace.specs.data import Span


class Interval(Spec):
    low: float
    """The interval's lower end, in the unit of its figure."""
    high: float
    """The interval's upper end."""
    confidence: float
    """The interval's coverage, as a decimal."""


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
    """By asset, as decimals that sum to 1."""
    policy: str
    """Id of the stored policy."""


class Tradable(Earned):
    weights: dict[str, float]
    """By asset, as decimals that sum to 1."""
    policy: str
    """Id of the stored policy."""
    tracking_error_interval: Interval
    """From refitting on resamples of the calibration window, and resampling the validation one."""
    excess_return_interval: Interval
    """From resampling the validation window."""
    selection_frequency: dict[str, float]
    """Share of those refits that hold each stock."""
    returns: list[float]
    """In each validation period."""
    current: Current
    """The same recipe, refitted on all the data."""


class Option(Spec):
    """A hidden unit. A call pays max(weights . inputs - strike, 0), and a put the reverse."""

    name: str
    """What the next layer's weights call it."""
    type: Literal["call", "put"]
    """Which way it pays."""
    weights: dict[str, float]
    """On stocks and conditioning variables, or on the layer before. Their sizes sum to 1."""
    strike: float
    """As a decimal return for one period."""
    notional: float
    """Amount of it in the payoff; 0 for a unit that only feeds another layer."""


class Deep(Spec):
    """The paper's portfolio map: `cash` plus each option's payoff times its notional."""

    label: str
    """Says in words that this is a payoff, and cannot be held."""
    assets: list[str]
    """The stocks that the paper's selection picks."""
    tracking_error: float
    """How closely the payoff fits the target in validation. No holding earns this."""
    tracking_error_interval: Interval
    """From refitting on resamples, and resampling the validation window."""
    calibration_error: float
    """The same figure in the calibration window, as a yearly decimal."""
    market_penalty: float
    """Weight of the market map's penalty."""
    portfolio_penalty: float
    """Weight of the portfolio map's penalty."""
    cash: float
    """The payoff's constant part, as a decimal return for one period."""
    options: list[Option]
    """One for each hidden unit."""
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
    """The most stocks that are held."""
    tradable: Tradable
    """Weights that can be held."""
    baselines: Baselines
    """What simpler methods earn at this size."""
    deep: Deep
    """The paper's payoff, which cannot be held."""


class Ranked(Spec):
    asset: str
    """The stock's name."""
    distance: float
    """From its encoded version, in calibration. The nearest carry the most communal information."""


class MarketError(Spec):
    market_penalty: float
    """Weight of the market map's penalty."""
    cross_validation_error: float
    """On the folds left out of the calibration window, as a yearly decimal."""
    validation_error: float
    """On the validation window, as a yearly decimal."""


class PortfolioError(MarketError):
    size: int
    """The most stocks that are held."""
    portfolio_penalty: float
    """Weight of the portfolio map's penalty."""


class Errors(Spec):
    """The paper's two errors over both penalties. Only cross-validation picks a penalty."""

    market_penalty: float
    """The one behind `ranking` and the tradable weights."""
    market_map: list[MarketError]
    """For each market penalty."""
    portfolio_map: list[PortfolioError]
    """For each size and pair of penalties."""


class Validation(Span):
    dates: list[str | int]
    """Of each period's end; row numbers for undated data."""
    index: list[float]
    """The index's return in each period, as a decimal."""
    target: list[float]
    """The target's return in each period, as a decimal."""


class Encoded(Spec):
    asset: str
    """The stock's name."""
    returns: list[float]
    """In each period, as decimals."""
    encoded: list[float]
    """The same returns, through the market map and back."""


class CalibrationSeries(Spec):
    """A value for each calibration period. All of it is in sample."""

    dates: list[str | int]
    """Of each period's end; row numbers for undated data."""
    index: list[float]
    """The index's return in each period, as a decimal."""
    target: list[float]
    """The target's return in each period, as a decimal."""
    most_communal: Encoded
    """The stock that the market map reproduces best."""
    least_communal: Encoded
    """The stock that it reproduces worst."""
    fits: list[list[float]]
    """The deep payoff of each point of the frontier."""


class Amended(Spec):
    """How many periods the amended target changed."""

    calibration: int
    """In the calibration window."""
    validation: int
    """In the validation window."""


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
    """`deep_portfolio`: portfolios of each size, and how closely they followed the index."""
    summary: str
    """The outcome, in words."""
    warnings: list[str]
    """What to know before relying on the figures."""
    recommended: Recommended
    """The size to hold, and its weights."""
    policy: str
    """Id of the recommended weights."""
    device: Processor = "cpu"
    """Where the job ran."""
    calibration: Span
    """The periods that were fitted on."""
    amended_periods: Amended | None
    """Null unless the target is `amended`."""
    frontier: list[FrontierPoint]
    """One point for each size."""
    ranking: list[Ranked]
    """Most communal first."""
    errors: Errors
    """For each penalty that was tried."""
    validation: Validation
    """The periods that were tested on."""
    calibration_series: CalibrationSeries | None = None
    """What the report draws of the calibration window."""
