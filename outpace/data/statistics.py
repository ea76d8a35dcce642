"""Each column's yearly return and volatility, over the periods that it has."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from outpace.specs.data import AssetStatistics

Rows = NDArray[np.intp]


def statistics(
    returns: NDArray[np.float64],
    label: Callable[[int], str | int],
    periods_per_year: Callable[[Rows, Rows], NDArray[np.float64]],
) -> list[AssetStatistics]:
    """One for each column of `returns`, (periods, columns), in which NaN marks a gap.

    Args:
        label: Names a row.
        periods_per_year: Gives the rate from each column's first row to its last.
    """
    present = ~np.isnan(returns)
    periods, columns = returns.shape
    count, growth, total, squares = np.zeros((4, columns))
    firsts, lasts = np.zeros(columns, int), np.full(columns, periods - 1)
    late, early = ~present[0], ~present[-1]
    firsts[late] = present[:, late].argmax(axis=0)
    lasts[early] -= present[::-1, early].argmax(axis=0)
    rates = periods_per_year(firsts, lasts)
    # In blocks that stay in the cache, and need no second copy of the whole.
    block = 2**16 // columns + 1
    with np.errstate(all="ignore"):
        for start in range(0, periods, block):
            rows, known = returns[start : start + block], present[start : start + block]
            whole = known.all()
            rows = rows if whole else np.where(known, rows, 0)
            count += len(rows) if whole else known.sum(axis=0)
            growth += np.log1p(rows).sum(axis=0)
            total += rows.sum(axis=0)
            squares += np.einsum("ij,ij->j", rows, rows)
        annual = np.expm1(growth / count * rates)
        variance = np.maximum(squares - total**2 / count, 0) / np.maximum(count - 1, 0)
        volatility = np.sqrt(variance * rates)
    return [
        AssetStatistics(
            annual_return=annual[at] if np.isfinite(annual[at]) else None,
            volatility=volatility[at] if np.isfinite(volatility[at]) else None,
            periods=int(count[at]),
            start=label(firsts[at]) if count[at] else None,
            end=label(lasts[at]) if count[at] else None,
        )
        for at in range(columns)
    ]
