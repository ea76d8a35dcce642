"""Looks for what would spoil a result: gaps, missing rows, splits and bad ticks."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from outpace.data.dates import is_daily, longest_step
from outpace.data.panel import Panel
from outpace.data.remarks import GAPS, UNFINISHED, Remark

_MISSING_ROWS = "Rows seem to be missing, and each row that is there counts as one period"
_SHORT_ROWS = "These rows cover only part of a period, and each counts as a whole one"
_JUMPS = "These jumps may be splits or bad ticks, and were kept as they are"

# In logarithms: a fall of 27% or a rise of 37%, a fall of 41%, and a rise of 82%.
_LARGE, _HALVED, _DOUBLED = 0.32, 0.53, 0.6
_FEWEST_DEVIATIONS = 5
_MOST_JUMPS_AN_ASSET = 200


def with_gaps_noted(panel: Panel) -> Panel:
    """Renews the note that lists the gaps. It is no warning, since a job never runs on one."""
    panel = replace(panel, remarks=tuple(r for r in panel.remarks if not r.text.startswith(GAPS)))
    gaps = [Remark(GAPS, False, place) for place in panel.gap_places()]
    return replace(panel, remarks=(*gaps, *panel.remarks))


def uneven_rows(panel: Panel) -> list[Remark]:
    """Each remark is about a row that follows missing ones, or that comes too soon."""
    if panel.dates is None:
        return []
    dates, rate = panel.dates, panel.periods_per_year
    steps, usual = np.diff(dates).astype(int), 365.25 / rate
    skips = steps > longest_step(rate)
    if is_daily(rate):
        skips |= np.busday_count(dates[:-1], dates[1:]) > 5  # A whole working week.
    short = (steps < 0.45 * usual) & (not is_daily(rate))
    remarks = []
    if len(steps) and rate < 60 and steps[-1] < min(0.8 * usual, usual - 4):
        short[-1] = False
        remarks.append(Remark(UNFINISHED, True, str(dates[-1]), at=str(dates[-1])))
    return remarks + [
        Remark(text, place=f"{dates[row]} to {dates[row + 1]}", at=str(dates[row + 1]))
        for text, rows in {_MISSING_ROWS: skips, _SHORT_ROWS: short}.items()
        for row in np.flatnonzero(rows)
    ]


def jumps(panel: Panel) -> list[Remark]:
    """A remark on each move that may be a split or a bad tick, the largest first."""
    lowest, highest = panel.extremes
    found = []
    for column in np.flatnonzero((highest > np.expm1(_LARGE)) | (lowest < np.expm1(-_LARGE))):
        name, returns = panel.assets[column], panel.returns[:, column]
        if name in panel.signals:
            continue
        for row in _suspects(returns, panel.periods_per_year)[:_MOST_JUMPS_AN_ASSET]:
            place = f"{name} at {panel.label(row)} ({100 * float(returns[row]):+.4g}%)"
            factor = max(1 + returns[row], 1 / (1 + returns[row] + 1e-9))
            found.append((-factor, Remark(_JUMPS, True, place, name, panel.label(row))))
    return [remark for _, remark in sorted(found, key=lambda pair: pair[0])]


def _suspects(returns: NDArray[np.float64], periods_per_year: float) -> NDArray[np.intp]:
    """Moves far outside the asset's usual ones that are huge, undone at once, or three for two."""
    moves = np.log1p(np.maximum(returns, -1 + 1e-9))
    sizes = np.abs(moves)
    ordinary = sizes[sizes > 0]
    # The median of a few moves may be the jump itself, so a stock's usual move stands in for it.
    usual = 1.48 * np.median(ordinary) if len(ordinary) >= 5 else 0.3 / periods_per_year**0.5
    undone = np.abs(moves + np.append(moves[1:], np.nan)) < 0.2 * sizes
    three_for_two = (np.abs(moves + np.log(1.5)) < min(2 * usual, 0.06)) & (periods_per_year > 12)
    telling = (moves < -_HALVED) | (moves > _DOUBLED) | undone | three_for_two
    return np.flatnonzero(telling & (sizes > max(_LARGE, _FEWEST_DEVIATIONS * usual)))
