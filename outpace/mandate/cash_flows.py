"""The money of a mandate: what comes in and goes out on each date."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outpace.arrays import Floats
from outpace.errors import InvalidRequestError
from outpace.specs.base import MOST_MONEY
from outpace.specs.mandate import CashFlows


@dataclass(frozen=True)
class Funding:
    """`opening` and each date's `flows` are in multiples of `unit`: all that is paid in."""

    unit: float
    opening: float
    flows: Floats

    @property
    def first_funded(self) -> int:
        return 0 if self.opening else int(np.argmax(self.flows > 0))


def _by_date(given: CashFlows, times: Floats, part: Callable[[float], float] = float) -> Floats:
    """The sum on each date of that `part` of every amount."""
    flows = part(given.per_year) * np.diff(times, append=times[-1])
    for number, payment in enumerate(given.schedule):
        date = np.searchsorted(times, payment.time - 1e-6)
        if date >= len(times) - 1:
            raise InvalidRequestError(
                f"A payment at {payment.time:g} years comes after the last rebalancing date, "
                f"{times[-2]:.4g}.",
                f"/cash_flows/schedule/{number}/time",
            )
        flows[date] += part(payment.amount)
    return np.asarray(flows)


def paid_in_and_out(given: CashFlows, times: Floats) -> tuple[Floats, Floats]:
    """Each date's contributions and withdrawals, in money, before they are netted."""
    paid_in = _by_date(given, times, lambda amount: max(amount, 0.0))
    return paid_in, _by_date(given, times, lambda amount: max(-amount, 0.0))


def read_funding(initial_wealth: float, given: CashFlows, times: Floats) -> Funding:
    """The net cash flow on each of `times`. Refuses a fund that never has money."""
    flows = _by_date(given, times)
    balance = initial_wealth + np.cumsum(flows)
    first = balance[0] if initial_wealth else balance[np.argmax(flows != 0)]
    if first < 1 / MOST_MONEY:
        raise InvalidRequestError(
            "There is no money: initial_wealth and the first cash flow must total over 0.",
            "/initial_wealth",
        )
    unit = float(initial_wealth + flows.clip(0).sum())
    if unit > MOST_MONEY:
        raise InvalidRequestError(
            f"More than {MOST_MONEY:g} is paid in; use a larger unit of money.", "/cash_flows"
        )
    return Funding(unit, initial_wealth / unit, flows / unit)
