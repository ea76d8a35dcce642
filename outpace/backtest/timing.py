"""Rebalancing and refitting dates, as numbers of periods since a start."""

import numpy as np

from outpace.arrays import Integers
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.mandate.dates import evenly_spaced, trades_a_year

_MONTHS = {1: 12, 2: 6, 4: 3, 12: 1}


def on_calendar(rows: Panel, per_year: float | None, pointer: str) -> Integers:
    """The start, then the last observation of each week, month, quarter, half-year or year.

    Undated rows, and other frequencies, are spaced evenly. None is every period.
    """
    per_year = trades_a_year(per_year, rows.periods_per_year)
    if per_year == rows.periods_per_year:
        return np.arange(len(rows))
    if per_year > rows.periods_per_year:
        raise InvalidRequestError(
            f"The data has only {rows.periods_per_year:g} periods a year.", pointer
        )
    if rows.dates is None or per_year not in (*_MONTHS, 52):
        return evenly_spaced(len(rows), rows.periods_per_year / per_year)
    if per_year == 52:
        keys = (rows.dates.astype(np.int64) + 3) // 7  # Weeks that begin on Monday.
    else:
        keys = rows.dates.astype("datetime64[M]").astype(np.int64) // _MONTHS[int(per_year)]
    return np.flatnonzero(np.diff(keys, prepend=keys[0] - 1))


def delayed(decisions: Integers, lag: int, periods: int) -> Integers:
    """The trades that follow `decisions`, as far as they fall within `periods`."""
    trades = np.where(decisions > 0, decisions + lag, 0)
    return trades[trades < periods]
