"""Days on which a market was closed, in daily data.

A day on which every market was closed is no period. On any other, an asset whose market was closed
keeps its last price: it returns 0, and the day that it reopens has the whole move.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outpace.data.dates import LONGEST_CLOSURE_DAYS, Dates, is_daily
from outpace.data.panel import Panel
from outpace.data.remarks import CARRIED, Remark

Rows = NDArray[np.intp]


def closed_cells(known: NDArray[np.bool_], dates: Dates) -> tuple[Rows, Rows, Rows]:
    """The cells of (rows, columns) that lie in a short gap between two `known` ones.

    Returns each one's row, its column, and the last known row before it.
    """
    rows, columns = np.divmod(np.flatnonzero(known[1:] != known[:-1]), known.shape[1])
    order = np.argsort(columns, kind="stable")
    rows, columns = rows[order], columns[order]
    closing = np.flatnonzero(known[rows[:-1], columns[:-1]] & (columns[:-1] == columns[1:]))
    days = (dates[rows[closing + 1] + 1] - dates[rows[closing]]).astype(int)
    closing = closing[days <= LONGEST_CLOSURE_DAYS]
    lengths = rows[closing + 1] - rows[closing]
    before = np.repeat(rows[closing], lengths)
    offsets = np.arange(len(before)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    return before + 1 + offsets, np.repeat(columns[closing], lengths), before


def closed_rows(table: Panel, has_prices: bool) -> NDArray[np.bool_]:
    """The rows of a daily file that are empty only because its market was closed."""
    assert table.dates is not None
    counted = ~np.isin(table.assets, table.signals) | (not table.return_columns)
    filled = np.asarray((~np.isnan(table.returns) & counted).any(axis=1))
    closed = np.zeros(len(table), bool)
    closed[closed_cells(filled[:, None], table.dates)[0]] = True
    if has_prices and filled.any():
        first, last = table.dates[filled][[0, -1]]
        outside = np.maximum(first - table.dates, table.dates - last).astype(int)
        closed |= (outside > 0) & (outside.max() <= LONGEST_CLOSURE_DAYS)
    elif table.return_columns:
        closed &= _keeps_moves(closed[:, None], table.dates)
    return closed


def with_closed_days_filled(table: Panel, has_prices: bool) -> Panel:
    """Prices and signals keep their last value over closed days, and returns are 0 on them.

    The table's array is changed in place.
    """
    if table.dates is None or not is_daily(table.periods_per_year):
        return table
    known = ~np.isnan(table.returns)
    rows, columns, before = closed_cells(known, table.dates)
    if not len(rows):
        return table
    levels = np.isin(table.assets, table.signals) | has_prices
    filled = levels.copy()
    if not has_prices:
        empty = np.zeros_like(known)
        empty[rows, columns] = True
        filled |= _keeps_moves(empty, table.dates) & _has_holidays(empty, known, table.dates)
    rows, columns, before = (each[filled[columns]] for each in (rows, columns, before))
    table.returns[rows, columns] = np.where(levels[columns], table.returns[before, columns], 0)
    return table.remarking(*carried_remarks(table.assets[at] for at in np.unique(columns)))


def _keeps_moves(empty: NDArray[np.bool_], dates: Dates) -> NDArray[np.bool_]:
    """For each column of returns, whether those after its `empty` cells seem to span them.

    Returns worked out row by row across an empty price also lack the next working day's, and so its
    move. A lone empty cell, or a run that ends on a weekend, shows that these were not.
    """
    ends = empty[1:-1] & ~empty[2:]
    return np.asarray((ends & (~empty[:-2] | ~np.is_busday(dates[1:-1, None]))).any(axis=0))


def _has_holidays(
    empty: NDArray[np.bool_], known: NDArray[np.bool_], dates: Dates
) -> NDArray[np.bool_]:
    """For each column, whether it is always empty on a weekend day or on one date of the year.

    That tells a market's closed days from figures that are merely missing.
    """
    index = pd.DatetimeIndex(dates)
    days = np.where(np.is_busday(dates), 100 * index.month + index.day, index.day_of_week)
    found = np.zeros(empty.shape[1], bool)
    for day in np.unique(days):
        found |= (empty[days == day].sum(axis=0) >= 2) & ~known[days == day].any(axis=0)
    return found


def with_last_weekend_carried(panel: Panel) -> Panel:
    """Where the data ends on a weekend, an asset that never moves on one returns 0 on it."""
    if panel.dates is None or not is_daily(panel.periods_per_year):
        return panel
    weekend = ~np.is_busday(panel.dates)
    friday = len(panel) - 1 - int(weekend[::-1].argmin())
    if not weekend[-1] or not weekend[:friday].any():
        return panel
    earlier = panel.returns[:friday][weekend[:friday]]
    closed = (earlier == 0).any(axis=0) & ~(np.abs(earlier) > 0).any(axis=0)
    closed &= np.isnan(panel.returns[friday + 1 :]).all(axis=0) & ~np.isnan(panel.returns[friday])
    panel.returns[friday + 1 :, closed & ~np.isin(panel.assets, panel.signals)] = 0
    return panel


def carried_remarks(names: Iterable[str]) -> list[Remark]:
    """The warning on each of these columns that it was carried over closed days."""
    return [Remark(CARRIED, True, name, name) for name in names]


def with_stored_closures_carried(panel: Panel) -> Panel:
    """Data sets stored before 0.3.0 have gaps on closed days, and list the returns across them."""
    if panel.dates is None or not panel.closures:
        return panel
    returns = panel.returns.copy()
    row_of = {day: row for row, day in enumerate(panel.dates.astype(str).tolist())}
    for column, name in enumerate(panel.assets):
        series = returns[:, column]
        # Oldest first, so that each closure stops at the one before it.
        for day, across in sorted(panel.closures.get(name, {}).items()):
            if (row := row_of.get(day)) is not None:
                earliest = panel.dates[row] - LONGEST_CLOSURE_DAYS
                series[row] = across
                while row and np.isnan(series[row - 1]) and panel.dates[row - 1] > earliest:
                    row -= 1
                    series[row] = 0
    remarks = carried_remarks(name for name in panel.assets if name in panel.closures)
    return replace(panel, returns=returns, closures={}).remarking(*remarks)
