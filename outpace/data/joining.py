"""Joining panels by date: the columns of each beside those of the others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outpace.data.aligning import aligned, common_dates, common_rate
from outpace.data.closures import with_last_weekend_carried
from outpace.data.dates import is_daily, same_frequency
from outpace.data.findings import with_gaps_noted
from outpace.data.panel import Panel, require_size
from outpace.errors import InvalidDataError, name_some


def join(panels: Sequence[Panel]) -> Panel:
    """Every column on every date that any panel has. No asset's total return changes."""
    if len(panels) == 1:
        return panels[0]
    _require_joinable(panels)
    dates, positions = common_dates(panels, panels[0].periods_per_year)
    assets = tuple(name for panel in panels for name in panel.assets)
    require_size(len(dates), len(assets))
    returns = np.full((len(dates), len(assets)), np.nan)
    opening_signals: dict[str, float] = {}
    remarks, column = [], 0
    for panel, rows in zip(panels, positions, strict=True):
        start, placed = aligned(panel, dates, rows)
        block = returns[:, column : (column := column + len(panel.assets))]
        block[start : start + len(placed)] = placed.returns
        if start == 0:
            opening_signals |= panel.opening_signals
        # In daily data, the row before may be older than the value, which was not yet known then.
        elif not is_daily(panel.periods_per_year) or (panel.opened or "") <= str(dates[start - 1]):
            for name in set(panel.signals) & set(panel.opening_signals):
                block[start - 1, panel.assets.index(name)] = panel.opening_signals[name]
        for remark in placed.remarks:
            # A warning about a whole source is none for a job on the others.
            about = panel.assets if remark.asset is None and remark.warns else [remark.asset]
            remarks += [replace(remark, asset=name) for name in about]
    openings = [each.opened for each in panels if each.opened and each.opened < str(dates[0])]
    rate, is_measured = common_rate(panels, dates, positions)
    joined = Panel(
        returns,
        assets,
        dates,
        rate,
        tuple(remarks),
        signals=tuple(name for panel in panels for name in panel.signals),
        benchmarks=tuple(name for panel in panels for name in panel.benchmarks),
        opened=max(openings, default=None),
        opening_signals=opening_signals,
        rate_is_measured=is_measured,
    )
    return with_gaps_noted(with_last_weekend_carried(joined))


def _require_joinable(panels: Sequence[Panel]) -> None:
    if undated := [panel.assets[0] for panel in panels if panel.dates is None]:
        raise InvalidDataError(f"Joining needs dates, and {name_some(undated)} has none.")
    counts = Counter(name for panel in panels for name in panel.assets)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InvalidDataError(
            f"More than one of the tables to join has a column {name_some(repeated)}. Read each "
            "with its own name in asset, or choose among them with columns or table. To add later "
            "rows to earlier ones, read them apart, then derive one data set with combine=append."
        )
    rates = {panel.periods_per_year: panel.assets[0] for panel in panels}
    if not all(same_frequency(rate, min(rates)) for rate in rates):
        listed = name_some(f"{name} has {rate:g}" for rate, name in rates.items())
        lowest = max((each for each in (1, 2, 4, 12, 52) if each <= 1.1 * min(rates)), default=1)
        raise InvalidDataError(
            f"The periods in a year differ: {listed}. Read them apart, then derive one data set "
            f"with periods_per_year={lowest}.",
            "/periods_per_year",
        )
