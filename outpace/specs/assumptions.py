"""Capital market assumptions: a user's own expected returns and volatilities."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from outpace.errors import name_some
from outpace.specs.base import Name, Spec


class Assumptions(Spec):
    """Figures that replace the data's own. Its tails, correlations and serial dependence stay."""

    annual_returns: dict[Name, Annotated[float, Field(ge=-0.5, le=1)]] = Field({})
    """The expected return a year, by asset, as a decimal. It is never shrunk."""
    basis: Literal["compound", "arithmetic"] = "compound"
    """`compound`: the long-run growth rate, as usually published. `arithmetic`: a year's mean."""
    volatilities: dict[Name, Annotated[float, Field(ge=0, le=1)]] = Field({})
    """The annualised standard deviation, by asset, as a decimal. By default, the data's."""
    standard_errors: dict[Name, Annotated[float, Field(ge=0, le=0.2)]] = Field({})
    """How far each of `annual_returns` may be off, as a decimal. By default they are certain."""
    others: Literal["follow", "unchanged"] = "follow"
    """Assets that are left out `follow` the stated ones by their betas, or stay `unchanged`."""

    @property
    def names(self) -> list[str]:
        """The assets of which anything is stated, in order of name."""
        return sorted({*self.annual_returns, *self.volatilities})

    def are_followed_by(self, assets: Iterable[str]) -> bool:
        """Whether any of `assets` has no return of its own, and follows the stated ones."""
        return self.others == "follow" and not set(assets) <= set(self.annual_returns)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.names:
            raise ValueError("State annual_returns or volatilities, or leave assumptions out")
        if loose := sorted(set(self.standard_errors) - set(self.annual_returns)):
            raise ValueError(f"A standard error needs an annual return too: {name_some(loose)}")
        return self


class ReturnFigures(Spec):
    """One asset's figures a year, as decimals."""

    compound_return: float
    """Its long-run growth rate."""
    arithmetic_return: float
    """Its mean return a period, compounded to a year."""
    volatility: float
    """Its annualised standard deviation."""


class AssumedAsset(ReturnFigures):
    """An asset's figures under the assumptions."""

    is_stated: bool
    """Whether its return was stated. If not, it follows the stated assets or is unchanged."""
    in_data: ReturnFigures
    """The same figures before the assumptions were laid on the data."""


class Assumed(Spec):
    """What the assumptions made of the data."""

    assets: dict[str, AssumedAsset]
    """By column that the job used. Under `auto`, training also shrinks what was not stated."""
    worth_bps_on_history: float | None
    """The policy's gain over the benchmark, as a yearly fee, if history repeats after all.

    It is in sample, and null for a scenario set.
    """
