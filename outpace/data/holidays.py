"""The open days just before and after a market's daily dates.

A file does not name its market, so the holidays are learned from the days that it lacks.
"""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outpace.data.dates import LONGEST_CLOSURE_DAYS, Dates, open_weekdays

# About five years. Older rows may follow another calendar.
_ROWS_CONSULTED = 1300
_BY_DATE, _BY_WEEKDAY, _BY_LAST_WEEKDAY, _BY_EASTER = range(4)
# New Year's Day, Christmas, New Year's Eve, the last Monday of May and Good Friday.
_WIDELY_KEPT = {
    (_BY_DATE, 101),
    (_BY_DATE, 1225),
    (_BY_DATE, 1231),
    (_BY_LAST_WEEKDAY, 500),
    (_BY_EASTER, -2),
}


def next_open_day(dates: Dates, direction: Literal[1, -1] = 1) -> np.datetime64:
    """The market's first open day after `dates`, or with a `direction` of -1 its last before."""
    near = dates[-_ROWS_CONSULTED:] if direction > 0 else dates[:_ROWS_CONSULTED]
    week, edge = open_weekdays(near), near[-1] if direction > 0 else near[0]
    beyond = edge + direction * np.arange(1, LONGEST_CLOSURE_DAYS + 1)
    beyond = beyond[np.is_busday(beyond, week)]
    day: np.datetime64 = beyond[0 if week.all() else _are_holidays(beyond, near, week).argmin()]
    return day


def _are_holidays(days: Dates, dates: Dates, week: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A day is one if the market was closed on that day of every other year, and of two or more.

    A widely kept holiday needs no such record. It only must not have been an open day, in data
    that has holidays at all.
    """
    span = np.arange(dates[0], dates[-1] + 1)
    working = span[np.is_busday(span, week)]
    closed = ~np.isin(working, dates)
    has_holidays = closed.sum() > 0.01 * len(closed)
    found = np.zeros(len(days), bool)
    for rule, codes in enumerate(_yearly_codes(np.concatenate([days, working]))):
        for at, code in enumerate(codes[: len(days)]):
            record = closed[codes[len(days) :] == code]
            if (rule, code) in _WIDELY_KEPT:
                found[at] |= record.all() or not has_holidays
            else:
                found[at] |= record.all() and len(record) >= 2
    return found


def _yearly_codes(days: Dates) -> NDArray[np.int64]:
    """(rules, days). Days with one code are the same day of their years, by that rule."""
    index = pd.DatetimeIndex(days)
    month, day, weekday = (np.asarray(each) for each in (index.month, index.day, index.day_of_week))
    years, year_of = np.unique(days.astype("datetime64[Y]"), return_inverse=True)
    easters = [pd.Timestamp(year) + pd.offsets.Easter() for year in years]
    from_easter = days - np.array(easters, "datetime64[D]")[year_of]
    new_year_observed = (month == 1) & (day == 2) & (weekday == 0)
    return np.array(
        [
            100 * month + day - new_year_observed,
            100 * month + 10 * weekday + (day - 1) // 7,
            100 * month + 10 * weekday + (np.asarray(index.days_in_month) - day) // 7,
            from_easter.astype(np.int64),
        ]
    )
