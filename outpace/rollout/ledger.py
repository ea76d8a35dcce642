"""The wealth step for weights that are given, in float64, with wealth marked at every period.

It calls the stages that training does, on plain numbers. Between two trades, each period's wealth
is what the step would have given had it ended there.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from outpace.arrays import Floats, Integers
from outpace.compute.jit import kernel, stage
from outpace.compute.rows import Rows, numbers
from outpace.compute.vectors import clear_rows, compound, copy_rows, dot
from outpace.mandate.costs import CostRates
from outpace.rollout.arguments import as_network, cost_table, shape_of
from outpace.rollout.cash_flow import flow_calendar, receive
from outpace.rollout.layout import YEARS, Architecture, Head
from outpace.rollout.money import amount_traded, drift, fees, grow, trade
from outpace.rollout.records import ASSET_ROWS, Account, FlatNetwork, Scratch, carve_scratch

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

    def __init__(
        self, returns: Floats, period_years: float, costs: CostRates, wealth: Floats
    ) -> None:
        self.wealth: Floats = np.array(wealth, np.float64)
        self.holdings: Floats = np.zeros((len(wealth), returns.shape[1]))
        self._returns = np.ascontiguousarray(returns, np.float64)
        self._period_years, self._management = period_years, float(costs.management)
        self._table = cost_table(costs, returns.shape[1])
        self._shape = shape_of(Architecture(returns.shape[1], (), Head.DIRECT))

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
        entries = np.empty((_ENTRIES, *rows.shape))
        held = np.empty((*rows.shape, 2 * positions, targets.shape[1]))
        _advance(
            self._table,
            self._shape,
            self._management,
            self._period_years,
            self._returns,
            np.ascontiguousarray(rows, np.int64),
            orders,
            np.ascontiguousarray(targets, np.float64),
            flow_calendar(flows, empty),
            self.wealth,
            self.holdings,
            entries,
            held,
            np.zeros((ASSET_ROWS + 1, targets.shape[1])),
            np.zeros(1, np.int64),
        )
        return Entries(*entries, held)  # type: ignore[call-arg]


@stage
def _place(network: FlatNetwork, scratch: Scratch, order: int, targets: Floats) -> None:
    wanted = scratch.holdings if order == PRO_RATA else numbers(targets[order])
    copy_rows(wanted, scratch.weights, network.assets)


@stage
def _note_position(positions: Floats, moment: int, weights: Rows, funded: bool) -> None:
    """`positions` is (2, assets) for the start and the end of a period, or has no rows."""
    if len(positions):
        for asset in range(positions.shape[1]):
            positions[moment, asset] = weights[asset] if funded else 0.0


@kernel
def _advance(
    table: Floats,
    shape: Any,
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
    network = as_network(table, no_layers, table, shape)
    account = Account(0.0, management, 1, 1, 0)
    scratch, since_trade = carve_scratch(numbers(memory), network)
    for path in range(len(rows)):
        wealth, invested, charged, periods = wealths[path], 0.0, 0.0, 0
        copy_rows(numbers(holdings[path]), scratch.holdings, assets)
        for period in range(rows.shape[1]):
            date, cash, traded, paid = numbers(dates[period]), wealth, 0.0, 0.0
            opening = scratch.holdings
            if orders[path, period] != HOLD:
                _place(network, scratch, orders[path, period], targets)
                cash, opening = receive(date, wealth), scratch.weights
                invested, _ = trade(network, scratch, wealth, cash)
                traded = amount_traded(network, scratch, wealth, invested) if cash > 0 else 0.0
                paid, charged, periods = cash - invested, 0.0, 0
                clear_rows(since_trade, assets)
            invested = invested if cash > 0 else 0.0  # Ruin between two trades is final too.
            _note_position(positions[path, period], 0, opening, cash > 0)

            periods += 1
            date[YEARS] = periods * period_years
            compound(since_trade, numbers(returns[rows[path, period]]), assets)
            gross = dot(scratch.weights, since_trade, assets)
            owed = fees(network, account, date, scratch.weights)
            wealth = grow(invested, gross - owed)
            drift(network, scratch, since_trade, gross, wealth)

            entries[_WEALTH, path, period], entries[_CASH, path, period] = wealth, cash
            entries[_TRADED, path, period] = traded
            entries[_PAID, path, period], charged = paid + invested * (owed - charged), owed
            _note_position(positions[path, period], 1, scratch.holdings, True)
        wealths[path] = wealth
        copy_rows(scratch.holdings, numbers(holdings[path]), assets)
