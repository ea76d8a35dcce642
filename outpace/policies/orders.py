"""From weights to an order for each asset, in whole lots."""

from collections.abc import Mapping

import numpy as np

from outpace.arrays import Floats
from outpace.errors import InvalidRequestError, name_some
from outpace.specs.policies import Allocation, State

_ROUNDING = 1e-9


def valued(state: State, pointer: str) -> State:
    """With prices, the state with its wealth worked out and its holdings in money."""
    if state.prices is None:
        return state
    shares = state.holdings or {}
    _require_prices(state, shares, pointer)
    if fractions := [name for name, count in shares.items() if count % 1]:
        raise InvalidRequestError(
            f"With prices, holdings count whole shares: {name_some(fractions)}.",
            f"{pointer}/holdings",
        )
    values = {name: count * state.prices[name] for name, count in shares.items() if count}
    wealth = (state.cash or 0) + sum(values.values())
    if wealth <= 0 or not np.isclose(
        wealth if state.wealth is None else state.wealth, wealth, rtol=1e-3, atol=0
    ):
        raise InvalidRequestError(
            f"Cash and holdings are worth {wealth:,.2f}. That must be above 0, and equal "
            "wealth if that is given.",
            f"{pointer}/cash",
        )
    return state.model_copy(update={"wealth": wealth, "holdings": values})


def with_orders(
    allocation: Allocation, state: State, rates: Mapping[str, float], pointer: str
) -> Allocation:
    """Adds the orders, if `state` has prices. `rates` are trading costs, as decimals."""
    if state.prices is None:
        return allocation
    shares = {name: count for name, count in (state.holdings or {}).items() if count}
    names = sorted({*shares, *(name for name, weight in allocation.weights.items() if weight)})
    _require_prices(state, dict.fromkeys(names, 1), pointer)
    weights, held, prices, lots, costs = (
        np.array([figures.get(name, absent) for name in names], float)
        for figures, absent in (
            (allocation.weights, 0),
            (shares, 0),
            (state.prices, 0),
            (state.lot_sizes or {}, 1),
            (rates, 0),
        )
    )
    wealth = (state.cash or 0) + held @ prices
    counts, cash = whole_lots(weights, held * prices, lots * prices, costs, wealth)
    orders = {
        name: int(order) for name, order in zip(names, counts * lots - held, strict=True) if order
    }
    return allocation.model_copy(update={"orders": orders, "cash_left": cash})


def whole_lots(
    weights: Floats, owned: Floats, lot_values: Floats, rates: Floats, wealth: float
) -> tuple[Floats, float]:
    """The lots to hold, and the cash left after costs.

    No position is larger than its weight of the wealth after costs, and the cash is not negative.
    So no cap that the weights meet is broken.
    """
    lots, worth = np.trunc(weights * wealth / lot_values * (1 + _ROUNDING)), wealth
    while True:
        left = wealth - float(rates @ np.abs(lots * lot_values - owned))
        worth = min(worth, left)
        most = np.floor(np.abs(weights) * max(worth, 0) / lot_values * (1 + _ROUNDING))
        cash = left - lots @ lot_values
        if (np.abs(lots) > most).any():
            lots = lots.clip(-most, most)
        elif cash >= -_ROUNDING * wealth:
            return lots, max(float(cash), 0.0)
        elif lots.max() <= 0:
            raise InvalidRequestError(
                "The holdings cannot be sold for the cost of trading them.", "/states"
            )
        else:
            # Shorts that were rounded down raised too little, so the largest long gives way.
            largest = np.argmax(lots * lot_values)
            lots[largest] -= min(np.ceil(-cash / lot_values[largest]), lots[largest])


def _require_prices(state: State, needed: Mapping[str, float], pointer: str) -> None:
    if missing := [
        name for name, count in needed.items() if count and name not in (state.prices or {})
    ]:
        raise InvalidRequestError(
            f"Prices are missing for {name_some(missing)}.", f"{pointer}/prices"
        )
