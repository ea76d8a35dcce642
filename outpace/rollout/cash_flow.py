"""The cash-flow rule. Training, tests and backtests all apply it from here."""

import numpy as np

from outpace.arrays import Floats
from outpace.compute.jit import kernel, stage
from outpace.compute.lanes import Lanes, maximum, where
from outpace.compute.rows import Rows, numbers
from outpace.rollout.layout import FEATURE_LIMITS, FLOW, RUIN_LEVEL


@stage
def receive(date: Rows, wealth: Lanes) -> Lanes:
    """Wealth after the date's cash flow. Ruin is final, so a ruined fund takes no contribution.

    The ruin level is 0, or below 0 until a fund that starts empty has had its first money.
    """
    return where(wealth > date[RUIN_LEVEL], maximum(wealth + date[FLOW], 0.0), 0.0)


@stage
def receive_adjoint(cash: Lanes, d_cash: Lanes) -> Lanes:
    """The derivative for the wealth before the flow, given `cash`, the wealth after it."""
    return where(cash > 0.0, d_cash, 0.0)


def flow_calendar(flows: Floats, empty: Floats) -> Floats:
    """A calendar of cash flows alone. `empty` marks the dates before which no money has come in."""
    calendar = np.zeros((len(flows), FEATURE_LIMITS))
    calendar[:, FLOW], calendar[:, RUIN_LEVEL] = flows, np.where(empty, -1, 0)
    return calendar


def wealth_after_flows(calendar: Floats, wealth: Floats) -> Floats:
    """`receive` for arrays: `wealth` is (dates, paths), and `calendar` has a row for each date."""
    cash = np.array(wealth, order="C")
    _receive_all(np.array(calendar[np.arange(len(cash))], cash.dtype), cash)
    return cash


@kernel
def _receive_all(calendar: Floats, wealth: Floats) -> None:
    for date in range(len(wealth)):
        for path in range(wealth.shape[1]):
            wealth[date, path] = receive(numbers(calendar[date]), wealth[date, path])
