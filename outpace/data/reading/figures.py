"""Reads the chosen columns of a table into one array, by period and asset."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outpace.data.dates import Dates
from outpace.data.panel import require_size
from outpace.data.reading.grid import Column, Table, is_text, trimmed
from outpace.data.reading.identities import Owners
from outpace.data.reading.numbers import Numbers, is_number, kinds_of, likely_mark, read_numbers
from outpace.data.reading.timeline import Timeline
from outpace.data.reading.words import other_unit
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError, name_some
from outpace.specs.data import ReadOptions

# Numbers that stand for a gap. CRSP's are possible percentages, so they count only in decimals.
_CODES = [-99.99, -999, -999.99, -9999]
_DECIMAL_CODES = [*_CODES, -44, -55, -66, -77, -88, -99]
_TILE = 256

Flags = np.bool_ | NDArray[np.bool_]


@dataclass(frozen=True)
class Series:
    """A column to read. `in_percent` is what its heading says."""

    asset: str
    heading: str
    cells: Column
    in_percent: bool = False
    remarks: tuple[Remark, ...] = ()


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
        _check(table, each, numbers, mark, options)
        if numbers.percent is not None:
            signed.update(owners.names if owners else [each.asset])
        return _as_decimals(numbers, is_signal, options)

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
        _check(table, each, Numbers(each.cells), "point", options)
    for start in range(0, len(table.floats), _TILE):
        rows = table.floats[start : start + _TILE]
        if (decimals := _as_decimals(Numbers(rows), signals, options)) is not rows:
            rows[:] = decimals
    return table.floats


def _check(table: Table, series: Series, numbers: Numbers, mark: str, options: ReadOptions) -> None:
    def cell(where: NDArray[np.bool_]) -> str:
        row = int(where.argmax())
        return f"Row {table.rows[row]} of {series.heading} holds {series.cells[row].as_py()[:40]!r}"

    if numbers.unread is not None:
        if is_number(kinds_of(trimmed(series.cells.filter(numbers.unread)[:1])))[0]:
            raise InvalidDataError(
                f"{cell(numbers.unread)}, but the decimal mark is a {mark}. Write all numbers in "
                "one way, or correct decimal_mark.",
                "/decimal_mark",
            )
        raise InvalidDataError(
            f"{cell(numbers.unread)}, which is no number. Correct it, leave it empty for a gap, or "
            "choose other columns with columns."
        )
    if series.asset in options.signals:
        return
    if len(numbers.currencies) > 1:
        raise InvalidDataError(
            f"{series.heading} mixes currencies: {name_some(numbers.currencies)}. Convert to one."
        )
    if numbers.currencies and options.values == "returns":
        raise InvalidDataError(
            f"{series.heading} is in {numbers.currencies[0]}, so it holds no returns. Say "
            "values=prices.",
            "/values",
        )
    if numbers.percent is not None and options.values == "prices":
        raise InvalidDataError(
            f"{cell(numbers.percent)}, which is no price. Say values=returns, or leave it out of "
            "columns.",
            "/values",
        )
    if (
        options.values == "returns"
        and options.unit != "decimal"
        and (unit := other_unit(series.heading))
    ):
        raise InvalidDataError(
            f"The heading of {series.heading} speaks of {unit}. Convert them to simple returns, or "
            "say unit=decimal if that is what they are.",
            "/unit",
        )
    if options.values == "prices" or options.unit:
        return
    if numbers.percent is None and series.in_percent:
        raise InvalidDataError(
            f"A heading over {series.heading} speaks of percent. Say unit=percent if 1.5 means "
            "1.5%, or unit=decimal if 0.015 does.",
            "/unit",
        )
    if numbers.percent is None:
        return
    if (
        bare := ~numbers.percent & (abs(numbers.values) > 0) & ~np.isin(numbers.values, _CODES)
    ).any():
        raise InvalidDataError(
            f"{cell(bare)}, while other rows have a percent sign. Say unit=percent or "
            "unit=decimal for those without.",
            "/unit",
        )


def _as_decimals(numbers: Numbers, is_signal: Flags, options: ReadOptions) -> NDArray[np.float64]:
    values = numbers.values
    percent = options.unit == "percent" and options.values == "returns"
    if np.fmin.reduce(values, axis=None) <= max(_DECIMAL_CODES):
        sure = not percent and numbers.percent is None and options.values == "returns"
        coded = np.isin(values, _CODES) | (np.isin(values, _DECIMAL_CODES) & sure & ~is_signal)
        values = np.where(coded, np.nan, values)
    if not percent and numbers.percent is None:
        return values
    scaled = (percent & ~is_signal) | (False if numbers.percent is None else numbers.percent)
    # Rounded, so that 2.89% is the very number that 0.0289 is.
    with np.errstate(over="ignore", invalid="ignore"):
        exact = np.round(values / 100, 14)
        return np.where(scaled, np.where(abs(values) < 1e3, exact, values / 100), values)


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
