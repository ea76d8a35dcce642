"""Joining panels by date."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from outpace.data import closures
from outpace.data.dates import Dates, frequency_name, infer_frequency, period_numbers
from outpace.data.findings import with_gaps_noted
from outpace.data.panel import Panel, require_size
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError, name_some

_MATCHED = (
    "Rows with different dates in the same week, month, quarter or year were matched. Check that "
    "they cover the same period"
)


def join(panels: Sequence[Panel]) -> Panel:
    """Every column on every date that any of them has. What one of them lacks is a gap."""
    if len(panels) == 1:
        return panels[0]
    calendars = _calendars(panels)
    dates, positions = _common_calendar(calendars, panels[0].periods_per_year)
    assets = tuple(name for panel in panels for name in panel.assets)
    require_size(len(dates), len(assets))
    joined = Panel(
        np.full((len(dates), len(assets)), np.nan),
        assets,
        dates,
        panels[0].periods_per_year,
        signals=tuple(name for panel in panels for name in panel.signals),
        benchmarks=tuple(name for panel in panels for name in panel.benchmarks),
        opened=max(
            (each.opened for each in panels if each.opened and each.opened < str(dates[0])),
            default=None,
        ),
    )
    column = 0
    for panel, rows in zip(panels, positions, strict=True):
        _place(panel, rows, joined, column)
        column += len(panel.assets)
    remarks = [
        remark
        for panel, own, rows in zip(panels, calendars, positions, strict=True)
        for remark in _remarks(panel, own, dates[rows])
    ]
    return with_gaps_noted(joined.remarking(*remarks))


def redated(
    remarks: Sequence[Remark], old: Sequence[object], new: Sequence[object]
) -> list[Remark]:
    """Moves remarks on the rows labelled `old` to those labelled `new`; those on other rows go."""
    moved = dict(zip(old, new, strict=True)) | {None: None}
    return [replace(remark, at=moved[remark.at]) for remark in remarks if remark.at in moved]


def _calendars(panels: Sequence[Panel]) -> list[Dates]:
    if undated := [panel.assets[0] for panel in panels if panel.dates is None]:
        raise InvalidDataError(f"Joining needs dates, and {name_some(undated)} has none.")
    counts = Counter(name for panel in panels for name in panel.assets)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InvalidDataError(
            f"More than one of the tables to join has a column {name_some(repeated)}. Read each "
            "with its own name in asset, or choose among them with columns or table."
        )
    frequencies = {panel.periods_per_year: panel.assets[0] for panel in panels}
    if len(frequencies) > 1:
        listed = name_some(f"{name} has {count:g}" for count, name in frequencies.items())
        raise InvalidDataError(
            f"The periods in a year differ: {listed}. Read them apart, then derive one data set "
            f"with periods_per_year={min(frequencies):g}.",
            "/periods_per_year",
        )
    return [panel.dates for panel in panels if panel.dates is not None]


def _common_calendar(
    calendars: list[Dates], periods_per_year: float
) -> tuple[Dates, list[NDArray[np.intp]]]:
    """The joined dates, and the rows of each calendar in them.

    One source dates a month by its first day and another by its last, so periods are matched.
    """
    dates = np.unique(np.concatenate(calendars))
    exact = [np.searchsorted(dates, own) for own in calendars]
    if frequency_name(periods_per_year) == "daily" or len(dates) == max(map(len, calendars)):
        return dates, exact
    periods = period_numbers(dates, periods_per_year)
    if periods is not None and all(np.diff(periods[rows]).all() for rows in exact):
        dates = dates[np.append(np.diff(periods) > 0, True)]
        return dates, [np.searchsorted(dates, own) for own in calendars]
    if infer_frequency(dates) != periods_per_year:
        raise InvalidDataError(
            "The dates of the tables do not line up. Read them apart, then derive one data set "
            "with a lower periods_per_year.",
            "/periods_per_year",
        )
    return dates, exact


def _place(panel: Panel, rows: NDArray[np.intp], joined: Panel, first_column: int) -> None:
    """A return that reaches back over rows of `joined` is not one period's, so it is a gap."""
    block = joined.returns[:, first_column : first_column + len(panel.assets)]
    block[rows] = panel.returns
    joined.closures.update({name: dict(days) for name, days in panel.closures.items()})
    before, after = closures.reopenings(np.isin(np.arange(len(joined)), rows))
    closed = closures.is_closure(joined, before, after)
    spanning = after if panel.opened else after[closed]
    for column, name in enumerate(panel.assets if len(spanning) else ()):
        if name not in panel.signals:
            for row in after[closed & ~np.isnan(block[after, column])]:
                across = float(block[row, column])
                joined.closures.setdefault(name, {})[str(joined.label(row))] = across
            block[spanning, column] = np.nan


def _remarks(panel: Panel, own: Dates, given: Dates) -> Iterator[Remark]:
    for remark in redated(panel.remarks, own.astype(str).tolist(), given.astype(str).tolist()):
        if remark.asset is None and remark.warns:
            # It is about this source alone, and no warning for a job on the others.
            yield from (replace(remark, asset=name) for name in panel.assets)
        else:
            yield remark
    if len(moved := np.flatnonzero(own != given)):
        place = f"{own[moved[0]]} of {panel.assets[0]} with {given[moved[0]]}"
        # A holiday moves a date or two. A source that differs throughout follows another custom.
        warns = len(moved) > len(own) / 2
        yield from (Remark(_MATCHED, warns, place, name) for name in panel.assets)
