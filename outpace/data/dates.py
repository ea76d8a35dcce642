"""The frequency that dates show, and the calendar's periods."""

import numpy as np
from numpy.typing import NDArray

from outpace.specs.data import Frequency

Dates = NDArray[np.datetime64]

LONGEST_CLOSURE_DAYS = 11
"""The most days from one open day to the next that still count as a closed market."""

_YEAR_DAYS = 365.25
# By conventional periods a year: the fewest and most days that one such period takes.
_STEPS = {
    252: (1, 4),
    52: (5, 9),
    26: (12, 16),
    12: (26, 35),
    4: (85, 97),
    2: (176, 190),
    1: (358, 373),
}
_NAMES: dict[float, Frequency] = {26: "fortnightly", 12: "monthly", 4: "quarterly"}
_NAMES |= {2: "half-yearly", 1: "yearly"}
_CONVENTION_TOLERANCE = 0.01
# A longer step is missing data, not a market's holiday, and says nothing of the rate.
_LONGEST_HOLIDAY_DAYS = 21
# Under a quarter, the count of holidays is chance. The days of the week give the rate instead.
_FEWEST_MEASURED_DAYS = 91
_DAILY_RATES = {5: 252, 6: 313, 7: 365}
_MONDAY_TO_FRIDAY = np.arange(7) < 5


def infer_frequency(dates: Dates) -> float | None:
    """The conventional frequency that nine steps in ten between the sorted `dates` fit, if any.

    All daily data gives 252. `measured_rate` gives the true number of periods in a year.
    """
    steps = np.diff(dates).astype(int)
    for periods, (fewest, most) in _STEPS.items():
        if not len(steps) or np.mean((fewest <= steps) & (steps <= most)) < 0.9:
            continue
        if periods != 252 or 1 in (np.median(steps), np.median(_working_days(dates))):
            return periods
    return None


def measured_rate(dates: Dates) -> float | None:
    """The periods in a year that the sorted `dates` show; None if they are irregular.

    A conventional figure, such as 252 or 52, is given where it is within 1%.
    """
    steps = np.diff(dates).astype(int)
    usual = infer_frequency(dates)
    # In a few rows, one holiday or one unfinished last period is more than a step in ten.
    if usual is None and 0 < len(steps) < 20:
        short = steps.max() <= LONGEST_CLOSURE_DAYS and 2 * (steps == 1).sum() >= len(steps)
        if short or (len(steps) <= 2 and steps.max() <= 4):
            usual = 252
        elif len(steps) > 2 and steps[-1] < steps[:-1].min():
            usual = infer_frequency(dates[:-1])
    if usual != 252:
        return usual and _slower_rate(steps, int(usual))
    rates, days = _daily_rates(dates, np.array([0]), np.array([len(dates) - 1]))
    if days[0] < _FEWEST_MEASURED_DAYS:
        return _DAILY_RATES[int(open_weekdays(dates).sum())]
    return float(rates[0])


def rates_within(
    dates: Dates, firsts: NDArray[np.intp], lasts: NDArray[np.intp], overall: float
) -> NDArray[np.float64]:
    """Periods a year from each of the rows `firsts` to its row in `lasts`, in daily data.

    A calendar may change, as when a market stops trading on Saturdays or a seven-day ticker joins.
    `overall`, the rate of all the dates, is kept where holidays alone could explain the difference.
    """
    rates, days = _daily_rates(dates, firsts, lasts)
    chance = np.maximum(0.04, LONGEST_CLOSURE_DAYS / np.maximum(days, 1))
    tolerance = np.where(days < 360, chance, _CONVENTION_TOLERANCE)
    return np.where(np.abs(rates / overall - 1) > tolerance, rates, overall)


def _daily_rates(
    dates: Dates, firsts: NDArray[np.intp], lasts: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Whole rows a year in each span, and the days that this was measured over.

    Time is counted in the market's working days, so that a span's weekends do not matter.
    """
    week = open_weekdays(dates)
    counted = np.diff(dates).astype(int) <= _LONGEST_HOLIDAY_DAYS
    elapsed = np.busday_count(dates[:-1], dates[1:], week) * 7 / week.sum()
    totals = np.pad(np.cumsum([counted, counted * elapsed], axis=1), ((0, 0), (1, 0)))
    rows, days = totals[:, lasts] - totals[:, firsts]
    rates = np.minimum(rows * _YEAR_DAYS / np.where(days > 0, days, np.nan), 365)
    for usual in 252, 365:
        rates[np.abs(usual / rates - 1) <= _CONVENTION_TOLERANCE] = usual
    return rates.round(), days


def _slower_rate(steps: NDArray[np.int64], usual: int) -> float:
    """Tells four weeks from a month, for example, and a market that closes for whole weeks."""
    fewest, most = _STEPS[usual]
    counted = (fewest <= steps) & (steps <= most)
    if usual == 52 and steps.sum() > 360:
        counted[:-1] = steps[:-1] <= _LONGEST_HOLIDAY_DAYS
    days, periods = steps[counted].sum(), counted.sum()
    # Each unbroken run of dates may begin or end a few days off its period's usual day.
    slack = (most - fewest) * (1 + (~counted).sum())
    if abs(days - periods * _YEAR_DAYS / usual) <= max(_CONVENTION_TOLERANCE * days, slack):
        return usual
    return usual if usual < 12 else round(float(periods * _YEAR_DAYS / days), 1)


def _working_days(dates: Dates) -> NDArray[np.int64]:
    return np.busday_count(dates[:-1], dates[1:])


def open_weekdays(dates: Dates) -> NDArray[np.bool_]:
    """From Monday to Sunday, whether the market with these daily dates is usually open."""
    counts = np.bincount((dates.astype(np.int64) + 3) % 7, minlength=7)
    week = 2 * counts >= counts.max()
    if week.sum() < 5 or (dates[-1] - dates[0]).astype(int) < 6:
        week |= _MONDAY_TO_FRIDAY
    return np.asarray(week)


def is_daily(periods_per_year: float) -> bool:
    """Whether rows come on most working days, which holds for any market's calendar."""
    return periods_per_year >= 140


def frequency_name(periods_per_year: float) -> Frequency:
    """The word for a number of periods a year."""
    if is_daily(periods_per_year):
        return "daily"
    if 47 <= periods_per_year <= 54:
        return "weekly"
    return _NAMES.get(round(periods_per_year), "other")


def same_frequency(one: float, other: float) -> bool:
    """Whether two rates mean the same period. Daily and weekly ones vary with the holidays."""
    name = frequency_name(one)
    return one == other or (name in ("daily", "weekly") and name == frequency_name(other))


def period_numbers(dates: Dates, periods_per_year: float) -> NDArray[np.int64] | None:
    """The calendar period that holds each date, if periods of that length have a calendar.

    Weeks run from Sunday, so that a week dated by its Sunday, Monday or Friday is one week. A
    weekend belongs to the next working day.
    """
    days = dates.astype(np.int64)
    if periods_per_year >= 360:
        return days
    if is_daily(periods_per_year):
        return np.busday_offset(dates, 0, roll="forward").astype(np.int64)
    if frequency_name(periods_per_year) == "weekly":
        return (days + 4) // 7
    if periods_per_year in (1, 2, 4, 12):
        return dates.astype("datetime64[M]").astype(np.int64) // round(12 / periods_per_year)
    return None


def longest_step(periods_per_year: float) -> float:
    """The most days between two rows that have no row missing between them."""
    if periods_per_year >= 360:
        return 1
    return max(1.6 * _YEAR_DAYS / periods_per_year, LONGEST_CLOSURE_DAYS)
