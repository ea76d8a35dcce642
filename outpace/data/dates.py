"""The frequency that dates imply, and the calendar's periods."""

import numpy as np
from numpy.typing import NDArray

from outpace.specs.data import Frequency

Dates = NDArray[np.datetime64]

# Periods a year, and the fewest and most days that one such period takes.
_FREQUENCIES = ((252, 1, 4), (52, 5, 9), (26, 12, 16), (12, 26, 35), (4, 85, 97), (2, 176, 190))
_YEARLY = (1, 358, 373)
_NAMES: dict[float, Frequency] = {52: "weekly", 26: "fortnightly", 12: "monthly", 4: "quarterly"}
_NAMES |= {2: "half-yearly", 1: "yearly"}
LONGEST_CLOSURE_DAYS = 11


def infer_frequency(dates: Dates) -> float | None:
    """Periods a year, where nine steps in ten between the sorted `dates` fit one frequency."""
    steps = np.diff(dates).astype(int)
    for periods, fewest, most in (*_FREQUENCIES, _YEARLY):
        if len(steps) and np.mean((fewest <= steps) & (steps <= most)) >= 0.9:
            if periods != 252:
                return periods
            if 1 in (np.median(steps), np.median(np.busday_count(dates[:-1], dates[1:]))):
                return 365 if np.mean(~np.is_busday(dates)) > 0.25 else 252
    return None


def frequency_name(periods_per_year: float) -> Frequency:
    return "daily" if periods_per_year >= 240 else _NAMES.get(round(periods_per_year), "other")


def period_numbers(dates: Dates, periods_per_year: float) -> NDArray[np.int64] | None:
    """The calendar period that holds each date, if periods of that length have a calendar.

    Weeks run from Sunday, so that a week dated by its Sunday, Monday or Friday is one week. A
    weekend belongs to the next working day.
    """
    days = dates.astype(np.int64)
    if periods_per_year >= 360:
        return days
    if periods_per_year >= 240:
        return np.busday_offset(dates, 0, roll="forward").astype(np.int64)
    if round(periods_per_year) == 52:
        return (days + 4) // 7
    if periods_per_year in (1, 2, 4, 12):
        return dates.astype("datetime64[M]").astype(np.int64) // round(12 / periods_per_year)
    return None
