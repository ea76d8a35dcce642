"""Runs one strategy's rules along paths of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from outpace.arrays import Floats, Integers
from outpace.backtest.strategies import Rule, TradingRules
from outpace.backtest.timetable import Timetable
from outpace.data.panel import Panel
from outpace.errors import DivergedError
from outpace.mandate.costs import CostRates
from outpace.policies.protocols import DynamicPolicy
from outpace.rollout.cash_flow import flow_calendar, wealth_after_flows
from outpace.rollout.ledger import HOLD, PRO_RATA, Entries, Ledger


@dataclass(frozen=True)
class Simulation:
    """A strategy's accounts.

    Attributes:
        measured: Those that time-weighted figures come from. Where the weights do not depend on
            the money, they leave the cash flows out, and so go on after withdrawals have emptied
            the fund. An RCNN's are its `entries`.
        outside: How many decisions were at states that training never saw.
    """

    entries: Entries
    measured: Entries
    first_purchase: int
    mandates: int = 1
    outside: int = 0


@dataclass(frozen=True)
class Replay:
    """Paths of returns to trade along: `rows` (paths, periods) are rows of `panel`.

    Weights are recorded only where there is a single path.
    """

    panel: Panel
    rows: Integers
    timetable: Timetable

    def ledger(self, assets: list[str], costs: CostRates) -> Ledger:
        """Empty accounts for `assets` on each path, holding the initial wealth as cash."""
        funding = self.timetable.funding
        wealth = np.full(len(self.rows), funding.unit * funding.opening)
        return Ledger(
            self.panel.columns(assets).returns, 1 / self.panel.periods_per_year, costs, wealth
        )

    @cached_property
    def flows(self) -> Floats:
        """The cash flow before each period, in money."""
        funding, flows = self.timetable.funding, np.zeros(self.timetable.periods)
        flows[self.timetable.trades] = funding.unit * funding.flows[:-1]
        return flows

    @cached_property
    def _empty(self) -> Floats:
        """1 for each period before which no money has come in."""
        empty = np.zeros(self.timetable.periods)
        if not self.timetable.funding.opening:
            empty[: self.timetable.first_purchase + 1] = 1
        return empty

    def after_flow(self, period: int, wealth: Floats) -> Floats:
        """What `wealth` becomes when the cash flow before that period arrives."""
        date = flow_calendar(self.flows[[period]], self._empty[[period]])
        return wealth_after_flows(date, wealth.reshape(1, -1)).reshape(wealth.shape)

    def advance(
        self, ledger: Ledger, span: slice, orders: Integers, targets: Floats, positions: bool
    ) -> Entries:
        """Takes `ledger` through the periods of `span`, with their cash flows."""
        return ledger.advance(
            self.rows[:, span], orders, targets, self.flows[span], self._empty[span], positions
        )


def run_strategy(
    strategy: TradingRules, rules: Sequence[Rule], costs: CostRates, replay: Replay
) -> Simulation:
    """Trades by the fitted `rules` along every path, and returns the accounts."""
    timetable = replay.timetable
    # The rule in force at each decision: the last one known before the row that it precedes.
    in_force = np.searchsorted(strategy.known_at, replay.rows[:, timetable.decisions], "right") - 1
    in_force = in_force.clip(0)
    policies = [rule for rule in rules if not isinstance(rule, dict)]
    if policies:
        run = _PolicyTrader(strategy, policies, replay, replay.ledger(strategy.assets, costs)).run(
            in_force
        )
    else:
        targets = np.array(
            [
                [rule.get(name, 0.0) for name in strategy.assets]
                for rule in rules
                if isinstance(rule, dict)
            ]
        )
        orders = np.full(replay.rows.shape, HOLD)
        orders[:, timetable.trades] = in_force
        if strategy.buys_and_holds:
            orders[:, timetable.trades[timetable.funding.first_funded + 1 :]] = PRO_RATA
        targets /= targets.sum(axis=1, keepdims=True)

        def trade(along: Replay) -> Entries:
            ledger = along.ledger(strategy.assets, costs)
            return along.advance(ledger, slice(None), orders, targets, len(orders) == 1)

        entries, steady = trade(replay), timetable.without_later_flows()
        measured = trade(replace(replay, timetable=steady)) if steady else entries
        run = Simulation(entries, measured, replay.timetable.first_purchase)
    if not (np.isfinite(run.entries.wealth).all() and np.isfinite(run.measured.wealth).all()):
        raise DivergedError
    return run


class _PolicyTrader:
    """Asks an RCNN for weights date by date, as the allocation call would be.

    The clock and the gap to the target belong to the mandate, so a refit keeps them. When the
    horizon ends a new mandate starts, level with its benchmark.
    """

    def __init__(
        self, strategy: TradingRules, policies: list[DynamicPolicy], replay: Replay, fund: Ledger
    ) -> None:
        self._strategy, self._policies, self._replay, self._fund = strategy, policies, replay, fund
        self._terms = terms = policies[0].terms
        self._benchmark = replay.ledger(list(terms.benchmark), CostRates())
        self._mix = np.array([list(terms.benchmark.values())])
        self._first_row = int(replay.rows.min())
        self._signals = strategy.signals.before(replay.panel, self._first_row, len(replay.panel))
        self._began, self._mandates, self._outside = 0, 1, 0
        self._scale = self._scale_for(fund.wealth)
        self._seen = {0: (fund.wealth.copy(), fund.wealth.copy(), fund.holdings.copy())}

    def run(self, in_force: Integers) -> Simulation:
        timetable = self._replay.timetable
        ends = np.append(timetable.trades[1:], timetable.periods)
        parts = []
        for step, decision in enumerate(timetable.decisions):
            trade = timetable.trades[step]
            weights = self._decide(decision, trade, in_force[:, step])
            parts.append(self._hold(weights, trade, ends[step]))
        names = [each.name for each in fields(Entries)]
        entries = Entries(*(np.hstack([getattr(part, name) for part in parts]) for name in names))
        first_purchase = self._replay.timetable.first_purchase
        return Simulation(entries, entries, first_purchase, self._mandates, self._outside)

    def _hold(self, weights: Floats, trade: int, end: int) -> Entries:
        """Trades and holds until `end`, noting the state at each decision on the way."""
        replay, span, trading = self._replay, slice(trade, end), np.arange(end - trade) == 0
        own = np.where(trading, np.arange(len(weights))[:, None], HOLD)
        part = replay.advance(self._fund, span, own, weights, True)
        shared = np.where(trading, 0, HOLD)
        level = replay.advance(self._benchmark, span, shared, self._mix, False).wealth
        decisions = replay.timetable.decisions
        first, stop = np.searchsorted(decisions, [trade, end], "right")
        for later in decisions[first:stop]:
            at = later - trade - 1
            holdings = part.positions[:, at, 1].copy()
            self._seen[later] = part.wealth[:, at], level[:, at].copy(), holdings
        return part if len(own) == 1 else replace(part, positions=part.positions[:, :, :0].copy())

    def _decide(self, decision: int, trade: int, in_force: Integers) -> Floats:
        wealth, benchmark, holdings = self._seen.pop(decision)
        terms = self._terms
        if self._clock(decision) > terms.horizon_years - 0.25 / terms.rebalances_per_year:
            benchmark = self._renew(decision, wealth)
        funded = self._replay.after_flow(trade, np.array([wealth, benchmark]))
        money = funded / self._scale
        shares = holdings * (wealth / np.where(funded[0] > 0, funded[0], np.inf))[:, None]
        signals = self._signals[self._replay.rows[:, decision] - self._first_row]
        weights = np.empty_like(holdings)
        for rule in np.unique(in_force):
            policy, paths = self._policies[rule], in_force == rule
            order = [self._strategy.assets.index(name) for name in policy.terms.assets]
            held = shares[paths][:, order if policy.terms.sees_holdings else []]
            states = np.vstack([money[:, paths], signals[paths].T, held.T])
            chosen, outside = policy.weights_at(np.full(paths.sum(), self._clock(decision)), states)
            weights[np.ix_(paths, order)] = chosen.T
            self._outside += int((outside & (money[0, paths] > 0)).sum())
        return weights

    def _clock(self, decision: int) -> float:
        return (decision - self._began) / self._replay.panel.periods_per_year

    def _renew(self, decision: int, wealth: Floats) -> Floats:
        self._began, self._scale = decision, self._scale_for(wealth)
        self._mandates += 1
        # With a lag, the benchmark has moved on since the decision; it restarts from the fund now.
        self._benchmark.wealth[:] = self._fund.wealth
        for later_wealth, later_benchmark, _ in self._seen.values():
            later_benchmark[:] = later_wealth
        return wealth

    def _scale_for(self, wealth: Floats) -> Floats:
        """The factor that converts the policy's money to the backtest's."""
        own = self._terms.initial_wealth
        return np.where(wealth > 0, wealth / own, 1) if own else np.ones(len(wealth))
