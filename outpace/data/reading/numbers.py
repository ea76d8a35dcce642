"""Numbers as people write them, and the marks that stand for none."""

import string
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outpace.data.reading.grid import Cells, Floats, Grid, Indices, Mask, mask, matches, trimmed
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions

# Words, dashes, spreadsheet errors, and the letter codes of CRSP, SAS and Stata.
_MISSING = (
    r"^(?:(?i:n[./]?[ad]\.?|nan|nat|null|none|nil|missing|<na>|\\n|k\.a\.)|[-.\x{2013}\x{2014}?:]*"
    r"|#[A-Z][^\d]*|#DIV/0!|[A-EPST]|\.[A-Za-z])$"
)
_SYMBOLS = "$€£¥￥₹₩₽₺₪"
_CODES = "USD|EUR|GBP|GBX|CHF|JPY|CNY|CAD|AUD|NZD|HKD|SGD|INR|SEK|NOK|DKK|PLN|BRL|MXN|ZAR|KRW|kr"
_CURRENCY = rf"(?:[A-Z]{{0,2}}[{_SYMBOLS}]|{_CODES})"
_SPACES = " \xa0\u202f\u2009"
_GROUPERS = _SPACES + "'\u2019"
_MINUS = "-\u2212\u2013"
_DECORATION = _SYMBOLS + _SPACES + _MINUS + string.ascii_uppercase + "kr+()%"


def _pattern(point: str, group: str) -> str:
    gap, sign = f"[{_SPACES}]*", f"[{_MINUS}+]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_GROUPERS}]\d{{2,3}})*[{group}{_GROUPERS}]\d{{3}})"
    digits = rf"(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?"
    before, after = f"(?:{_CURRENCY}{gap})?", f"(?:{gap}(?:{_CURRENCY}|%))?"
    return (
        rf"^(?:{sign}?{gap}{before}{digits}{after}|{before}{sign}{digits}{after}"
        rf"|{before}{digits}-{after}|{before}\({before}{digits}{after}\){after})$"
    )


_NUMBER = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_ENDS_A_NUMBER = np.isin(np.arange(256), [*b"0123456789f"])  # The last is for inf.
_WITH_POINTS = bytes.maketrans(b",.", b"._")  # A point then makes the cell anything but plain.


class Kind(IntEnum):
    """What a cell holds. MISSING is a mark for a gap, and NUMBER is any that is not an INTEGER."""

    EMPTY = 0
    MISSING = 1
    INTEGER = 2
    NUMBER = 3
    TEXT = 4


class Numbers(NamedTuple):
    """Arrays by row and column. A value is NaN for a gap or a cell that is `unread`."""

    values: Floats
    unread: Mask
    percent: Mask  # Has a percent sign, and is not divided yet.
    currencies: list[set[str]]  # For each column.


def kinds_of(cells: Cells) -> NDArray[np.int8]:
    """What each of these trimmed cells is, under either decimal mark."""
    kinds = np.full(len(cells), Kind.TEXT, np.int8)
    kinds[matches(cells, "|".join(_NUMBER.values()))] = Kind.NUMBER
    kinds[matches(cells, r"^\d+$")] = Kind.INTEGER
    kinds[matches(cells, _MISSING)] = Kind.MISSING
    kinds[mask(pc.equal(cells, ""))] = Kind.EMPTY
    return kinds


def is_number(kinds: NDArray[np.int8]) -> Mask:
    """Which of these kinds are numbers, whole or not."""
    return np.asarray((kinds == Kind.INTEGER) | (kinds == Kind.NUMBER))


