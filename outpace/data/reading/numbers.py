"""Numbers as people write them, and the marks that stand for none."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outpace.data.reading.grid import Cells, Grid, Mask, mask, matches, trimmed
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
_UNSIGNED = string.digits + _GROUPERS + _MINUS + ".,+()%"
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
_SAMPLED_CELLS = 300_000
_BLANKS = pa.array(["", ".", "-", "B", "C", "NA", "N/A", "#N/A", "#N/A N/A", "null", "NULL"])
_WITH_POINTS = bytes.maketrans(b",.", b"._")  # A point then makes the cell anything but plain.


class Kind(IntEnum):
    """What a cell holds. MISSING is a mark for a gap, and NUMBER is any that is not an INTEGER."""

    EMPTY = 0
    MISSING = 1
    INTEGER = 2
    NUMBER = 3
    TEXT = 4


@dataclass(frozen=True)
class Numbers:
    """Values by row and column, with NaN where a cell is a gap or is `unread`.

    Attributes:
        percent: Which cells have a percent sign. They are not divided yet.
        currencies: The signs and codes that each column has.
    """

    values: NDArray[np.float64]
    unread: Mask
    percent: Mask
    currencies: list[set[str]]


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
        cells, values = grid[rows].raw(columns), found.values[rows]
        try:
            values.ravel()[:] = _undecorated(cells, mark)
        except pa.ArrowInvalid:
            cells = trimmed(cells.fill_null(""))
            valid = matches(cells, _NUMBER[mark])
            values.ravel()[:] = _decorated(numbers := pc.if_else(valid, cells, None), mark)
            found.unread[rows].ravel()[~valid] = ~matches(cells.filter(~valid), _MISSING)
            found.percent[rows].ravel()[:] = mask(pc.match_substring(numbers, "%"))
            # Without their digits, cells have only a few forms.
            forms = pc.utf8_trim(numbers, _UNSIGNED).fill_null("").dictionary_encode()
            signs = [re.findall(_CURRENCY, form) for form in forms.dictionary.to_pylist()]
            pairs = forms.indices.to_numpy().reshape(-1, width) * np.intp(width) + np.arange(width)
            for pair in np.unique(pairs).tolist() if any(signs) else ():
                currencies[pair % width].update(signs[pair // width])
        if grid.floats is not None:
            np.fmax(values, grid.floats[np.ix_(grid.rows[rows], columns)], out=values)

    grid.in_parts(read, width)
    return found


def _undecorated(cells: Cells, mark: str) -> NDArray[np.float64]:
    """Raises ArrowInvalid unless each cell is a number such as -1.5, or a usual mark for a gap."""
    if b" " in cells.buffers()[2].to_pybytes():
        cells = pc.ascii_trim(cells, " ")
    blank = pc.is_in(cells, _BLANKS)
    if mark == "comma":
        nulls, offsets, buffer = cells.buffers()
        pointed = pa.py_buffer(buffer.to_pybytes().translate(_WITH_POINTS))
        cells = pa.Array.from_buffers(pa.string(), len(cells), [nulls, offsets, pointed])
    return _as_floats(pc.if_else(blank, None, cells))


def _decorated(numbers: Cells, mark: str) -> NDArray[np.float64]:
    """Valid numbers, with any thousands separators, brackets, and signs before or after."""
    digits = pc.utf8_trim(numbers, _DECORATION)
    digits = pc.replace_substring(digits, "," if mark == "point" else ".", "")
    digits = pc.replace_substring_regex(
        pc.replace_substring(digits, ",", "."), f"[{_GROUPERS}]", ""
    )
    negative = matches(numbers, rf"^[^\d]*[{_MINUS}(]|\d-[^\d]*$")
    return np.where(negative, -1.0, 1.0) * _as_floats(digits)


def _as_floats(cells: Cells) -> NDArray[np.float64]:
    return np.asarray(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))


def proven_mark(grid: Grid, columns: Sequence[int]) -> str | None:
    """The decimal mark, if some cell of `columns` can be read with only one of the two."""
    for size in 2_000, _SAMPLED_CELLS:
        cells = trimmed(grid.sample(2 + size // max(len(columns), 1)).raw(columns))
        point, comma = (matches(cells, pattern) for pattern in _NUMBER.values())
        if (point != comma).any():
            return "point" if point.sum() >= comma.sum() else "comma"
    return None


def likely_mark(grid: Grid, columns: Sequence[int], options: ReadOptions) -> str:
    """For figures in which every mark has three digits after it, and so may be either."""
    cells = trimmed(grid.sample(2 + _SAMPLED_CELLS // len(columns)).raw(columns))

    def columns_with(pattern: str) -> Mask:
        return np.asarray(matches(cells, pattern).reshape(-1, len(columns)).any(axis=0))

    points, commas = columns_with(r"\d\.\d{3}"), columns_with(r"\d,\d{3}")
    # No return is in the thousands, and the scale of a price cancels if all are marked alike.
    matters = columns_with(r"^\D*\d+\D*$") & (options.values == "prices") | bool(options.signals)
    # A point is taken as a decimal mark, unless 998 stands beside 1.002.
    unusual = commas | (points & columns_with(r"^\D*\d{3}\D*$") & columns_with(r"^\D*\d\."))
    if (matters & unusual).any() or (points.any() and commas.any()):
        example = cells[int(matches(cells, r"\d[.,]\d{3}").argmax())].as_py()
        raise InvalidDataError(
            f"{example!r} may have a decimal mark or a thousands separator, and no other cell "
            "settles it. Say decimal_mark=point or decimal_mark=comma.",
            "/decimal_mark",
        )
    return "comma" if commas.any() else "point"
