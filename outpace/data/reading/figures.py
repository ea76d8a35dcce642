"""Reads columns as prices or simple decimal returns, and puts their rows in order."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from outpace.data.dates import Dates
from outpace.data.panel import require_size
from outpace.data.reading.columns import Part
from outpace.data.reading.grid import Floats, Mask
from outpace.data.reading.numbers import Numbers, decimal_mark, is_number, kinds_of, read_numbers
from outpace.data.reading.tickers import Tickers
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError, name_some

# Numbers that stand for a gap. CRSP's are possible percentages, so they count only in decimals.
_CODES = [-99.99, -999, -999.99, -9999]
_CRSP_CODES = [-44, -55, -66, -77, -88, -99]


@dataclass(frozen=True)
class Figures:
    """Prices or simple decimal returns, (periods, assets), oldest first and not yet checked.

    Attributes:
        with_sign: The assets whose percent signs leave no doubt of their unit.
    """

    values: Floats
    assets: list[str]
    dates: Dates | None
    remarks: tuple[Remark, ...]
    with_sign: frozenset[str]


def read_figures(part: Part, assets: dict[int, str], tickers: Tickers | None = None) -> Figures:
    """`assets` names the columns to read, by position. With `tickers`, one has every asset."""
    timeline, periods = part.timeline, part.timeline.periods
    names = tickers.names if tickers else [*assets.values()]
    owners = tickers.codes[:, None] if tickers else np.arange(len(names))[None]
    require_size(timeline.count, len(names))
    values, signed = read_values(part, [*assets], np.isin(names, part.options.signals)[owners])
    unnamed = names.index("") if tickers and "" in names else None
    if unnamed is not None and (orphans := (owners == unnamed) & ~np.isnan(values)).any():
        cause = f"Row {part.grid.rows[orphans.argmax()] + 1} names no asset."
        raise InvalidDataError(f"{cause} Fill it in, or change asset_column.", "/asset_column")
    notes = part.remarks + timeline.remarks + _repeats(part, values, tickers)
    if tickers or (np.diff(periods) != 1).any():
        cells, values = values, np.full((timeline.count, len(names)), np.nan)
        values[(periods[:, None], owners) if tickers else periods] = cells
    with_sign = frozenset(compress(names, np.broadcast_to(signed, len(names))))
    if unnamed is not None:
        values, names = np.delete(values, unnamed, axis=1), [*filter(None, names)]
    return Figures(values, names, timeline.dates, notes, with_sign)


def _repeats(part: Part, values: Floats, tickers: Tickers | None) -> tuple[Remark, ...]:
    """Notes the rows with the date, asset and figures of another; refuses those that differ."""
    periods, dates = part.timeline.periods, part.timeline.dates
    places = periods * len(tickers.names) + tickers.codes if tickers else periods
    seen, numbers = np.zeros(places.max() + 1, bool), part.grid.rows
    seen[places] = True
    if np.count_nonzero(seen) == len(places):
        return ()
    _, first, group = np.unique(places, return_index=True, return_inverse=True)
    rows = np.flatnonzero(first[group] != np.arange(len(places)))
    same = np.isclose(values[rows], values[first[group[rows]]], 0, 0, equal_nan=True).all(axis=1)
    if not same.all():
        row = rows[same.argmin()]
        date = f"period {periods[row] + 1}" if dates is None else dates[periods[row]]
        whose = f" for {tickers.names[tickers.codes[row]]}" if tickers else ""
        raise InvalidDataError(
            f"More than one row is dated {date}{whose}: rows {numbers[first[group[row]]] + 1} and "
            f"{numbers[row] + 1}. Give each asset one row a day at most; if a column says which "
            "asset a row is about, name it with asset_column. For simulated paths, give "
            "path_column."
        )
    listed = name_some([f"row {number + 1}" for number in numbers[rows]])
    return (Remark("These rows repeat an earlier one, and were left out", False, listed),)


def read_values(part: Part, columns: list[int], is_signal: Mask) -> tuple[Floats, Mask]:
    """The values, and which columns have percent signs. `is_signal` broadcasts to the values."""
    options = part.options
    mark = decimal_mark(part.grid, part.figures, columns, options)
    numbers = read_numbers(part.grid, columns, mark)
    signed, unread = (np.asarray(each.any(axis=0)) for each in (numbers.percent, numbers.unread))
    units = [part.headings[at].units for at in columns]
    suspect = np.array([*map(any, zip(signed, numbers.currencies, units, strict=True))], np.bool_)
    for at in np.flatnonzero(unread | (suspect & ~is_signal.all(axis=0))).tolist():
        if fault := _fault(part, columns[at], numbers, at):
            raise InvalidDataError(*fault)
    is_return = np.broadcast_to(~is_signal & (options.values == "returns"), numbers.values.shape)
    in_percent = options.unit == "percent"

    def convert(rows: slice) -> None:
        values, returns = numbers.values[rows], is_return[rows]
        if np.fmin.reduce(values, axis=None, initial=0) <= max(_CRSP_CODES):
            decimal = returns & ~signed & (not in_percent)
            values[np.isin(values, _CODES) | (np.isin(values, _CRSP_CODES) & decimal)] = np.nan
        with np.errstate(over="ignore", invalid="ignore"):
            if in_percent or signed.any():
                # Rounded, so that 2.89% is the very number that 0.0289 is.
                exact = np.where(abs(values) < 1e3, np.round(values / 100, 14), values / 100)
                np.copyto(values, exact, where=numbers.percent[rows] | (returns & in_percent))
            if options.return_type == "log":
                np.expm1(values, out=values, where=returns & np.isfinite(values))

    part.grid.in_parts(convert, len(columns))
    return numbers.values, signed


def _fault(part: Part, column: int, numbers: Numbers, at: int) -> tuple[str, str | None] | None:
    """Why a column, which is `at` in `numbers`, cannot be what the options say; and the option."""
    name, units = part.headings[column].name, part.headings[column].units
    values, percent = numbers.values[:, at], numbers.percent[:, at]
    signed, options = percent.any(), part.options

    def cell(among: Mask) -> str:
        row = part.grid[[among.argmax()]]
        return f"Row {row.rows[0] + 1} of {name} holds {row.texts([column])[0][0][:40]!r}"

    if (wrong := numbers.unread[:, at]).any():
        first = cell(wrong)
        if is_number(kinds_of(part.grid[[wrong.argmax()]].cells([column])))[0]:
            cause = "decimal_mark says" if options.decimal_mark else "other cells have"
            return f"{first}, but {cause} another decimal mark. Use only one.", "/decimal_mark"
        fix = "Correct it, leave it empty for a gap, or choose other columns with columns."
        return f"{first}, which is no number. {fix}", None
    if len(currencies := sorted(numbers.currencies[at])) > 1:
        return f"{name} mixes currencies: {name_some(currencies)}. Convert to one.", None
    if options.values == "prices":
        fix = "Say values=returns, or leave it out of columns."
        return (f"{cell(percent)}, which is no price. {fix}", "/values") if signed else None
    if currencies:
        return f"{name} is in {currencies[0]}, as no return is. Say values=prices.", "/values"
    if "log" in units and not options.return_type:
        cause = f"The file's name or a heading over {name} speaks of logarithmic returns."
        return f"{cause} Read it with return_type=log, or return_type=simple.", "/return_type"
    if "bps" in units and options.unit != "decimal":
        fix = "Convert them to decimals, or say unit=decimal if that is what they are."
        return f"The heading of {name} speaks of basis points. {fix}", "/unit"
    fix = "Say unit=percent if 1.5 means 1.5%, or unit=decimal if 0.015 does."
    if "percent" in units and not (signed or options.unit):
        return f"A heading over {name} speaks of percent. {fix}", "/unit"
    bare = ~percent & (abs(values) > 0) & ~np.isin(values, _CODES)
    if signed and not options.unit and bare.any():
        return f"{cell(bare)}, while other rows have a percent sign. {fix}", "/unit"
    return None
