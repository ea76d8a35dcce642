"""Cells as a file holds them, before anything is known of what they mean."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outpace.data.panel import MOST_ASSETS, MOST_CELLS
from outpace.data.reading.words import clean_name
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError

# Open-high-low-close tables have several columns for each asset.
MOST_COLUMNS = 2 * MOST_ASSETS
_LONGEST_CELL = 1000
_CELLS_A_TASK = 2**17
_PADDING = " \t\r\n\"'\xa0\u202f\u2009\u3000\u200b\u200e\u200f\ufeff\x1a"

T = TypeVar("T")
Cells = Any  # An Arrow array of strings.
Columns = Sequence[int] | None  # Positions of columns, or None for all.
Indices = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Grid:
    """Rows of cells. `grid[rows]` is a view of some of the rows, which must be in order.

    Attributes:
        blocks: The file's cells, row after row, in arrays that each hold whole rows.
        starts: Where each row of the file starts among all the cells, and then their count. The
            last cell of a row is null, and stands for any that the row lacks.
        rows: The rows of the file that are in view, counted from 0.
        floats: For a DataFrame, the cells that are floats already, and NaN for the others.
    """

    blocks: list[Cells]
    starts: Indices
    rows: Indices
    width: int
    name: str = ""
    floats: Floats | None = None
    _encoded: dict[int, tuple[Cells, Indices]] = field(default_factory=dict, init=False)

    @classmethod
    def of_blocks(cls, blocks: list[Cells], name: str = "") -> "Grid":
        """From cells among which each null ends a row."""
        offsets = np.cumsum([0, *map(len, blocks)])
        ends = [np.flatnonzero(mask(each.is_null())) for each in blocks]
        starts = np.concatenate([[0], *map(np.add, ends, offsets + 1)], dtype=np.int32)
        width = int(np.diff(starts).max(initial=1)) - 1
        require_grid_size(len(starts) - 1, width)
        return cls(blocks, starts, np.arange(len(starts) - 1), width, name)

    @classmethod
    def of_rows(cls, rows: Iterable[Iterable[object]], name: str = "") -> "Grid":
        """From Python values of any type."""
        cells = [cell for row in rows for cell in (*map(as_text, row), None)]
        return cls.of_blocks([as_cells(cells)], clean_name(name))

    @classmethod
    def of_places(cls, cells: Cells, places: NDArray[Any], name: str = "") -> "Grid":
        """The grid whose row r has `cells[places[r, c]]` in column c. A null there is a float."""
        height, width = places.shape
        ended = np.pad(places, [(0, 0), (0, 1)], constant_values=len(cells)).ravel()
        block = pa.concat_arrays([cells, as_cells([None])]).take(ended)
        return cls([block], np.arange(height + 1) * (width + 1), np.arange(height), width, name)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> "Grid":
        return replace(self, rows=self.rows[rows])

    def sample(self, count: int) -> "Grid":
        """Up to `count` rows, evenly spaced from the first to the last."""
        return self[np.linspace(0, len(self) - 1, min(count, len(self))).astype(np.intp)]

    def raw(self, columns: Sequence[int]) -> Cells:
        """The cells of `columns` as they were written, row after row. A float is null."""
        starts, ends = self.starts.take(self.rows), self.starts[1:].take(self.rows) - 1
        places = np.minimum(starts[:, None] + np.asarray(columns, np.intp), ends[:, None])
        offsets = np.cumsum([0, *map(len, self.blocks)])
        cuts = np.searchsorted(starts, offsets)
        pieces = [
            self.blocks[at].take(places[cuts[at] : cuts[at + 1]].ravel() - offsets[at])
            for at in np.flatnonzero(np.diff(cuts))
        ]
        return pa.concat_arrays(pieces or [as_cells([])])

    def cells(self, columns: Columns = None) -> Cells:
        """The cells of `columns`, or of all, as trimmed text, row after row."""
        columns = range(self.width) if columns is None else columns
        return trimmed(self._with_floats(columns))

    def texts(self, columns: Columns = None) -> list[list[str]]:
        """The same cells as a list for each row, fit for names and messages."""
        rows = self.test(lambda cells: cells.to_numpy(zero_copy_only=False), columns=columns)
        return [[*map(clean_name, row)] for row in rows]

    def test(self, test: Callable[..., Any], *rest: str, columns: Columns = None) -> NDArray[Any]:
        """What `test(cells, *rest)` says of each cell, as an array (rows, columns)."""
        width = self.width if columns is None else len(columns)
        return np.reshape(test(self.cells(columns), *rest), (len(self), width))

    def encoded(self, column: int) -> tuple[Cells, Indices]:
        """A column's different cells in the order that they come, and which one each row has."""
        if column not in self._encoded:
            parts = self.in_parts(lambda at: self[at]._with_floats([column]).dictionary_encode(), 1)
            whole = pa.chunked_array(parts).combine_chunks()
            self._encoded[column] = trimmed(whole.dictionary), whole.indices.to_numpy()
        return self._encoded[column]

    def distinct(self, column: int) -> tuple[list[str], Indices]:
        """Like `encoded`, as Python text. Cells that differ only in spacing count as one."""
        cells, codes = self.encoded(column)
        require_grid_size(len(cells), 1, 2_000_000)
        merged: dict[str, int] = {}
        recoded = [merged.setdefault(clean_name(text), len(merged)) for text in cells.to_pylist()]
        return list(merged), np.array(recoded, np.intp).take(codes)

    def in_parts(self, work: Callable[[slice], T], width: int) -> list[T]:
        """Calls `work` with one slice of the rows after another, to read `width` cells a row."""
        step = _CELLS_A_TASK // max(width, 1)
        slices = [slice(start, start + step) for start in range(0, max(len(self), 1), step)]
        return [*on_threads(work, slices)]

    def _with_floats(self, columns: Sequence[int]) -> Cells:
        cells = self.raw(columns)
        if self.floats is not None:
            floats = pa.array(
                self.floats[np.ix_(self.rows, np.asarray(columns, np.intp))].ravel(),
                from_pandas=True,
            )
            cells = pc.coalesce(cells, floats.cast(pa.string()))
        return cells.fill_null("") if cells.null_count else cells


