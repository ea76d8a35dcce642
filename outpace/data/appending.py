"""Appending panels: later rows after earlier ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outpace.data.aligning import aligned, common_dates, common_rate
from outpace.data.closures import Rows
from outpace.data.dates import (
    LONGEST_CLOSURE_DAYS,
    Dates,
    is_daily,
    longest_step,
    period_numbers,
    same_frequency,
)
from outpace.data.holidays import next_open_day
from outpace.data.panel import Panel, require_size
from outpace.data.remarks import UNFINISHED, Remark
from outpace.errors import InvalidDataError, name_some

# Files round their figures. Returns may differ by this much, and signals by this share.
_TOLERANCE = 1e-4
_LACKING = "These columns are not in all of the appended data sets"
_SKIPPED = (
    "Working days between the appended data sets have no row. Unless they were holidays, their "
    "returns are missing"
)


def append(panels: Sequence[Panel]) -> Panel:
    """The rows of all `panels`, by date, or in the order given if they have no dates.

    Where two have a figure for the same period and column, they must agree, and the earlier
    panel's is kept. Raises InvalidDataError if they do not, or if periods are missing between them.
    """
    longest = max(panels, key=len)
    _require_appendable(panels, longest)
    panels = [replace(each, periods_per_year=longest.periods_per_year) for each in panels]
    dates, rate = None, (longest.periods_per_year, longest.rate_is_measured)
    if longest.dates is None:
        starts = np.cumsum([0, *map(len, panels)]).tolist()
        pieces = [(at, _renumbered(each, at)) for at, each in zip(starts, panels, strict=False)]
    else:
        panels.sort(key=lambda each: (each.span.start, each.span.end))
        dates, positions = common_dates(panels, longest.periods_per_year)
        pieces = [aligned(each, dates, at) for each, at in zip(panels, positions, strict=True)]
        if longest.rate_is_measured:
            rate = common_rate(panels, dates, positions)
    assets = tuple(dict.fromkeys(name for each in panels for name in each.assets))
    periods = max(start + len(piece) for start, piece in pieces)
    require_size(periods, len(assets))
    benchmarks = {name for each in panels for name in each.benchmarks}
    signals = {name for each in panels for name in each.signals}
    whole = replace(
        panels[0],
        returns=np.full((periods, len(assets)), np.nan),
        assets=assets,
        dates=dates,
        first_row=1,
        periods_per_year=rate[0],
        rate_is_measured=rate[1],
        signals=tuple(name for name in assets if name in signals),
        benchmarks=tuple(name for name in assets if name in benchmarks),
    )
    return replace(whole, remarks=tuple(dict.fromkeys(_fill(whole, pieces))))


def _require_appendable(panels: Sequence[Panel], longest: Panel) -> None:
    signals = {name for each in panels for name in each.signals}
    for panel in panels:
        if (panel.dates is None) != (longest.dates is None):
            raise _refusal("Data sets with dates and without cannot be appended to each other.")
        if not _has_frequency(panel, longest.periods_per_year):
            raise _refusal(
                f"The rows from {panel.span.start} have {panel.periods_per_year:g} periods a year, "
                f"and the others {longest.periods_per_year:g}. Read them with the right "
                "periods_per_year, or first derive the lower frequency from the higher."
            )
        if set(panel.assets).isdisjoint(longest.assets):
            raise _refusal(
                f"The data sets have no column in common: one has {name_some(longest.assets)}, and "
                f"another {name_some(panel.assets)}. Name a file's one asset with asset, or set "
                "combine to join for other assets."
            )
        if mixed := sorted(signals.intersection(panel.return_columns)):
            raise _refusal(
                f"These are signals in one data set and returns in another: {name_some(mixed)}. "
                "Read both with the same signals."
            )


def _has_frequency(panel: Panel, periods_per_year: float) -> bool:
    """Two daily prices with a long weekend between them look like a week."""
    if len(panel) == 1 and panel.opened and panel.dates is not None and is_daily(periods_per_year):
        days = (panel.dates[0] - np.datetime64(panel.opened)).astype(int)
        return bool(days <= LONGEST_CLOSURE_DAYS)
    return same_frequency(panel.periods_per_year, periods_per_year)


def _refusal(detail: str) -> InvalidDataError:
    return InvalidDataError(detail, "/datasets")


def _renumbered(panel: Panel, start: int) -> Panel:
    shift = start + 1 - panel.first_row
    remarks = (replace(each, at=each.at and each.at + shift) for each in panel.remarks)
    return replace(panel, remarks=tuple(remarks), first_row=start + 1)


def _fill(whole: Panel, pieces: Sequence[tuple[int, Panel]]) -> list[Remark]:
    """Writes each piece into `whole` from its row on, and returns the remarks on them all."""
    position = {name: column for column, name in enumerate(whole.assets)}
    remarks: list[Remark] = []
    filled = 0
    for start, piece in pieces:
        columns = np.array([position[name] for name in piece.assets])
        if whole.dates is not None and filled and start >= filled:
            remarks += _across_the_seam(whole.dates[:filled], whole.dates[start], piece)
        last = whole.label(filled - 1)
        running = {each for each in remarks if (each.text, each.at) == (UNFINISHED, last)}
        if running and start >= filled:
            raise _refusal(
                f"The period of {last} was unfinished in the earlier data set. Let the later one "
                "include that period's return."
            )
        if running and filled <= start + len(piece):  # It is superseded, and need not agree.
            remarks = [each for each in remarks if each not in running]
            whole.returns[filled - 1, columns] = np.nan
        shared = min(max(filled - start, 0), len(piece))
        rows = whole.returns[start : start + len(piece)]
        rows[:shared, columns] = _merged(rows[:shared, columns], piece.rows(0, shared))
        rows[shared:, columns] = piece.returns[shared:]
        lacking = sorted(set(position) - set(piece.assets))
        remarks += [*piece.remarks, *(Remark(_LACKING, False, name, name) for name in lacking)]
        filled = max(filled, start + len(piece))
    return remarks


def _merged(earlier: np.ndarray, later: Panel) -> np.ndarray:
    """The figures for the rows that both have. Each fills the other's gaps."""
    scale = np.where(np.isin(later.assets, later.signals), np.abs(earlier), 1)
    differs: Rows = np.argwhere(np.abs(earlier - later.returns) > 1.001 * _TOLERANCE * scale)
    if len(differs):
        row, column = differs[0]
        others = f" So do {len(differs) - 1:,} other figures." if len(differs) > 1 else ""
        raise _refusal(
            f"Rows in both data sets must agree, and {later.assets[column]} at {later.label(row)} "
            f"differs: it is {earlier[row, column]:.6g} in the earlier and "
            f"{later.returns[row, column]:.6g} in the later.{others} If the history was revised, "
            "upload it whole."
        )
    return np.where(np.isnan(earlier), later.returns, earlier)


def _across_the_seam(earlier: Dates, first: np.datetime64, later: Panel) -> list[Remark]:
    """Refuses a hole between the `earlier` dates and the `first` of the later panel."""
    last, rate = earlier[-1], later.periods_per_year
    is_hole = (first - last).astype(int) > longest_step(rate)
    if later.opened:
        ends = np.array([last, later.opened], last.dtype)
        periods = None if is_daily(rate) else period_numbers(ends, rate)
        is_hole = np.diff(ends.astype(int) if periods is None else periods)[0] != 0
    if is_hole:
        start = f"has its first price at {later.opened}" if later.opened else f"begins at {first}"
        lacking = f"the price of {last}" if later.opened else "the rows between"
        raise _refusal(
            f"Returns are missing between the data sets: one ends at {last}, and the next {start}. "
            f"Let the later one include {lacking}."
        )
    if is_daily(rate) and not later.opened and next_open_day(earlier) < first:
        return [Remark(_SKIPPED, place=f"{last} to {first}", at=str(first))]
    return []