def read_numbers(grid: Grid, columns: Sequence[int], mark: str) -> Numbers:
    """The numbers in `columns`, whose decimal `mark` is "point" or "comma"."""
    shape, width = (len(grid), len(columns)), len(columns)
    currencies: list[set[str]] = [set() for _ in columns]
    found = Numbers(np.empty(shape), np.zeros(shape, bool), np.zeros(shape, bool), currencies)

    def read(rows: slice) -> None:
        cells = grid[rows].raw(columns)
        values, unread, percent = (each[rows].ravel() for each in found[:3])
        values[:], rest = _plain(cells, mark)
        if len(rest):
            encoded = cells.take(rest).dictionary_encode()
            texts, codes = trimmed(encoded.dictionary), encoded.indices.to_numpy()
            numbers = pc.if_else(valid := matches(texts, _NUMBER[mark]), texts, None)
            values[rest] = _decorated(numbers, mark)[codes]
            unread[rest] = (~valid & ~matches(texts, _MISSING))[codes]
            percent[rest] = matches(numbers, "%")[codes]
            signs = pc.extract_regex(numbers, f"(?P<sign>{_CURRENCY})").flatten()[0]
            for sign in pc.unique(signs.drop_null()).to_pylist():
                for at in np.unique(rest[mask(pc.equal(signs, sign))[codes]] % width):
                    currencies[at].add(sign)
        if grid.floats is not None:
            np.fmax(
                values,
                grid.floats[np.ix_(grid.rows[rows], np.asarray(columns, np.intp))].ravel(),
                out=values,
            )

    grid.in_parts(read, width)
    return found


def _plain(cells: Cells, mark: str) -> tuple[Floats, Indices]:
    """The values of the cells that are like -1.5, and the places of the rest that are not empty."""
    if b" " in cells.buffers()[2].to_pybytes():
        cells = pc.ascii_trim(cells, " ")
    _, offsets, text = cells.buffers()
    if mark == "comma":
        text = pa.py_buffer(text.to_pybytes().translate(_WITH_POINTS))
    ends = np.frombuffer(offsets, np.int32, len(cells) + 1)
    filled = ends[1:] > ends[:-1]
    last = np.frombuffer(text or b" ", np.uint8).take(ends[1:] - 1)
    plain = filled & _ENDS_A_NUMBER.take(last)
    buffers = [pa.py_buffer(np.packbits(plain, bitorder="little")), offsets, text]
    try:
        values = _as_floats(pa.Array.from_buffers(pa.string(), len(cells), buffers))
    except pa.ArrowInvalid:
        return np.full(len(cells), np.nan), np.flatnonzero(filled)
    return values, np.flatnonzero(filled & ~plain)


def _decorated(numbers: Cells, mark: str) -> Floats:
    """Valid numbers, with any thousands separators, brackets, and signs before or after."""
    group = "," if mark == "point" else "."
    digits = pc.replace_substring_regex(
        pc.utf8_trim(numbers, _DECORATION), f"[{group}{_GROUPERS}]", ""
    )
    negative = matches(numbers, rf"^\D*[{_MINUS}(]|\d-\D*$")
    return np.where(negative, -1.0, 1.0) * _as_floats(pc.replace_substring(digits, ",", "."))


def _as_floats(cells: Cells) -> Floats:
    return np.asarray(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))


def decimal_mark(grid: Grid, figures: list[int], columns: list[int], options: ReadOptions) -> str:
    """The one stated, or proven by a cell of `figures`, or else harmless in `columns` if wrong."""
    if options.decimal_mark:
        return options.decimal_mark
    for size in 2_000, 300_000:
        cells = trimmed(grid.sample(2 + size // len(figures)).raw(figures))
        point, comma = (matches(cells, pattern) for pattern in _NUMBER.values())
        if (point != comma).any():
            return "point" if point.sum() >= comma.sum() else "comma"
    points, commas, whole, hundreds, units = (
        matches(cells, pattern).reshape(-1, len(figures)).any(axis=0) & np.isin(figures, columns)
        for pattern in (r"\d\.\d", r"\d,\d", r"^\D*\d+\D*$", r"^\D*\d{3}\D*$", r"^\D*\d\.")
    )
    # No return is in the thousands, and the scale of a price cancels if all are marked alike.
    matters = whole & (options.values == "prices") | bool(options.signals)
    # A point is taken as a decimal mark, unless 998 stands beside 1.002.
    if (matters & (commas | hundreds & units)).any() or (points.any() and commas.any()):
        example = cells[int(matches(cells, r"\d[.,]\d").argmax())].as_py()
        raise InvalidDataError(
            f"{example!r} may have a decimal mark or a thousands separator, and no other cell "
            "settles it. Say decimal_mark=point or decimal_mark=comma.",
            "/decimal_mark",
        )
    return "comma" if commas.any() else "point"
