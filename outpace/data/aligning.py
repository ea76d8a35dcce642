"""Putting several panels on one run of dates, for joining and appending."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outpace.data.closures import Rows, carried_remarks
from outpace.data.dates import (
    LONGEST_CLOSURE_DAYS,
    Dates,
    is_daily,
    measured_rate,
    period_numbers,
    same_frequency,
)
from outpace.data.panel import Panel
from outpace.data.remarks import SPANS_GAP, Remark, redated
from outpace.errors import InvalidDataError

_MATCHED = (
    "Rows with different dates in the same week, month, quarter or year were matched. Check that "
    "they cover the same period"
)


def common_dates(panels: Sequence[Panel], periods_per_year: float) -> tuple[Dates, list[Rows]]:
    """Every date that any of the dated `panels` has, and each one's rows among them.

    One source dates a month by its first day and another by its last, so periods are matched.
    """
    calendars = [panel.dates for panel in panels if panel.dates is not None]
    dates = np.unique(np.concatenate(calendars))
    exact = [np.searchsorted(dates, own) for own in calendars]
    if is_daily(periods_per_year) or len(dates) == max(map(len, calendars)):
        return dates, exact
    periods = period_numbers(dates, periods_per_year)
    if periods is not None and all(np.diff(periods[rows]).all() for rows in exact):
        dates = dates[np.append(np.diff(periods) > 0, True)]
        return dates, [np.searchsorted(dates, own) for own in calendars]
    if abs((measured_rate(dates) or 0) / periods_per_year - 1) > 0.1:
        raise InvalidDataError(
            "The dates of the tables do not line up. Read them apart, then derive one data set "
            "with a lower periods_per_year.",
            "/periods_per_year",
        )
    return dates, exact


def common_rate(
    panels: Sequence[Panel], dates: Dates, positions: Sequence[Rows]
) -> tuple[float, bool]:
    """Periods a year on `dates`, and whether that was measured.

    A rate that was stated for every panel stands, unless rows now come between a panel's own.
    """
    longest = max(panels, key=len)
    rate = longest.periods_per_year
    stated = all(each.periods_per_year == rate and not each.rate_is_measured for each in panels)
    if stated and all(rows[-1] - rows[0] < len(rows) for rows in positions):
        return rate, False
    measured = measured_rate(dates)
    if measured and same_frequency(measured, rate):
        return measured, True
    return rate, longest.rate_is_measured


def aligned(panel: Panel, dates: Dates, rows: Rows) -> tuple[int, Panel]:
    """The panel on the part of `dates` that it covers, and the row at which that part starts.

    Its own rows go to `rows`. A date that it lacks is a closed day, or else a gap.
    """
    assert panel.dates is not None
    daily = is_daily(panel.periods_per_year)
    # The row after which each return begins.
    after = np.append(rows[0] - 1, rows[:-1])
    began = np.append(panel.dates[0], panel.dates[:-1])
    if daily and panel.opened:
        began[0] = panel.opened
        after[0] = np.searchsorted(dates, began[0], "right") - 1
    start, stop = int(after[0]) + 1, int(rows[-1]) + 1
    remarks = _redated_remarks(panel, panel.dates, dates[rows])
    returns = panel.returns
    if stop - start > len(panel):
        returns = np.full((stop - start, len(panel.assets)), np.nan)
        returns[rows - start] = panel.returns
        skipped = rows - after > 1
        closed = skipped & daily & ((panel.dates - began).astype(int) <= LONGEST_CLOSURE_DAYS)
        remarks += _carry(panel, returns, rows - start, closed)
        if panel.opened:  # A return from prices covers all the time since the price before.
            remarks += _spanning(panel, np.flatnonzero(skipped & ~closed), dates[rows])
    return start, replace(panel, returns=returns, dates=dates[start:stop], remarks=tuple(remarks))


def _carry(panel: Panel, returns: np.ndarray, rows: Rows, closed: np.ndarray) -> list[Remark]:
    """Fills the rows of `returns` that come just before each of the panel's `closed` rows."""
    lacking = np.setdiff1d(np.arange(len(returns)), rows)
    reopening = np.searchsorted(rows, lacking)
    lacking, reopening = lacking[closed[reopening]], reopening[closed[reopening]]
    returns[lacking] = 0 * np.abs(panel.returns[reopening])  # A gap stays one.
    for name in panel.signals:
        column = panel.assets.index(name)
        earlier = np.append(panel.opening_signals.get(name, np.nan), panel.returns[:, column])
        returns[lacking, column] = earlier[reopening]
    carried = np.flatnonzero(~np.isnan(returns[lacking]).all(axis=0))
    return carried_remarks(panel.assets[column] for column in carried)


def _spanning(panel: Panel, rows: Rows, dates: Dates) -> list[Remark]:
    found = (
        (panel.assets[column], str(dates[rows[at]]))
        for at, column in np.argwhere(~np.isnan(panel.returns[rows]))
    )
    return [
        Remark(SPANS_GAP, False, f"{name} at {day}", name, day)
        for name, day in found
        if name not in panel.signals
    ]


def _redated_remarks(panel: Panel, own: Dates, given: Dates) -> list[Remark]:
    remarks = redated(panel.remarks, own.astype(str).tolist(), given.astype(str).tolist())
    if len(moved := np.flatnonzero(own != given)):
        place = f"{own[moved[0]]} of {panel.assets[0]} with {given[moved[0]]}"
        # A holiday moves a date or two. A source that differs throughout follows another custom.
        warns = len(moved) > len(own) / 2
        remarks += [Remark(_MATCHED, warns, place, name) for name in panel.assets]
    return remarks
