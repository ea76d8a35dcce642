"""The result of a `deep_portfolio` job. Errors are annualised root mean squares."""

from typing import Literal

from outpace.specs.base import Processor, Spec
from outpace.specs.data import Span


class Interval(Spec):
    """A confidence interval."""

    low: float
    """The interval's lower end, in the unit of its figure."""
    high: float
    """The interval's upper end."""
    confidence: float
    """The interval's coverage, as a decimal."""


class Earned(Spec):
    """Weights fitted on the calibration window, and held constant over the validation window."""

    tracking_error: float
    """Annualised root mean square of the return less the target's, as a decimal."""
    excess_return: float
    """Compound yearly return less the index's, before costs."""
    turnover: float
    """Purchases plus sales in a year, over wealth, to restore the weights each period."""


class Current(Spec):
    """The same recipe refitted on all the data, for use today. Nothing is left to test it on."""

    weights: dict[str, float]
    """The weight of each held stock, as decimals that sum to 1."""
    policy: str
    """Id of the stored policy."""


class Tradable(Earned):
    """A portfolio that can be held, and how it did in validation."""

    weights: dict[str, float]
    """The weight of each held stock, as decimals that sum to 1."""
    policy: str
    """Id of the stored policy."""
    tracking_error_interval: Interval
    """From refitting on resamples of the calibration window, and resampling the validation one."""
    excess_return_interval: Interval
    """For `excess_return`, from resampling the validation window."""
    selection_frequency: dict[str, float]
    """Share of those refits that hold each stock."""
    returns: list[float]
    """The portfolio's return in each validation period, as a decimal."""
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
    """The portfolios of one size."""

    size: int
    """The most stocks that are held."""
    tradable: Tradable
    """Weights that can be held."""
    baselines: Baselines
    """What simpler methods earn at this size."""
    deep: Deep
    """The paper's payoff, which cannot be held."""


class Ranked(Spec):
    """How well the market map reproduces one stock."""

    asset: str
    """The stock's name."""
    distance: float
    """Annualised distance from its encoded returns, in calibration; small is communal."""


class MarketError(Spec):
    """The market map's errors at one penalty."""

    market_penalty: float
    """Weight of the market map's penalty."""
    cross_validation_error: float
    """On the folds left out of the calibration window, as a yearly decimal."""
    validation_error: float
    """On the validation window, as a yearly decimal."""


class PortfolioError(MarketError):
    """The portfolio map's errors at one size and pair of penalties."""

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
    """The periods that were kept for the test, and their returns."""

    dates: list[str | int]
    """The date of each period's end; row numbers for undated data."""
    index: list[float]
    """The index's return in each period, as a decimal."""
    target: list[float]
    """The target's return in each period, as a decimal."""


class Encoded(Spec):
    """One stock's returns, beside the market map's version of them."""

    asset: str
    """The stock's name."""
    returns: list[float]
    """The stock's return in each period, as a decimal."""
    encoded: list[float]
    """The same returns, through the market map and back."""


class CalibrationSeries(Spec):
    """A value for each calibration period. All of it is in sample."""

    dates: list[str | int]
    """The date of each period's end; row numbers for undated data."""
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
    """Changed periods in the calibration window."""
    validation: int
    """Changed periods in the validation window."""


class Recommended(Spec):
    """The portfolio to hold."""

    size: int
    """The smallest size whose tradable tracking error is within 5% of the lowest."""
    tracking_error: float
    """That size's tracking error in validation, which picking it there flatters slightly."""
    weights: dict[str, float]
    """The weights to hold today, refitted on all the data."""
    deep_size: int
    """The size that the same rule picks among the deep payoffs."""


class DeepResult(Spec):
    """Portfolios of each size, and how closely they followed the target."""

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
    """The stocks, starting with the one that the market map reproduces best."""
    errors: Errors
    """The maps' errors at each penalty that was tried."""
    validation: Validation
    """The periods that were tested on."""
    calibration_series: CalibrationSeries | None = None
    """What the report draws of the calibration window."""
