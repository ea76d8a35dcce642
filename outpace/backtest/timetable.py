"""When a strategy decides and trades, and when money comes in or goes out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from outpace.arrays import Floats, Integers
from outpace.backtest.money import Money
from outpace.backtest.path_sets import PathSet
from outpace.backtest.timing import delayed, on_calendar
from outpace.errors import InvalidRequestError
from outpace.mandate.cash_flows import read_funding
from outpace.mandate.dates import evenly_spaced, trades_a_year


@dataclass(frozen=True)
class TradeDates:
    """As numbers of periods from the start. Cash flows come on `pay_dates`."""

    trades: Integers
    pay_dates: Integers
    lag: int
    periods: int
    frequency: float

    @property
    def last_payment(self) -> float:
        """The latest time for a cash flow, in years."""
        return int(self.pay_dates[-1]) / self.frequency


@dataclass(frozen=True)
class Timetable:
    """Trade k comes `trades[k]` periods after the start, and is decided after `decisions[k]`.

    Attributes:
        flows: The cash flow before each period, in money.
        first_purchase: The period in which the fund first has money.
        initial_weights: How `initial_wealth` is held before the first trade; empty for cash.
    """

    decisions: Integers
    trades: Integers
    flows: Floats
    first_purchase: int
    initial_wealth: float
    initial_weights: dict[str, float]

    def without_later_flows(self) -> "Timetable | None":
        """With only the first money that comes in; None if there is no other."""
        flows = np.zeros_like(self.flows)
        if not self.initial_wealth:
            flows[self.first_purchase] = self.flows[self.first_purchase]
        return None if (flows == self.flows).all() else replace(self, flows=flows)


def trade_dates(
    paths: PathSet,
    per_year: float | None,
    pays_per_year: float | None,
    lag: int,
    new_rules: Sequence[int] = (),
) -> TradeDates:
    """One run of the history follows the calendar, and also trades at the rows `new_rules`.

    Many paths share their dates, which are therefore evenly spaced.
    """

    def dates(asked: float | None) -> Integers:
        if paths.is_history and paths.count == 1:
            rows = paths.panel.rows(paths.start, paths.start + paths.periods)
            changes = np.maximum(np.array(new_rules, np.int64) - paths.start, 0)
            decisions = np.union1d(on_calendar(rows, asked, "/rebalances_per_year"), changes)
        elif (spacing := paths.frequency / trades_a_year(asked, paths.frequency)) >= 1:
            decisions = evenly_spaced(paths.periods, spacing)
        else:
            raise InvalidRequestError(
                f"The paths have only {paths.frequency:g} periods a year.", "/rebalances_per_year"
            )
        return delayed(decisions, lag, paths.periods)

    return TradeDates(dates(per_year), dates(pays_per_year), lag, paths.periods, paths.frequency)


def with_money(dates: TradeDates, money: Money, last_payment: float) -> Timetable:
    """Puts the cash flows on `dates`. `last_payment` is the latest time for one on any path.

    A payment that no path reaches is refused. A shorter path ends without the later ones.
    """
    times, given = np.append(dates.pay_dates, dates.periods) / dates.frequency, money.cash_flows
    if dates.last_payment < last_payment:
        reached = [each for each in given.schedule if each.time <= dates.last_payment + 1e-6]
        given = given.model_copy(update={"schedule": reached})
    funding, flows = read_funding(money.initial_wealth, given, times), np.zeros(dates.periods)
    flows[dates.pay_dates] = funding.unit * funding.flows[:-1]
    first_purchase = int(dates.pay_dates[funding.first_funded])
    trades = np.union1d(dates.trades, [first_purchase])
    return Timetable(
        np.maximum(trades - dates.lag, 0),
        trades,
        flows,
        first_purchase,
        funding.unit * funding.opening,
        money.initial_weights if money.initial_wealth else {},
    )