@dataclass(frozen=True)
class HeadedGrid:
    """Rows of data under one or more rows of names. `above` are the rows over those."""

    header: list[list[str]]
    grid: Grid
    title: str = ""
    above: Sequence[list[str]] = ()
    remarks: tuple[Remark, ...] = ()


def on_threads(work: Callable[[slice], T], tasks: Sequence[slice]) -> Iterator[T]:
    """`map`, on several threads if there are several tasks. Arrow releases Python's lock."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        yield from (pool.map if len(tasks) > 1 else map)(work, tasks)


def require_grid_size(rows: int, columns: int, most_cells: int = MOST_CELLS) -> None:
    """Refuses a file past the limits."""
    if columns > MOST_COLUMNS or rows * columns > most_cells:
        raise InvalidDataError(
            f"The file has {rows:,} rows and {columns:,} columns; the limits are "
            f"{MOST_COLUMNS:,} columns and {most_cells:,} cells."
        )


def as_cells(texts: Sequence[str | None]) -> Cells:
    """Python text as an Arrow array."""
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError:
        raise InvalidDataError("The data holds an escape that is half of a character.") from None


def as_text(cell: object) -> str:
    """A cell that has a type, written so that it can be read in only one way."""
    if isinstance(cell, float):
        text = repr(float(cell)).removesuffix(".0")
        # 1.234 might be a thousand and more; 1.2340 cannot be.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, datetime) and not cell.tzinfo and cell.time() == time():
        return cell.isoformat()[:10]
    return "" if cell is None else str(cell)[:_LONGEST_CELL]


def trimmed(cells: Cells) -> Cells:
    """Without spaces or quotation marks at either end."""
    return pc.utf8_trim(cells, _PADDING)


def mask(flags: Any) -> Mask:
    """Arrow's flags as numpy's, with False for null."""
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False))


def matches(cells: Cells, pattern: str) -> Mask:
    """Which cells hold a match of the RE2 `pattern`."""
    return mask(pc.match_substring_regex(cells, pattern))
