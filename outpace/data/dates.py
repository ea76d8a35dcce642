"""Dates as files give them, and the frequency that they imply."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outpace.errors import InvalidDataError, name_some
from outpace.specs.data import Frequency

Dates = NDArray[np.datetime64]

# Only forms that start with the year: nothing in them can be read two ways.
_FORMS = (
    (r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?", "%Y-%m-%d", 10),
    (r"\d{4}/\d\d?/\d\d?", "%Y/%m/%d", 10),
    (r"\d{4}-\d\d", "%Y-%m", 7),
    (r"(1[6-9]|2[01])\d{6}", "%Y%m%d", 8),
    (r"(1[6-9]|2[01])\d{4}", "%Y%m", 6),
    (r"(1[6-9]|2[01])\d\d", "%Y", 4),
)

# Periods a year, and the fewest and most days that one such period takes.
_FREQUENCIES = ((252, 1, 4), (52, 5, 9), (26, 12, 16), (12, 26, 35), (4, 85, 97), (2, 176, 190))
_YEARLY = (1, 358, 373)
_NAMES: dict[float, Frequency] = {52: "weekly", 26: "fortnightly", 12: "monthly", 4: "quarterly"}
_NAMES |= {2: "half-yearly", 1: "yearly"}
LONGEST_CLOSURE_DAYS = 11


def parse_dates(labels: pd.Index) -> Dates:
    """The day of each label. A time of day or a zone is dropped, and never shifts the day."""
    texts = pd.Series(labels.astype(str), dtype=str).fillna("").str.strip()
    fitting = texts == ""
    dates = pd.Series(pd.NaT, index=texts.index)
    for pattern, layout, length in _FORMS:
        if texts[:1].str.fullmatch(pattern).all():
            fitting = texts.str.fullmatch(pattern)
            dates = pd.to_datetime(texts.str[:length], format=layout, errors="coerce")
            break
    unread = np.flatnonzero(dates.isna() | ~fitting)
    if len(unread):
        raise InvalidDataError(
            f"Row {unread[0] + 1} has {texts[unread[0]][:40]!r} where a date belongs. "
            "Write every date year first, such as 2001-07-31."
        )
    return dates.to_numpy().astype("datetime64[D]")


def require_distinct(dates: Dates) -> None:
    repeated = np.unique(dates[1:][dates[1:] == dates[:-1]])
    if len(repeated):
        raise InvalidDataError(
            f"More than one row is dated {name_some(repeated.astype(str))}. "
            "Give one row a date and one column an asset."
        )


def infer_frequency(dates: Dates) -> float | None:
    """Periods a year, where nine steps in ten between the sorted `dates` fit one frequency."""
    steps = np.diff(dates).astype(int)
    for periods, fewest, most in (*_FREQUENCIES, _YEARLY):
        if len(steps) and np.mean((fewest <= steps) & (steps <= most)) >= 0.9:
            if periods != 252:
                return periods
            if np.median(steps) == 1:
                return 365 if np.mean(~np.is_busday(dates)) > 0.25 else 252
    return None


def describe_missing_rows(dates: Dates, periods_per_year: float) -> str:
    steps = np.diff(dates).astype(int)
    longest = max(1.6 * 365.25 / periods_per_year, LONGEST_CLOSURE_DAYS)
    return name_some(f"{dates[row]} to {dates[row + 1]}" for row in np.flatnonzero(steps > longest))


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
