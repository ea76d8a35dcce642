"""Paths to trade along, and what a rule that depends on the state is told and answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from outpace.arrays import Floats, Integers
from outpace.backtest.path_sets import PathChunk
from outpace.backtest.timetable import Timetable
from outpace.mandate.costs import CostRates
from outpace.rollout.cash_flow import flow_calendar, wealth_after_flows
from outpace.rollout.ledger import HOLD, PRO_RATA, Entries, Ledger


@dataclass(frozen=True)
class FundState:
    """The fund on every path, as it stood when trade number `step` was decided.

    `wealth` is (paths,), before any cash flow, and `holdings` (paths, assets) are its weights.
    """

    step: int
    wealth: Floats
    holdings: Floats


@dataclass(frozen=True)
class Decision:
    """The weights (paths, assets) to trade to. A path that `waits` trades only its cash flow."""

    weights: Floats
    waits: NDArray[np.bool_] | np.bool_ = np.False_


class Trader(Protocol):
    """A rule that depends on the state. One is made for each replay, so it may keep a memory."""

    def decide(self, state: FundState) -> Decision:
        """Is called once for each trade, in order, and may use no return from the decision on."""


@dataclass(frozen=True)
class Replay:
    """Paths of returns, with one strategy's dates and money."""

    paths: PathChunk
    timetable: Timetable

    @property
    def frequency(self) -> float:
        """Periods a year."""
        return self.paths.panel.periods_per_year

    def ledger(self, assets: list[str], costs: CostRates) -> Ledger:
        """Accounts for `assets` on each path, as they stand before the first trade."""
        wealth = np.full(len(self.paths.rows), self.timetable.initial_wealth)
        ledger = Ledger(self.paths.panel.columns(assets).returns, 1 / self.frequency, costs, wealth)
        ledger.holdings[:] = [self.timetable.initial_weights.get(name, 0.0) for name in assets]
        return ledger

    @cached_property
    def _standing_orders(self) -> Integers:
        return np.where(self.timetable.flows, PRO_RATA, HOLD)

    def standing_orders(self, span: slice) -> Integers:
        """(paths, periods): no trade, except that a cash flow is traded in proportion."""
        return self._standing_orders[None, span].repeat(len(self.paths.rows), axis=0)

    @cached_property
    def _empty(self) -> Floats:
        """1 for each period before which no money has come in."""
        empty = np.zeros_like(self.timetable.flows)
        if not self.timetable.initial_wealth:
            empty[: self.timetable.first_purchase + 1] = 1
        return empty

    def after_flow(self, period: int, wealth: Floats) -> Floats:
        """What `wealth` becomes when the cash flow before that period arrives."""
        date = flow_calendar(self.timetable.flows[[period]], self._empty[[period]])
        return wealth_after_flows(date, wealth.reshape(1, -1)).reshape(wealth.shape)

    def advance(
        self, ledger: Ledger, span: slice, orders: Integers, targets: Floats, positions: bool
    ) -> Entries:
        """Takes `ledger` through the periods of `span`, with their cash flows."""
        rows, flows = self.paths.rows[:, span], self.timetable.flows[span]
        return ledger.advance(rows, orders, targets, flows, self._empty[span], positions)
