"""A backtest's rules whose weights follow the time, the fund or the market."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from outpace.specs.base import Name, Spec, Weights, one_or_by_name

Band = Annotated[float, Field(gt=0, lt=1)]


class Rebalanced(Spec):
    """What every strategy may say of its own trading dates."""

    rebalances_per_year: float | None = Field(None, ge=0.01, le=366)
    """How often it rebalances, in place of the job's. Cash flows keep the job's dates."""


class GlidePoint(Spec):
    """The weights at one time of a glide path."""

    time: float = Field(ge=0, le=200)
    """Years from the start of the test, or of each window, path or episode."""
    weights: Weights
    """The weight of each asset then, as decimals that sum to 1."""


class GlidePath(Rebalanced):
    """Weights that change with the years from the start."""

    type: Literal["glide_path"]
    """`glide_path`: move in a straight line from each point to the next."""
    points: list[GlidePoint] = Field(min_length=1, max_length=20_000)
    """In order of time. The first holds before its time, and the last after."""

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if any(earlier.time >= later.time for earlier, later in pairwise(self.points)):
            raise ValueError("Each point's time must be later than the one before")
        return self

    @property
    def assets(self) -> list[str]:
        """All that it may hold."""
        return sorted({name for point in self.points for name in point.weights})


class Bands(Rebalanced):
    """A mix that is left to drift within tolerance bands."""

    type: Literal["bands"]
    """`bands`: at a rebalancing date, restore every weight if any is outside its band."""
    weights: Weights
    """The target weight of each asset, as decimals that sum to 1."""
    band: Annotated[Band | dict[Name, Band], one_or_by_name(Band)] = 0.05
    """How far a weight may drift either way: 0.05 lets 60% run from 55% to 65%.

    One figure, or figures by name. An asset that is not named then has no band.
    """

    @model_validator(mode="after")
    def _bands_its_own_assets(self) -> Self:
        if isinstance(self.band, dict) and not (self.band and set(self.band) <= set(self.weights)):
            raise ValueError("band must name one or more of the assets in weights, and no others")
        return self

    @property
    def assets(self) -> list[str]:
        """All that it may hold."""
        return sorted(self.weights)


class TwoMixes(Rebalanced):
    """A rule that divides the fund between a risky mix and a safe one."""

    risky: Weights
    """The weights within the risky part, as decimals that sum to 1."""
    safe: Weights
    """The weights within the rest, such as all in bills."""
    max_exposure: float = Field(1, gt=0, le=10)
    """Cap on the risky part, as a share of wealth. Above 1, the safe mix is sold short."""

    @property
    def assets(self) -> list[str]:
        """All that it may hold."""
        return sorted({*self.risky, *self.safe})


class Cppi(TwoMixes):
    """Constant proportion portfolio insurance. Cash flows move the floor in proportion."""

    type: Literal["cppi"]
    """`cppi`: hold `multiplier` times the wealth above a floor in the risky mix."""
    multiplier: float = Field(3, gt=0, le=100)
    """A fall of more than 1 / multiplier between two trades takes the fund below its floor."""
    floor: float = Field(0.8, ge=0, lt=1)
    """The floor at the start, as a share of wealth."""
    floor_type: Literal["safe", "fixed", "peak"] = "safe"
    """The floor grows with the `safe` mix, stays `fixed`, or is that share of the `peak` so far."""


class VolatilityTarget(TwoMixes):
    """Takes less risk after the market has been rough."""

    type: Literal["volatility_target"]
    """`volatility_target`: hold the most of the risky mix that would lately have met a target."""
    volatility: float = Field(0.1, gt=0, le=1)
    """The target for the whole fund: a yearly standard deviation, as a decimal."""
    lookback_years: float | None = Field(None, gt=0, le=30)
    """The trailing window of returns. By default a year, or 12 periods if that is longer."""


StateRule = GlidePath | Bands | Cppi | VolatilityTarget
