"""Each asset's yearly return and volatility, over the periods that it has."""

from typing import TYPE_CHECKING

import numpy as np

from outpace.specs.data import AssetStatistics

if TYPE_CHECKING:
    from outpace.data.panel import Panel


def statistics(panel: "Panel") -> dict[str, AssetStatistics]:
    present = ~np.isnan(panel.returns)
    count, growth, total, squares = np.zeros((4, len(panel.assets)))
    firsts, lasts = np.zeros_like(count, int), np.full_like(count, len(panel) - 1, int)
    late, early = ~present[0], ~present[-1]
    firsts[late] = present[:, late].argmax(axis=0)
    lasts[early] -= present[::-1, early].argmax(axis=0)
    # In blocks that stay in the cache, and need no second copy of the whole.
    block = 2**16 // len(panel.assets) + 1
    with np.errstate(all="ignore"):
        for start in range(0, len(panel), block):
            rows, known = panel.returns[start : start + block], present[start : start + block]
            whole = known.all()
            rows = rows if whole else np.where(known, rows, 0)
            count += len(rows) if whole else known.sum(axis=0)
            growth += np.log1p(rows).sum(axis=0)
            total += rows.sum(axis=0)
            squares += np.einsum("ij,ij->j", rows, rows)
        annual = np.expm1(growth / count * panel.periods_per_year)
        variance = np.maximum(squares - total**2 / count, 0) / np.maximum(count - 1, 0)
        volatility = np.sqrt(variance * panel.periods_per_year)
    return {
        name: AssetStatistics(
            annual_return=annual[at] if np.isfinite(annual[at]) else None,
            volatility=volatility[at] if np.isfinite(volatility[at]) else None,
            periods=int(count[at]),
            start=panel.label(firsts[at]) if count[at] else None,
            end=panel.label(lasts[at]) if count[at] else None,
        )
        for at, name in enumerate(panel.assets)
        if name not in panel.signals
    }
