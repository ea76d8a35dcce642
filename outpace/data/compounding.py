"""Compounding returns to a lower frequency."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from outpace.data.closures import carried
from outpace.data.dates import Dates, frequency_name, period_numbers
from outpace.data.joining import redated
from outpace.data.panel import Panel
from outpace.data.remarks import Remark
from outpace.errors import InvalidRequestError

_PARTIAL = "These rows do not fill a period, and were left out"
_STRADDLING = "Weeks do not fit into months, so each counts in the period that holds its date."


def compound(panel: Panel, periods_per_year: float) -> Panel:
    """Dated rows follow the calendar. A period with a gap is a gap; a signal keeps its last."""
    if periods_per_year == panel.periods_per_year:
        return panel
    periods, whole = _periods(panel, periods_per_year)
    if not whole.any():
        raise _refusal(f"The data of {panel.assets[0]} does not fill one such period.")
    start, stop = int(whole.argmax()), len(whole) - int(whole[::-1].argmax())
    kept, periods = carried(panel).rows(start, stop), periods[start:stop]
    firsts = np.flatnonzero(np.diff(periods, prepend=periods[0] - 1))
    lasts = np.append(firsts[1:], len(kept)) - 1
    with np.errstate(over="ignore", invalid="ignore"):
        returns = np.multiply.reduceat(1 + kept.returns, firsts) - 1
    signals = np.isin(panel.assets, panel.signals)
    returns[:, signals] = _last_known(kept.returns[:, signals], firsts)
    dates = None if kept.dates is None else kept.dates[lasts]
    result = replace(
        kept, returns=returns, dates=dates, periods_per_year=periods_per_year, first_row=1
    )
    new_rows = np.searchsorted(lasts, np.arange(len(kept)))
    old, new = [*map(kept.label, range(len(kept)))], [*map(result.label, new_rows)]
    result = replace(result, remarks=tuple(redated(panel.remarks, old, new)))
    return result.remarking(*_remarks(panel, periods_per_year, start, stop))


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
    first, last = dates[0], dates[-1]
    if 240 <= panel.periods_per_year < 360:
        year, next_year = first.astype("datetime64[Y]"), last.astype("datetime64[Y]") + 1
        new_year = np.busday_offset(year.astype(dates.dtype), 0, "forward", "1111110")
        holidays = [new_year, next_year.astype(dates.dtype) - 1]
        before = np.busday_offset(first, -1, "forward", holidays=holidays[:1])
        after = np.busday_offset(last, 1, "backward", holidays=holidays[1:])
    elif panel.periods_per_year <= 12:
        months = round(12 / panel.periods_per_year)
        before = (first.astype("datetime64[M]") - months).astype(dates.dtype)
        after = (last.astype("datetime64[M]") + months).astype(dates.dtype)
    else:
        days = round(365 / panel.periods_per_year)
        before, after = first - days, last + days
    return np.array([panel.opened or before, after], dates.dtype)


def _last_known(values: NDArray[np.float64], firsts: NDArray[np.intp]) -> NDArray[np.float64]:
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
    if panel.closures:
        remarks.append(Remark("An asset kept its last price while its market was closed.", False))
    if panel.dates is not None and frequency_name(own) in ("weekly", "fortnightly"):
        remarks.append(Remark(_STRADDLING))
    return remarks
