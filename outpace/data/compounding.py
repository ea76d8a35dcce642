"""Compounding returns to a lower frequency."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from outpace.data.dates import (
    LONGEST_CLOSURE_DAYS,
    Dates,
    frequency_name,
    is_daily,
    measured_rate,
    period_numbers,
    same_frequency,
)
from outpace.data.gaps import with_spanning_returns_as_gaps
from outpace.data.holidays import next_open_day
from outpace.data.panel import Panel
from outpace.data.remarks import UNFINISHED, Remark, redated
from outpace.errors import InvalidRequestError

_PARTIAL = "These rows do not fill a period, and were left out"
_STRADDLING = "Weeks do not fit into months, so each counts in the period that holds its date."
_LIVE = "These last rows lie in the same period as the row before them, and were merged into it"
# Above this, daily data has more than five days a week.
_MOST_WORKING_DAYS = 262


def compound(panel: Panel, periods_per_year: float) -> Panel:
    """Compounds by the calendar, or undated rows in equal runs.

    A partial first or last period is left out. A period with a gap is a gap, and a signal keeps its
    last value. A daily target folds weekends into the next working day.
    """
    own = panel.periods_per_year
    folds_weekends = periods_per_year <= _MOST_WORKING_DAYS < own
    if same_frequency(periods_per_year, own) and not folds_weekends:
        return panel
    periods, whole = _periods(panel, periods_per_year)
    if not whole.any():
        raise _refusal(f"The data of {panel.assets[0]} does not fill one such period.")
    start, stop = int(whole.argmax()), len(whole) - int(whole[::-1].argmax())
    panel = with_spanning_returns_as_gaps(panel)
    kept, periods = panel.rows(start, stop), periods[start:stop]
    firsts = np.flatnonzero(np.diff(periods, prepend=periods[0] - 1))
    lasts = np.append(firsts[1:], len(kept)) - 1
    growth = 1 + kept.returns
    if kept.dates is not None and is_daily(own):
        _finish_last_periods(growth, kept.dates, lasts)
    with np.errstate(over="ignore", invalid="ignore"):
        returns = np.multiply.reduceat(growth, firsts) - 1
    signals = np.isin(panel.assets, panel.signals)
    returns[:, signals] = _last_known(kept.returns[:, signals], firsts)
    dates = None if kept.dates is None else kept.dates[lasts]
    measured = dates is not None and is_daily(periods_per_year) and measured_rate(dates)
    result = replace(
        kept,
        returns=returns,
        dates=dates,
        periods_per_year=measured or periods_per_year,
        rate_is_measured=bool(measured),
        first_row=1,
    )
    if start:  # The period that was left out still gives each signal's opening value.
        opening = _last_known(panel.returns[:start], np.array([0]))[0]
        result = replace(result, opening_signals=panel.signals_in(opening))
    new_rows = np.searchsorted(lasts, np.arange(len(kept)))
    old, new = [*map(kept.label, range(len(kept)))], [*map(result.label, new_rows)]
    result = replace(result, remarks=tuple(redated(panel.remarks, old, new)))
    return result.remarking(*_remarks(panel, result.periods_per_year, start, stop))


def with_live_rows_merged(table: Panel, has_prices: bool) -> Panel:
    """Merges the latest quotes at the end of a weekly or monthly download into their period."""
    if table.dates is None or is_daily(table.periods_per_year):
        return table
    periods = period_numbers(table.dates, table.periods_per_year)
    if periods is None:
        return table
    row = int(np.searchsorted(periods, periods[-1]))
    if row in (0, len(table) - 1) or not np.diff(periods[: row + 1]).all():
        return table
    last_rows = table.returns[row:]
    latest = _last_known(last_rows, np.array([0]))[0]
    is_level = np.isin(table.assets, table.signals) | has_prices | np.isnan(latest)
    with np.errstate(over="ignore", invalid="ignore"):
        merged = np.where(is_level, latest, np.nanprod(1 + last_rows, axis=0) - 1)
    kept, day = table.rows(0, row + 1), str(table.dates[row])
    remarks = [Remark(_LIVE, False, str(each)) for each in table.dates[row + 1 :]]
    remarks.append(Remark(UNFINISHED, True, day, at=day))
    return replace(kept, returns=np.vstack([kept.returns[:-1], merged])).remarking(*remarks)


def _refusal(detail: str) -> InvalidRequestError:
    return InvalidRequestError(detail, "/periods_per_year")


def _periods(panel: Panel, target: float) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Each row's period, and whether the data covers the whole of that."""
    own = panel.periods_per_year
    if target > own:
        raise _refusal(
            f"{panel.assets[0]} has {own:g} periods a year, and compounding can only lower that."
        )
    if panel.dates is None:
        if abs(own / target - round(own / target)) > 1e-6:
            raise _refusal(f"Undated rows need a periods_per_year that divides {own:g}.")
        numbers = np.arange(len(panel)) // round(own / target)
        return numbers, numbers < len(panel) // round(own / target)
    periods = period_numbers(np.concatenate([panel.dates, _neighbours(panel, panel.dates)]), target)
    if periods is None:
        raise _refusal("Dated rows compound to 252, 52, 12, 4, 2 or 1 periods a year.")
    return periods[:-2], ~np.isin(periods[:-2], periods[-2:])


def _neighbours(panel: Panel, dates: Dates) -> Dates:
    """The dates that the rows before the first and after the last would have."""
    first, last, rate = dates[0], dates[-1], panel.periods_per_year
    if is_daily(rate):
        before, after = next_open_day(dates, -1), next_open_day(dates)
    elif rate <= 12:
        months = round(12 / rate)
        before = (first.astype("datetime64[M]") - months).astype(dates.dtype)
        after = (last.astype("datetime64[M]") + months).astype(dates.dtype)
    else:
        before, after = first - round(365 / rate), last + round(365 / rate)
    return np.array([panel.opened or before, after], dates.dtype)


def _finish_last_periods(
    growth: NDArray[np.float64], dates: Dates, lasts: NDArray[np.intp]
) -> None:
    """An asset's last period is whole if only its own market's holidays are missing from it."""
    for column in np.flatnonzero(np.isnan(growth[-1])):
        series = growth[:, column]
        last = len(series) - 1 - int(np.isnan(series[::-1]).argmin())
        end = lasts[np.searchsorted(lasts, last)]
        if 0 < (dates[end] - dates[last]).astype(int) <= LONGEST_CLOSURE_DAYS:
            # The days on which it was carried show its market's holidays.
            moved = np.abs(series[:last] - 1) > 0
            if next_open_day(np.append(dates[:last][moved], dates[last])) > dates[end]:
                series[last + 1 : end + 1] = 1


def _last_known(values: NDArray[np.float64], firsts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Each column's last figure in each run of rows that begins at one of `firsts`."""
    rows = np.where(np.isnan(values), -1, np.arange(len(values))[:, None])
    latest = np.maximum.reduceat(rows, firsts)
    return np.where(latest < 0, np.nan, np.take_along_axis(values, latest, axis=0))


def _remarks(panel: Panel, target: float, start: int, stop: int) -> list[Remark]:
    own = panel.periods_per_year
    remarks = [Remark(f"Compounded from {own:g} periods a year to {target:g}.", False)]
    remarks += [
        Remark(_PARTIAL, False, f"{panel.label(first)} to {panel.label(last)}")
        for first, last in ((0, start - 1), (stop, len(panel) - 1))
        if first <= last
    ]
    if panel.dates is not None and frequency_name(own) in ("weekly", "fortnightly"):
        remarks.append(Remark(_STRADDLING))
    return remarks
