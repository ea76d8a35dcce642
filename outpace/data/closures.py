"""Days on which one asset's market was closed and another's was open.

They are gaps, but the return across them is known, so they can be compounded over or carried.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from outpace.data.dates import LONGEST_CLOSURE_DAYS, frequency_name
from outpace.data.panel import Closures, Panel


def reopenings(known: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The known row before each run of unknown ones, and the known row after it."""
    rows = np.flatnonzero(known)
    skips = np.flatnonzero(np.diff(rows) > 1)
    return rows[skips], rows[skips + 1]


def is_closure(
    panel: Panel, before: NDArray[np.intp], after: NDArray[np.intp]
) -> NDArray[np.bool_]:
    if panel.dates is None or frequency_name(panel.periods_per_year) != "daily":
        return np.zeros(len(before), bool)
    return (panel.dates[after] - panel.dates[before]).astype(int) <= LONGEST_CLOSURE_DAYS


def in_prices(prices: Panel) -> Closures:
    closures: Closures = {}
    known = ~np.isnan(prices.returns)
    for column in np.flatnonzero(~known.all(axis=0)):
        before, after = reopenings(known[:, column])
        short = is_closure(prices, before, after)
        if prices.dates is not None and short.any() and prices.assets[column] not in prices.signals:
            across = prices.returns[after[short], column] / prices.returns[before[short], column]
            days = prices.dates[after[short]].astype(str).tolist()
            closures[prices.assets[column]] = dict(zip(days, (across - 1).tolist(), strict=True))
    return closures


def carried(panel: Panel) -> Panel:
    """Each closed day returns nothing, and the day that ends a closure has the whole move."""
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
    return replace(panel, returns=returns, closures={})
