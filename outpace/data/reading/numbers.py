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

from outpace.data.reading.grid import Column, is_text, mask, matches, spread, take, trimmed
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions

BLANKS = ["", ".", "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "NaN", "nan", "null", "NULL", "None"]
"""The commonest marks, which the CSV parser can look for by itself."""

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
_SAMPLED_CELLS = 20_000


class Kind(IntEnum):
    EMPTY = 0
    MISSING = 1
    INTEGER = 2
    NUMBER = 3
    TEXT = 4


@dataclass(frozen=True)
class Numbers:
    """A column's values, with NaN where a cell is a gap or is `unread`.

    Attributes:
        percent: Which cells have a percent sign, if any has. They are not divided yet.
    """

    values: NDArray[np.float64]
    unread: NDArray[np.bool_] | None = None
    percent: NDArray[np.bool_] | None = None
    currencies: tuple[str, ...] = ()


def kinds_of(cells: Column) -> NDArray[np.int8]:
    """What each of these trimmed cells is, under either decimal mark."""
    kinds = np.full(len(cells), Kind.TEXT, np.int8)
    kinds[matches(cells, "|".join(_NUMBER.values()))] = Kind.NUMBER
    kinds[matches(cells, r"^\d+$")] = Kind.INTEGER
    kinds[matches(cells, _MISSING)] = Kind.MISSING
    kinds[mask(pc.equal(cells, ""))] = Kind.EMPTY
    return kinds


def is_number(kinds: NDArray[np.int8]) -> NDArray[np.bool_]:
    return np.asarray((kinds == Kind.INTEGER) | (kinds == Kind.NUMBER))


def read_numbers(column: Column, mark: str) -> Numbers:
    if not is_text(column):
        return Numbers(column)
    pointed = column
    if mark == "comma":  # A point then makes the cell anything but plain.
        pointed = pc.replace_substring(pc.replace_substring(column, ".", "_"), ",", ".")
    if (plain := _plain(pointed)) is not None:
        return Numbers(plain)
    cells = trimmed(column)
    read = matches(cells, _NUMBER[mark])
    digits = pc.utf8_trim(pc.if_else(read, cells, None), _DECORATION)
    digits = pc.replace_substring(digits, "," if mark == "point" else ".", "")
    digits = pc.replace_substring(digits, ",", ".")
    if (sizes := _plain(digits)) is None:
        sizes = _floats(pc.replace_substring_regex(digits, f"[{_GROUPERS}]", ""))
    negative = matches(cells, rf"^[^\d]*[{_MINUS}(]|\d-[^\d]*$")
    unread, percent = ~read, read & mask(pc.match_substring(cells, "%"))
    if unread.any():
        unread[unread] = ~matches(cells.filter(unread), _MISSING)
    # Without their digits, a column's cells have only a few forms.
    forms = pc.unique(pc.utf8_trim(cells.filter(read), _UNSIGNED)).to_pylist()
    signs = {sign for form in forms for sign in re.findall(_CURRENCY, form)}
    return Numbers(
        np.where(negative, -sizes, sizes),
        unread if unread.any() else None,
        percent if percent.any() else None,
        tuple(sorted(signs)),
    )


def _floats(column: Column) -> NDArray[np.float64]:
    return np.asarray(column.cast(pa.float64()).to_numpy(zero_copy_only=False))


def _plain(column: Column) -> NDArray[np.float64] | None:
    """Most columns need nothing more than this."""
    try:
        return _floats(pc.if_else(pc.is_in(column, pa.array(BLANKS)), None, column))
    except pa.ArrowInvalid:
        return None


def proven_mark(columns: Sequence[Column]) -> str | None:
    """The decimal mark, if some cell can be read with only one of the two."""
    texts = [column for column in columns if is_text(column)]
    if not texts:
        return "point"
    some = [texts[at] for at in spread(len(texts), 100)]
    rows = spread(len(texts[0]), _SAMPLED_CELLS // len(some))
    sample = pa.concat_arrays([take(column, rows) for column in some])
    # Beside floats, columns of text are mostly names, and not worth searching in full.
    for cells in sample, *(texts if len(texts) == len(columns) else []):
        point, comma = (matches(trimmed(cells), pattern) for pattern in _NUMBER.values())
        if (point != comma).any():
            return "point" if point.sum() >= comma.sum() else "comma"
    return None


def likely_mark(columns: Sequence[Column], options: ReadOptions) -> str:
    """For figures in which every mark has three digits after it, and so may be either."""
    marks = set()
    for column in filter(is_text, columns):
        cells = trimmed(column)
        marked, bare = matches(cells, r"\d[.,]\d{3}"), matches(cells, r"^[^\d]*\d+[^\d]*$")
        if not marked.any():
            continue
        example = cells[int(marked.argmax())].as_py()
        marks.add("comma" if re.search(r"\d,\d", example) else "point")
        # No return is in the thousands, and the scale of a price cancels if all are marked alike.
        harmless = not options.signals and (options.values == "returns" or not bare.any())
        # Plain numbers, unless 998 stands beside 1.002.
        usual = marks == {"point"} and not (
            matches(cells, r"^[^\d]*\d{3}[^\d]*$").any() and matches(cells, r"^[^\d]*\d\.").any()
        )
        if len(marks) > 1 or not (harmless or usual):
            raise InvalidDataError(
                f"{example!r} may have a decimal mark or a thousands separator, and no other cell "
                "settles it. Say decimal_mark=point or decimal_mark=comma.",
                "/decimal_mark",
            )
    return marks.pop() if marks else "point"
