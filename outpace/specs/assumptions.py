"""Capital market assumptions: a user's own expected returns and volatilities."""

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

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.names:
            raise ValueError("State annual_returns or volatilities, or leave assumptions out")
        if loose := sorted(set(self.standard_errors) - set(self.annual_returns)):
            raise ValueError(f"A standard error needs an annual return too: {name_some(loose)}")
        return self
