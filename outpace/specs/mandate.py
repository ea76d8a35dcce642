"""What a fund must live with: limits, costs and cash flows."""

from typing import Annotated

from pydantic import Field

from outpace.specs.base import MOST_MONEY, Name, Names, Spec, one_or_by_name

Weight = Annotated[float, Field(ge=-10, le=10)]
BasisPoints = Annotated[float, Field(ge=0, le=2000)]
Amount = Annotated[float, Field(ge=-MOST_MONEY, le=MOST_MONEY)]

Bound = Annotated[Weight | dict[Name, Weight], one_or_by_name(Weight)]
Rate = Annotated[BasisPoints | dict[Name, BasisPoints], one_or_by_name(BasisPoints)]


class Group(Spec):
    """Limits on the net weight of some assets together."""

    assets: Names
    """The names of the assets in the group."""
    min_weight: Weight | None = None
    """The least that they may sum to, as a decimal."""
    max_weight: Weight | None = None
    """The most that they may sum to, as a decimal."""


class Constraints(Spec):
    """Those on the weights hold at every rebalancing date, at every state."""

    max_long: float = Field(1, ge=1, le=10)
    """Cap on the sum of long weights (p_max): 1 is long-only, 1.3 is 130/30."""
    min_weight: Bound | None = None
    """The smallest weight, as a decimal: one figure for every asset, or figures by name."""
    max_weight: Bound | None = None
    """The largest weight, for every asset or by name. One equal to the minimum fixes a holding."""
    groups: dict[Name, Group] = Field({}, max_length=100)
    """Limits on groups of assets, by names of your own."""
    shortable: list[Name] | None = None
    """The assets that may be sold short. By default all, as far as `max_long` allows."""
    max_turnover: float | None = Field(None, ge=0.01, le=1000)
    """Limit on the result's `turnover`: yearly purchases plus sales, as a multiple of wealth.

    It is a mean over paths and years, so a single year may trade more.
    """


class Costs(Spec):
    """In basis points: one figure, or figures that name every asset. The benchmark pays none."""

    trading_bps: Rate = 0
    """On each purchase and each sale."""
    borrow_bps: Rate = 0
    """A year, on short positions."""
    management_bps: BasisPoints = 0
    """A year, on wealth."""


class Payment(Spec):
    time: float = Field(ge=0)
    """Years from the start. It is made on the first rebalancing date from then."""
    amount: Amount
    """In money; negative for a withdrawal."""


class CashFlows(Spec):
    """Contributions are positive and withdrawals negative. The benchmark gets the same."""

    per_year: Amount = 0
    """Spread over the rebalancing dates, each part paid in advance."""
    schedule: list[Payment] = Field([], max_length=10_000)
    """Single payments, on top of `per_year`."""
