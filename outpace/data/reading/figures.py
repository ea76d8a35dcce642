"""Reads columns as prices or simple decimal returns, and puts their rows in order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outpace.data.dates import Dates
from outpace.data.panel import require_size
from outpace.data.reading.columns import Part
from outpace.data.reading.grid import Indices, Mask
from outpace.data.reading.numbers import (
    Numbers,
    is_number,
    kinds_of,
    likely_mark,
    proven_mark,
    read_numbers,
)
from outpace.data.reading.tickers import Tickers
from outpace.data.reading.timeline import Timeline
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError, name_some
from outpace.specs.data import ReadOptions

# Numbers that stand for a gap. CRSP's are possible percentages, so they count only in decimals.
_CODES = [-99.99, -999, -999.99, -9999]
_CRSP_CODES = [-44, -55, -66, -77, -88, -99]
_REPEATED = "These rows repeat an earlier one, and were left out"


@dataclass(frozen=True)
class Figures:
    """Prices or simple decimal returns, (periods, assets), oldest first and not yet checked.

    Attributes:
        with_sign: The assets whose percent signs leave no doubt of their unit.
    """

    values: NDArray[np.float64]
    assets: list[str]
    dates: Dates | None
    remarks: tuple[Remark, ...]
    with_sign: frozenset[str]


def wide_figures(
    part: Part, timeline: Timeline, assets: dict[int, str], options: ReadOptions
) -> Figures:
    """From a row for each date. `assets` names the columns to read, by their positions."""
    require_size(timeline.count, len(assets))
    names = [*assets.values()]
    values, signed = _read(part, [*assets], np.isin(names, options.signals), options)
    notes = _repeats(part, timeline, timeline.periods, values)
    if (np.diff(timeline.periods) != 1).any():
        values = values[np.unique(timeline.periods, return_index=True)[1]]
    with_sign = frozenset(name for name, each in zip(names, signed, strict=True) if each)
    return Figures(values, names, timeline.dates, timeline.remarks + notes, with_sign)


def long_figures(
    part: Part, timeline: Timeline, column: int, tickers: Tickers, options: ReadOptions
) -> Figures:
    """From a row for each date and asset, whose figure is in `column`."""
    names, codes = tickers.names, tickers.codes
    require_size(timeline.count, len(names))
    cells, signed = _read(part, [column], np.isin(names, options.signals)[codes, None], options)
    named = np.array([*map(bool, names)])
    if (orphans := ~named[codes] & ~np.isnan(cells[:, 0])).any():
        raise InvalidDataError(
            f"Row {part.grid.rows[orphans.argmax()] + 1} has no {tickers.heading}. Fill it in, or "
            "choose another asset_column.",
            "/asset_column",
        )
    places = timeline.periods * len(names) + codes
    notes = _repeats(part, timeline, places, cells, tickers)
    values = np.full((timeline.count, len(names)), np.nan)
    values.ravel()[places] = cells[:, 0]
    values, assets = values if named.all() else values[:, named], [*filter(None, names)]
    return Figures(
        values, assets, timeline.dates, timeline.remarks + notes, frozenset(assets * int(signed[0]))
    )


def _repeats(
    part: Part,
    timeline: Timeline,
    places: Indices,
    values: NDArray[np.float64],
    tickers: Tickers | None = None,
) -> tuple[Remark, ...]:
    """Notes the rows that have the place and the figures of another; refuses those that differ."""
    counts, numbers = np.bincount(places), part.grid.rows
    if counts.max() == 1:
        return ()
    rows = np.flatnonzero(counts[places] > 1)
    _, first, group = np.unique(places[rows], return_index=True, return_inverse=True)
    firsts = rows[first[group]]
    same = np.isclose(values[rows], values[firsts], 0, 0, equal_nan=True).all(axis=1)
    if not same.all():
        one, other = firsts[same.argmin()], rows[same.argmin()]
        period = timeline.periods[one]
        date = f"period {period + 1}" if timeline.dates is None else timeline.dates[period]
        whose = f" for {tickers.names[tickers.codes[one]]}" if tickers else ""
        raise InvalidDataError(
            f"More than one row is dated {date}{whose}: rows {numbers[one] + 1} and "
            f"{numbers[other] + 1}. Give each asset one row a day at most; if a column says which "
            "asset a row is about, name it with asset_column."
        )
    return tuple(
        Remark(_REPEATED, False, f"row {at + 1}") for at in numbers[rows[rows != firsts]][:1000]
    )


def _read(
    part: Part, columns: list[int], is_signal: Mask, options: ReadOptions
) -> tuple[NDArray[np.float64], Mask]:
    """The values, and which columns have percent signs. `is_signal` broadcasts to the values."""
    if not columns:
        return np.empty((len(part.grid), 0)), np.zeros(0, bool)
    mark = options.decimal_mark or proven_mark(part.grid, part.figures)
    mark = mark or likely_mark(part.grid, columns, options)
    numbers = read_numbers(part.grid, columns, mark)
    _require_numbers(part, columns, numbers.unread, mark, options)
    signed = numbers.percent.any(axis=0)
    for at in np.flatnonzero(~np.atleast_2d(is_signal).all(axis=0)):
        _require_stated_kind(part, columns, at, numbers, signed[at], options)
    is_return = ~is_signal & (options.values == "returns")

    def convert(rows: slice) -> None:
        values, percent = numbers.values[rows], numbers.percent[rows]
        returns = np.broadcast_to(is_return, numbers.values.shape)[rows]
        if np.fmin.reduce(values, axis=None) <= max(_CRSP_CODES):
            decimal = returns & ~signed & (options.unit != "percent")
            values[np.isin(values, _CODES) | (np.isin(values, _CRSP_CODES) & decimal)] = np.nan
        with np.errstate(over="ignore", invalid="ignore"):
            if options.unit == "percent" or signed.any():
                # Rounded, so that 2.89% is the very number that 0.0289 is.
                exact = np.where(abs(values) < 1e3, np.round(values / 100, 14), values / 100)
                np.copyto(values, exact, where=percent | (returns & (options.unit == "percent")))
            if options.return_type == "log":
                np.expm1(values, out=values, where=returns & np.isfinite(values))

    part.grid.in_parts(convert, len(columns))
    return numbers.values, signed


def _cell(part: Part, row: int, column: int) -> str:
    name, text = part.headings[column].name, part.grid[[row]].texts([column])[0][0]
    return f"Row {part.grid.rows[row] + 1} of {name} holds {text[:40]!r}"


def _require_numbers(
    part: Part, columns: Sequence[int], unread: Mask, mark: str, options: ReadOptions
) -> None:
    if not unread.any():
        return
    row, at = divmod(int(unread.argmax()), len(columns))
    cell = _cell(part, row, columns[at])
    if not is_number(kinds_of(part.grid[[row]].cells([columns[at]])))[0]:
        raise InvalidDataError(
            f"{cell}, which is no number. Correct it, leave it empty for a gap, or choose other "
            "columns with columns."
        )
    source = f"decimal_mark is {mark}" if options.decimal_mark else f"others have a decimal {mark}"
    raise InvalidDataError(f"{cell}, but {source}. Write all numbers in one way.", "/decimal_mark")


def _require_stated_kind(
    part: Part, columns: list[int], at: int, numbers: Numbers, signed: bool, options: ReadOptions
) -> None:
    """Refuses the column `columns[at]` if its signs or its heading contradict the options."""
    heading, currencies = part.headings[columns[at]], sorted(numbers.currencies[at])
    name, values, percent = heading.name, numbers.values[:, at], numbers.percent[:, at]
    if len(currencies) > 1:
        raise InvalidDataError(f"{name} mixes currencies: {name_some(currencies)}. Convert to one.")
    if options.values == "prices":
        if signed:
            raise InvalidDataError(
                f"{_cell(part, int(percent.argmax()), columns[at])}, which is no price. Say "
                "values=returns, or leave it out of columns.",
                "/values",
            )
    elif currencies:
        raise InvalidDataError(
            f"{name} is in {currencies[0]}, so it holds no returns. Say values=prices.", "/values"
        )
    elif "log" in heading.units and not options.return_type:
        raise InvalidDataError(
            f"The file's name or a heading over {name} speaks of logarithmic returns. Say "
            "return_type=log to have them converted, or return_type=simple if they are not.",
            "/return_type",
        )
    elif "bps" in heading.units and options.unit != "decimal":
        raise InvalidDataError(
            f"The heading of {name} speaks of basis points. Convert them to decimals, or say "
            "unit=decimal if that is what they are.",
            "/unit",
        )
    elif signed and not options.unit:
        if (bare := ~percent & (abs(values) > 0) & ~np.isin(values, _CODES)).any():
            raise InvalidDataError(
                f"{_cell(part, int(bare.argmax()), columns[at])}, while other rows have a percent "
                "sign. Say unit=percent or unit=decimal for those without.",
                "/unit",
            )
    elif "percent" in heading.units and not options.unit:
        raise InvalidDataError(
            f"A heading over {name} speaks of percent. Say unit=percent if 1.5 means 1.5%, or "
            "unit=decimal if 0.015 does.",
            "/unit",
        )
