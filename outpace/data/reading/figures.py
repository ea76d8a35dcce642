"""Reads the chosen columns of a table into one array, by period and asset."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outpace.data.dates import Dates
from outpace.data.panel import require_size
from outpace.data.reading.grid import Table, is_text
from outpace.data.reading.identities import Owners
from outpace.data.reading.numbers import Numbers, likely_mark, read_numbers
from outpace.data.reading.series import Flags, Series, as_decimals, check_series
from outpace.data.reading.timeline import Timeline
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions

_TILE = 256


@dataclass(frozen=True)
class Figures:
    """Prices or decimal returns, (periods, assets), oldest first and not yet checked.

    Attributes:
        with_sign: The assets whose percent signs leave no doubt of their unit.
    """

    values: NDArray[np.float64]
    assets: list[str]
    dates: Dates | None
    remarks: tuple[Remark, ...]
    with_sign: frozenset[str]


def read_figures(
    table: Table,
    timeline: Timeline,
    series: Sequence[Series],
    options: ReadOptions,
    mark: str | None,
    remarks: Sequence[Remark] = (),
    owners: Owners | None = None,
) -> Figures:
    """With `owners`, the one series is that of a long table."""
    require_size(timeline.count, len(owners.names if owners else series))
    mark = mark or likely_mark([each.cells for each in series], options)
    signed = set()

    def read(each: Series, is_signal: Flags) -> NDArray[np.float64]:
        numbers = read_numbers(each.cells, mark)
        check_series(table, each, numbers, mark, options)
        if numbers.percent is not None:
            signed.update(owners.names if owners else [each.asset])
        return as_decimals(numbers, is_signal, options)

    assets = owners.names if owners else [each.asset for each in series]
    signals = np.isin(assets, options.signals)
    if owners:
        assets, values = _pivoted(table, timeline, owners, read(series[0], signals[owners.codes]))
    else:
        _require_distinct(table, timeline, timeline.periods, timeline.count)
        if (whole := _in_place(table, series, signals, options)) is not None:
            values = whole
        else:
            values = np.empty((timeline.count, len(series)))
            # Writing one column at a time would miss the cache at every cell.
            for start in range(0, len(series), _TILE):
                part = slice(start, start + _TILE)
                values[:, part] = np.array([*map(read, series[part], signals[part])]).T
        if (np.diff(timeline.periods) < 0).any():
            values = values[np.argsort(timeline.periods)]
    found = (*remarks, *timeline.remarks, *(remark for each in series for remark in each.remarks))
    return Figures(values, assets, timeline.dates, found, frozenset(signed))


def _in_place(
    table: Table, series: Sequence[Series], signals: Flags, options: ReadOptions
) -> NDArray[np.float64] | None:
    """The table's own array, if that holds just these columns."""
    floats = [id(column) for column in table.columns if not is_text(column)]
    if table.floats is None or floats != [id(each.cells) for each in series]:
        return None
    if table.floats.shape[1] != len(series):
        return None
    for each in series:
        check_series(table, each, Numbers(each.cells), "point", options)
    for start in range(0, len(table.floats), _TILE):
        rows = table.floats[start : start + _TILE]
        if (decimals := as_decimals(Numbers(rows), signals, options)) is not rows:
            rows[:] = decimals
    return table.floats


def _pivoted(
    table: Table, timeline: Timeline, owners: Owners, cells: NDArray[np.float64]
) -> tuple[list[str], NDArray[np.float64]]:
    named = np.array([*map(bool, owners.names)])
    if (orphans := ~named[owners.codes] & ~np.isnan(cells)).any():
        raise InvalidDataError(
            f"Row {table.rows[orphans.argmax()]} has no {owners.column}. Fill it in, or choose "
            "another asset_column.",
            "/asset_column",
        )
    places = timeline.periods * len(named) + owners.codes
    size = timeline.count * len(named)
    _require_distinct(table, timeline, np.where(named[owners.codes], places, size), size, owners)
    values = np.full((timeline.count, len(named)), np.nan)
    values.ravel()[places] = cells
    return [*filter(None, owners.names)], values if named.all() else values[:, named]


def _require_distinct(
    table: Table,
    timeline: Timeline,
    places: NDArray[np.intp],
    size: int,
    owners: Owners | None = None,
) -> None:
    """`places` from `size` on may repeat."""
    counts = np.bincount(places, minlength=size)[:size]
    if counts.max() > 1:
        first, second = np.flatnonzero(places == np.argmax(counts > 1))[:2]
        whose = f" for {owners.names[owners.codes[first]]}" if owners else ""
        raise InvalidDataError(
            f"More than one row is dated {timeline.label(first)}{whose}: rows {table.rows[first]} "
            f"and {table.rows[second]}. Give each asset one row a day at most; if a column says "
            "which asset a row is about, name it with asset_column."
        )
