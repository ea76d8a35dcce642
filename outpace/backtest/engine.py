"""Runs one strategy's rules along paths of rows. Weights are recorded only for a single path."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from outpace.arrays import Floats, Integers
from outpace.backtest.policy_trader import PolicyTrader
from outpace.backtest.replay import FundState, Replay, Trader
from outpace.backtest.rules import in_order
from outpace.backtest.strategies import Rule, TradingRules
from outpace.backtest.timetable import Timetable
from outpace.errors import DivergedError
from outpace.mandate.costs import CostRates
from outpace.rollout.ledger import PRO_RATA, Entries, Ledger

_Fund = tuple[Replay, Ledger]


@dataclass(frozen=True)
class Accounts:
    """A strategy's accounts.

    Attributes:
        measured: Those that time-weighted figures come from. Where the weights do not depend on
            the money, they leave the cash flows out, and so go on after withdrawals have emptied
            the fund. An RCNN's are its `entries`.
        outside: How many decisions were at states that training never saw.
    """

    entries: Entries
    measured: Entries
    timetable: Timetable
    mandates: int = 1
    outside: int = 0


def run_strategy(
    strategy: TradingRules, rules: Sequence[Rule], costs: CostRates, replay: Replay
) -> Accounts:
    """Trades by the fitted `rules` along every path, and returns the accounts."""
    timetable, assets = replay.timetable, strategy.assets
    funds = [(replay, replay.ledger(assets, costs))]
    if policies := [rule for rule in rules if not isinstance(rule, dict)]:
        trader = PolicyTrader(strategy, policies, _in_force(strategy, replay), *funds[0])
        (entries,) = _step_by_step(trader, funds)
        run = Accounts(entries, entries, timetable, trader.mandates, trader.outside)
    else:
        if steady := timetable.without_later_flows():
            funds.append((replace(replay, timetable=steady), replay.ledger(assets, costs)))
        if strategy.trader:
            accounts = _step_by_step(strategy.trader(replay, assets), funds)
        else:
            targets = np.array([in_order(rule, assets) for rule in rules if isinstance(rule, dict)])
            accounts = [_at_once(strategy, targets, *fund) for fund in funds]
        run = Accounts(accounts[0], accounts[-1], timetable)
    if not (np.isfinite(run.entries.wealth).all() and np.isfinite(run.measured.wealth).all()):
        raise DivergedError
    return run


def _in_force(strategy: TradingRules, replay: Replay) -> Integers:
    """(paths, trades): the last rule that is known before the row that each decision precedes."""
    rows = replay.paths.rows[:, replay.timetable.decisions]
    return np.asarray(np.searchsorted(strategy.known_at, rows, "right") - 1).clip(0)


def _at_once(strategy: TradingRules, targets: Floats, replay: Replay, ledger: Ledger) -> Entries:
    """For weights that are known beforehand."""
    orders, trades = replay.standing_orders(slice(None)), replay.timetable.trades
    orders[:, trades] = _in_force(strategy, replay)
    if strategy.buys_and_holds:
        orders[:, trades[trades > replay.timetable.first_purchase]] = PRO_RATA
    return replay.advance(ledger, slice(None), orders, targets, len(orders) == 1)


def _step_by_step(trader: Trader, funds: list[_Fund]) -> list[Entries]:
    """Makes the trader's trades in each of `funds`. It is shown the last, as at each decision."""
    replay, shown = funds[-1]
    decisions, trades = replay.timetable.decisions.tolist(), replay.timetable.trades.tolist()
    count, periods = replay.paths.rows.shape
    own_targets, has_lag = np.arange(count), decisions != trades
    states = {0: FundState(0, shown.wealth.copy(), shown.holdings.copy())}
    parts: list[list[Entries]] = [[] for _ in funds]
    for step, (trade, end) in enumerate(zip(trades, [*trades[1:], periods], strict=True)):
        decided, span = trader.decide(states.pop(step)), slice(trade, end)
        for (along, ledger), kept in zip(funds, parts, strict=True):
            orders = along.standing_orders(span)
            orders[:, 0] = np.where(decided.waits, PRO_RATA, own_targets)
            part = along.advance(ledger, span, orders, decided.weights, count == 1 or has_lag)
            if has_lag and count > 1:
                kept.append(replace(part, positions=part.positions[:, :, :0].copy()))
            else:
                kept.append(part)
        while (later := step + 1 + len(states)) < len(trades) and decisions[later] <= end:
            at = decisions[later] - trade - 1
            holdings = part.positions[:, at, 1] if has_lag else shown.holdings
            states[later] = FundState(later, part.wealth[:, at], holdings.copy())
    names = [each.name for each in fields(Entries)]
    return [
        Entries(*(np.concatenate([getattr(part, name) for part in kept], 1) for name in names))
        for kept in parts
    ]
