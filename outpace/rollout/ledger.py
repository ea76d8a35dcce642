"""The wealth step for weights that are given, in float64, with wealth marked at every period.

It calls the stages that training does, on plain numbers. Between two trades, each period's wealth
is what the step would have given had it ended there.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outpace.rollout import layout
from outpace.rollout.jit import kernel, stage
from outpace.rollout.layout import FEATURE_LIMITS, FLOW, RUIN_LEVEL, YEARS, Costs, Floats
from outpace.rollout.money import amount_traded, drift, fees, grow, receive, trade
from outpace.rollout.records import ASSET_ROWS, Account, Network, Scratch, carve_scratch
from outpace.rollout.rows import numbers
from outpace.rollout.vectors import dot

Integers = NDArray[np.integer[Any]]

HOLD, PRO_RATA = -1, -2
"""Orders that name no target: make no trade; or trade only the cash flow, in proportion."""

_ENTRIES = 4
_WEALTH, _CASH, _TRADED, _PAID = range(_ENTRIES)


@dataclass(frozen=True)
class Entries:
    """Each (paths, periods). `cash` is the wealth at a period's start, with any flow.

    `traded` and `paid` are in money. `positions` (paths, periods, 2, assets) has the weights at
    each period's start and end, if they were asked for.
    """

    wealth: Floats
    cash: Floats
    traded: Floats
    paid: Floats
    positions: Floats


class Ledger:
    """Funds on many paths through one table of returns (rows, assets)."""

    def __init__(self, returns: Floats, period_years: float, costs: Costs, wealth: Floats) -> None:
        self.wealth: Floats = np.array(wealth, np.float64)
        self.holdings: Floats = np.zeros((len(wealth), returns.shape[1]))
        self._returns = np.ascontiguousarray(returns, np.float64)
        self._period_years, self._management = period_years, float(costs.management)
        self._table = np.zeros((layout.MATRICES, returns.shape[1]))
        self._table[layout.TRADING_RATE], self._table[layout.BORROW_RATE] = (
            costs.trading,
            costs.borrow,
        )

    def advance(
        self,
        rows: Integers,
        orders: Integers,
        targets: Floats,
        flows: Floats,
        empty: Floats,
        positions: bool,
    ) -> Entries:
        """Goes through `rows` (paths, periods), the first of which must come with a trade.

        An order is the row of `targets` to trade to before its period. `flows` and `empty` have a
        value a period: the cash flow at a trade, and whether no money has come in yet.
        """
        orders = np.ascontiguousarray(np.broadcast_to(orders, rows.shape), np.int64)
        inside = rows.min() >= 0 and rows.max() < len(self._returns) and orders.max() < len(targets)
        if not inside or (orders[:, 0] == HOLD).any() or targets.shape[1] != self._returns.shape[1]:
            raise ValueError("The rows, orders and targets do not fit the ledger.")
        dates = np.zeros((rows.shape[1], FEATURE_LIMITS))
        dates[:, FLOW], dates[:, RUIN_LEVEL] = flows, np.where(empty, -1, 0)
        entries = np.empty((_ENTRIES, *rows.shape))
        held = np.empty((*rows.shape, 2 * positions, targets.shape[1]))
        _advance(
            self._table,
            self._management,
            self._period_years,
            self._returns,
            np.ascontiguousarray(rows, np.int64),
            orders,
            np.ascontiguousarray(targets, np.float64),
            dates,
            self.wealth,
            self.holdings,
            entries,
            held,
            np.zeros((ASSET_ROWS + 1, targets.shape[1])),
            np.zeros(1, np.int64),
        )
        return Entries(*entries, held)  # type: ignore[call-arg]


@stage
def _place(network: Network, scratch: Scratch, order: int, targets: Floats) -> None:
    for asset in range(network.assets):
        scratch.weights[asset] = (
            scratch.holdings[asset] if order == PRO_RATA else targets[order, asset]
        )


@kernel
def _advance(
    table: Floats,
    management: float,
    period_years: float,
    returns: Floats,
    rows: Integers,
    orders: Integers,
    targets: Floats,
    dates: Floats,
    wealths: Floats,
    holdings: Floats,
    entries: Floats,
    positions: Floats,
    memory: Floats,
    no_layers: Integers,
) -> None:
    assets = returns.shape[1]
    network = Network(
        numbers(table), numbers(no_layers), 0, numbers(table), 0, assets, 0.0, 0, False, -1, 0
    )
    account = Account(0.0, management, True, True)
    scratch, since_trade = carve_scratch(numbers(memory), network)
    for path in range(len(rows)):
        wealth, invested, charged, periods = wealths[path], 0.0, 0.0, 0
        for asset in range(assets):
            scratch.holdings[asset] = holdings[path, asset]
        for period in range(rows.shape[1]):
            date, cash, traded, paid = numbers(dates[period]), wealth, 0.0, 0.0
            opening = scratch.holdings
            if orders[path, period] != HOLD:
                _place(network, scratch, orders[path, period], targets)
                cash, opening = receive(date, wealth), scratch.weights
                invested, _ = trade(network, scratch, wealth, cash)
                traded = amount_traded(network, scratch, wealth, invested) if cash > 0 else 0.0
                paid, charged, periods = cash - invested, 0.0, 0
            invested = invested if cash > 0 else 0.0  # Ruin between two trades is final too.
            for asset in range(assets):
                rate, before = (
                    returns[rows[path, period], asset],
                    since_trade[asset] if periods else 0.0,
                )
                since_trade[asset] = before + rate + before * rate
                if positions.shape[2]:
                    positions[path, period, 0, asset] = opening[asset] if cash > 0 else 0.0

            periods += 1
            dates[period, YEARS] = periods * period_years
            gross, owed = (
                dot(scratch.weights, since_trade, assets),
                fees(network, account, date, scratch.weights),
            )
            wealth = grow(invested, gross - owed)
            drift(network, scratch, since_trade, gross, wealth)

            entries[_WEALTH, path, period], entries[_CASH, path, period] = wealth, cash
            entries[_TRADED, path, period] = traded
            entries[_PAID, path, period], charged = paid + invested * (owed - charged), owed
            if positions.shape[2]:
                for asset in range(assets):
                    positions[path, period, 1, asset] = scratch.holdings[asset]
        wealths[path] = wealth
        for asset in range(assets):
            holdings[path, asset] = scratch.holdings[asset]
