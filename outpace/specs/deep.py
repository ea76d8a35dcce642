"""The request of a `deep_portfolio` job."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from outpace.specs.base import Device, Labelled, Name, Names, Seed, Spec
from outpace.specs.data import DataSelection

Penalties = Annotated[
    list[Annotated[float, Field(ge=0, le=1000)]], Field(min_length=1, max_length=8)
]
Widths = Annotated[list[Annotated[int, Field(ge=1, le=64)]], Field(min_length=1, max_length=4)]
_TARGET_DEFAULTS: dict[str, dict[str, float]] = {
    "track": {},
    "outperform": {"rate": 0.01},
    "amended": {"threshold": -0.05, "value": 0.05},
}


class Target(Spec):
    """The returns that the portfolio should follow."""

    type: Literal["track", "outperform", "amended"] = "track"
    """The index; the index raised by `rate`; or the index with its worst returns replaced."""
    rate: float | None = Field(None, ge=-0.5, le=0.5)
    """For `outperform`: the yearly rate, by default 0.01."""
    threshold: float | None = Field(None, ge=-1, le=1)
    """For `amended`: a period's return below this is replaced. By default -0.05."""
    value: float | None = Field(None, ge=-1, le=1)
    """For `amended`: what replaces it. By default 0.05."""

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        for name in "rate", "threshold", "value":
            if getattr(self, name) is not None and name not in _TARGET_DEFAULTS[self.type]:
                raise ValueError(f"{name} does not apply to the type {self.type}")
        return self

    def with_defaults(self) -> Self:
        """With the fields of its type filled in."""
        given = self.model_dump(exclude_none=True)
        return self.model_copy(update=_TARGET_DEFAULTS[self.type] | given)


class View(Spec):
    """A Black-Litterman view: what you expect some weights to return."""

    weights: dict[Name, Annotated[float, Field(ge=-100, le=100)]] = Field(min_length=1)
    """One stock, or a spread such as {"A": 1, "B": -1}."""
    annual_return: float = Field(ge=-10, le=10)
    """What you expect those weights to return in a year, as a plain sum of periods."""
    confidence: float = Field(1, gt=0, le=1e6)
    """At a penalty of 1, a confidence of 1 counts as much as the history does."""


class MarketMapSpec(Spec):
    """The model of how the stocks move together."""

    type: Literal["autoencoder", "sparse_factors", "markowitz", "black_litterman"] = "autoencoder"
    """Encode stocks by a network, by sparse factors, as means, or as means with views."""
    hidden: Widths = Field([5])
    """Units in each layer of the autoencoder. For `sparse_factors`, the number of factors."""
    penalties: Penalties | None = None
    """Penalty weights for cross-validation to pick among. By default, some that suit the type."""
    views: list[View] = Field([], max_length=100)
    """What you expect some stocks to return; only for `black_litterman`."""

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if bool(self.views) != (self.type == "black_litterman"):
            raise ValueError("black_litterman needs views, and no other type takes them")
        if self.type == "sparse_factors" and len(self.hidden) > 1:
            raise ValueError("For sparse_factors, hidden holds one number: how many factors")
        return self


class PortfolioMapSpec(Spec):
    """The network that maps the chosen stocks' returns to the target."""

    hidden: Widths = Field([5])
    """ReLU units in each hidden layer."""
    penalties: Penalties = Field([0.01, 0.03, 0.1, 0.3])
    """Penalty weights that cross-validation picks among."""
    conditioning: Names | None = None
    """Columns that are extra inputs to the map, for the same period, and are never held."""


class HoldingLimits(Spec):
    """They bind the tradable weights only."""

    max_long: float = Field(1, ge=1, le=10)
    """Cap on the sum of long weights; 1 is long-only."""
    max_weight: float | None = Field(None, gt=0, le=10)
    """Cap on the size of any one weight, long or short."""
    require: Names | None = None
    """Stocks that every portfolio holds, at `required_weight` or more."""
    required_weight: float = Field(0.01, ge=1e-6, le=1)
    """The least weight of each required stock, as a decimal."""
    exclude: Names | None = None
    """Stocks that are never held. They still help to explain the index."""


class DeepRequest(Labelled):
    """Find few stocks that track or beat an index out of sample."""

    kind: Literal["deep_portfolio"]
    """`deep_portfolio`: find few stocks that follow an index."""
    data: DataSelection = DataSelection()
    """The data set, and the part of it to use."""
    index: Name
    """The column to follow. It is never held."""
    calibration_periods: int | None = Field(None, ge=1)
    """Rows to fit on, by default 70% of them, or fewer so as to leave 12. The rest validate."""
    calibration_end: str | int | None = None
    """The last of those rows, in the form of `data.end`; in place of `calibration_periods`."""
    sizes: list[Annotated[int, Field(ge=1, le=500)]] | None = Field(
        None, min_length=1, max_length=30
    )
    """Numbers of stocks. By default 5, 10, 25, 45 and 65, where the data and limits allow."""
    target: Target = Target()
    """What to follow: the index, or something better."""
    market_map: MarketMapSpec = MarketMapSpec()
    """Which model explains how the stocks move together. By default, an autoencoder."""
    portfolio_map: PortfolioMapSpec = PortfolioMapSpec()
    """Size and penalties of the network that maps the chosen stocks' returns to the target."""
    constraints: HoldingLimits = HoldingLimits()
    """Limits on the weights."""
    resamples: int = Field(40, ge=10, le=500)
    """Bootstrap refits behind the intervals and the selection frequencies."""
    device: Device = "auto"
    """Where to train. `auto` takes a GPU only for a job that is large enough to gain from one."""
    seed: Seed | None = None
    """Fixes every random draw. By default one is picked, and shown in the job's request."""
