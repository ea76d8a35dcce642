"""Cells as a file holds them, before anything is known of what they mean."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outpace.data.panel import MOST_ASSETS, MOST_CELLS
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError

# Open-high-low-close tables have several columns for each asset.
MOST_COLUMNS = 2 * MOST_ASSETS
LONGEST_CELL = 1000
_FEW_ROWS = 200

Column = Any
"""Text in an Arrow array, chunked or not, or float64 in a numpy array."""
Rows = NDArray[np.intp]

_PADDING = " \t\r\n\"'\xa0\u202f\u2009\u200b\u200e\u200f\ufeff\x1a"


@dataclass(frozen=True)
class Grid:
    """Columns of text, all as long as each other.

    Attributes:
        blank_lines: Finds the rows that do not even have separators.
    """

    columns: list[Column]
    name: str = ""
    blank_lines: Callable[[], list[int]] = list

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def cells(self, rows: Sequence[int] | Rows) -> Column:
        """The trimmed cells of `rows`, one column after another."""
        if len(self) <= _FEW_ROWS:  # One call for all the columns.
            pieces = [piece for each in self.columns for piece in getattr(each, "chunks", [each])]
            places = np.arange(len(self.columns))[:, None] * len(self) + np.asarray(rows, np.intp)
            return trimmed(pa.concat_arrays(pieces).take(places.ravel()))
        at = pa.array(rows, pa.int64())
        taken = [take(column, at) for column in self.columns]
        return trimmed(pa.chunked_array(taken, pa.string()).combine_chunks())

    def texts(self, rows: Sequence[int] | Rows) -> list[list[str]]:
        cells = self.cells(rows).to_pylist()
        return [cells[row :: len(rows)] for row in range(len(rows))]


@dataclass(frozen=True)
class Table:
    """Rows of data under their rows of names.

    Attributes:
        rows: Each row's number in the file, from 1.
        heading: The rows above the header, which may name the asset.
        floats: An array, (rows, columns), that all the columns of floats are views of.
        mark: The decimal mark that they were written with.
    """

    header: list[list[str]]
    columns: list[Column]
    rows: Rows
    title: str = ""
    heading: Sequence[list[str]] = ()
    remarks: tuple[Remark, ...] = ()
    floats: NDArray[np.float64] | None = None
    mark: str | None = None


def require_grid_size(rows: int, columns: int, most_cells: int = MOST_CELLS) -> None:
    if columns > MOST_COLUMNS or rows * columns > most_cells:
        raise InvalidDataError(
            f"The file has {rows:,} rows and {columns:,} columns; the limits are "
            f"{MOST_COLUMNS:,} columns and {most_cells:,} cells."
        )


def grid_of(rows: Sequence[Sequence[object]], name: str = "") -> Grid:
    require_grid_size(len(rows), max(map(len, rows), default=0))
    return Grid([text_column(cells) for cells in zip_longest(*rows)], name)


def text_column(cells: Iterable[object]) -> Column:
    try:
        return pa.array([as_text(cell) for cell in cells], pa.string())
    except UnicodeEncodeError:
        raise InvalidDataError("The data holds an escape that is half of a character.") from None


def as_text(cell: object) -> str:
    """A cell that has a type, written so that it can be read in only one way."""
    if isinstance(cell, float):
        text = repr(float(cell)).removesuffix(".0")
        # 1.234 might be a thousand and more; 1.2340 cannot be.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, date):
        return cell.isoformat()[:10]
    return "" if cell is None else str(cell)[:LONGEST_CELL]


def is_text(column: Column) -> bool:
    return not isinstance(column, np.ndarray)


def as_texts(column: Column) -> Column:
    return (
        column
        if is_text(column)
        else pa.array(column, from_pandas=True).cast(pa.string()).fill_null("")
    )


def first_texts(column: Column, count: int) -> list[str]:
    return [text.strip() for text in as_texts(column[:count]).to_pylist()]


def trimmed(column: Column) -> Column:
    return pc.utf8_trim(column, _PADDING)


def take(column: Column, rows: Any) -> Column:
    taken = column.take(rows)
    return taken.combine_chunks() if isinstance(taken, pa.ChunkedArray) else taken


def mask(flags: Column) -> NDArray[np.bool_]:
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False))


def matches(column: Column, pattern: str) -> NDArray[np.bool_]:
    return mask(pc.match_substring_regex(column, pattern))


def spread(length: int, count: int) -> Rows:
    """Up to `count` rows, from the first to the last."""
    return np.unique(np.linspace(0, length - 1, min(count, length)).astype(np.intp))


def distinct(column: Column) -> tuple[list[str], NDArray[np.intp]]:
    """The different texts in the order that they come, and which of them each row has."""
    column = column if is_text(column) else pa.array(column, from_pandas=True)
    values = pc.unique(column)
    codes = np.asarray(pc.index_in(column, values).to_numpy(zero_copy_only=False), np.intp)
    require_grid_size(len(values), 1, 2_000_000)
    texts = (
        trimmed(values).to_pylist()
        if values.type == pa.string()
        else map(as_text, values.to_pylist())
    )
    merged: dict[str, int] = {}
    recoded = np.array([merged.setdefault(text, len(merged)) for text in texts], np.intp)
    return list(merged), recoded[codes]
