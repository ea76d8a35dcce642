"""When a strategy decides and trades, and the cash flow at each of its trades."""

from dataclasses import dataclass, replace

import numpy as np

from outpace.arrays import Integers
from outpace.backtest.money import Money
from outpace.backtest.strategies import BacktestData, TradingRules
from outpace.backtest.timing import delayed, on_calendar
from outpace.mandate.cash_flows import Funding, read_funding
from outpace.mandate.dates import evenly_spaced, trades_a_year


@dataclass(frozen=True)
class TradeDates:
    """Trade k comes `trades[k]` periods after the start, and is decided after `decisions[k]`."""

    decisions: Integers
    trades: Integers
    periods: int


@dataclass(frozen=True)
class Timetable(TradeDates):
    """Trading dates, with the money that the fund starts with and gets on each."""

    funding: Funding

    @property
    def first_purchase(self) -> int:
        """The period in which the fund first has money."""
        return int(self.trades[self.funding.first_funded])

    def without_later_flows(self) -> "Timetable | None":
        """With only the first money that comes in; None if there is no other."""
        funding, flows = self.funding, np.zeros_like(self.funding.flows)
        if not funding.opening:
            flows[funding.first_funded] = funding.flows[funding.first_funded]
        if (flows == funding.flows).all():
            return None
        return replace(self, funding=replace(funding, flows=flows))


def trade_dates(
    rules: TradingRules, data: BacktestData, per_year: float | None, lag: int, horizon: int | None
) -> list[TradeDates]:
    """Those on the historical path, and then those on any paths of `horizon` periods."""
    tested, per_year = data.tested, rules.own_frequency or per_year

    def dates(decisions: Integers, periods: int) -> TradeDates:
        trades = delayed(decisions, lag, periods)
        return TradeDates(decisions[: len(trades)], trades, periods)

    decisions = on_calendar(tested, per_year, "/rebalances_per_year")
    if rules.trades_on_new_rule:
        decisions = np.union1d(decisions, np.maximum(np.array(rules.known_at) - data.start, 0))
    spacing = tested.periods_per_year / trades_a_year(per_year, tested.periods_per_year)
    repeated = [dates(evenly_spaced(horizon, spacing), horizon)] if horizon else []
    return [dates(decisions, len(tested)), *repeated]


def last_trade(dates: list[TradeDates]) -> int:
    """The latest trade on any of a strategy's paths, in periods from the start."""
    return max(int(each.trades[-1]) for each in dates)


def with_money(dates: list[TradeDates], money: Money, frequency: float) -> list[Timetable]:
    """A payment that no path reaches is refused. A shorter path ends without the later ones."""
    timetables = []
    for each in dates:
        times, flows = np.append(each.trades, each.periods) / frequency, money.cash_flows
        if each.trades[-1] < last_trade(dates):
            reached = [payment for payment in flows.schedule if payment.time <= times[-2] + 1e-6]
            flows = flows.model_copy(update={"schedule": reached})
        funding = read_funding(money.initial_wealth, flows, times)
        timetables.append(Timetable(each.decisions, each.trades, each.periods, funding))
    return timetables
