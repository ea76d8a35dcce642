"""An RCNN as a `Trader`."""

import numpy as np

from outpace.arrays import Floats, Integers
from outpace.backtest.replay import Decision, FundState, Replay
from outpace.backtest.strategies import TradingRules
from outpace.mandate.costs import CostRates
from outpace.policies.protocols import DynamicPolicy
from outpace.rollout.ledger import HOLD, Ledger

_SAME_WEIGHT = 1e-9


class PolicyTrader:
    """Asks an RCNN for weights date by date, as the allocation call would be.

    The clock and the gap to the target belong to the mandate, so a refit keeps them. When the
    horizon ends a new mandate starts, level with its benchmark.

    Attributes:
        mandates: How many it has begun.
        outside: How many of its decisions were at states that training never saw.
    """

    def __init__(
        self,
        strategy: TradingRules,
        policies: list[DynamicPolicy],
        in_force: Integers,
        replay: Replay,
        fund: Ledger,
    ) -> None:
        """`in_force` (paths, trades) says which of `policies` decides."""
        self._strategy, self._policies, self._in_force = strategy, policies, in_force
        self._replay, self._fund, self._terms = replay, fund, policies[0].terms
        self._benchmark = replay.ledger(list(self._terms.benchmark), CostRates())
        self._mix = np.array([list(self._terms.benchmark.values())])
        self._levels = {0: fund.wealth.copy()}
        source = replay.paths.signals_from or replay.paths
        self._rows, self._first_row = source.rows, int(source.rows.min())
        self._signals = strategy.signals.before(source.panel, self._first_row, len(source.panel))
        self._began, self._renewed_at, self.mandates, self.outside = 0, 0, 1, 0
        self._scale = self._scale_for(fund.wealth)

    def decide(self, state: FundState) -> Decision:
        """The policy's weights at `state`, once the cash flow of the trade is in."""
        timetable, terms, wealth = self._replay.timetable, self._terms, state.wealth
        decision, trade = timetable.decisions[state.step], timetable.trades[state.step]
        if state.step:
            self._hold_benchmark(timetable.trades[state.step - 1], trade)
        if self._clock(decision) > terms.horizon_years - 0.25 / terms.rebalances_per_year:
            self._renew(decision, trade, wealth)
        level = self._levels.pop(decision)
        benchmark = wealth if decision <= self._renewed_at else level
        funded = self._replay.after_flow(trade, np.array([wealth, benchmark]))
        money = funded / self._scale
        shares = state.holdings * (wealth / np.where(funded[0] > 0, funded[0], np.inf))[:, None]
        signals = self._signals[self._rows[:, decision] - self._first_row]
        weights, in_force = np.zeros_like(shares), self._in_force[:, state.step]
        for rule in np.unique(in_force):
            policy, paths = self._policies[rule], in_force == rule
            order = [self._strategy.assets.index(name) for name in policy.terms.assets]
            held = shares[paths][:, order if policy.terms.sees_holdings else []]
            states = np.vstack([money[:, paths], signals[paths].T, held.T])
            chosen, outside = policy.weights_at(np.full(paths.sum(), self._clock(decision)), states)
            weights[np.ix_(paths, order)] = chosen.T
            self.outside += int((outside & (money[0, paths] > 0)).sum())
        if not (terms.sees_holdings and trade > decision):
            return Decision(weights)
        # A decision to keep the holdings must not undo their drift during the lag.
        return Decision(weights, (np.abs(weights - state.holdings) < _SAME_WEIGHT).all(axis=1))

    def _hold_benchmark(self, trade: int, end: int) -> None:
        """Takes the benchmark from one trade to the next, noting its wealth at each decision."""
        orders, decisions = np.full(end - trade, HOLD), self._replay.timetable.decisions
        orders[0] = 0
        done = self._replay.advance(self._benchmark, slice(trade, end), orders, self._mix, False)
        for later in decisions[slice(*np.searchsorted(decisions, [trade, end], "right"))]:
            self._levels[later] = done.wealth[:, later - trade - 1]

    def _clock(self, decision: int) -> float:
        return (decision - self._began) / self._replay.frequency

    def _renew(self, decision: int, trade: int, wealth: Floats) -> None:
        self._began, self._renewed_at, self._scale = decision, trade, self._scale_for(wealth)
        self.mandates += 1
        # With a lag, the benchmark has moved on since the decision; it restarts from the fund now.
        self._benchmark.wealth[:] = self._fund.wealth

    def _scale_for(self, wealth: Floats) -> Floats:
        """The factor that converts the policy's money to the backtest's."""
        own = self._terms.initial_wealth
        return np.where(wealth > 0, wealth / own, 1) if own else np.ones(len(wealth))
