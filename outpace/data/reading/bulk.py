"""The quick way through a large file that is the same in the middle as at its ends.

Its figures are parsed straight into one array, a block of lines at a time on several threads. At
the first surprise it gives up, and the file is read as any other.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outpace.data.reading.grid import Grid, Table, mask, matches, require_grid_size
from outpace.data.reading.numbers import BLANKS, proven_mark
from outpace.data.reading.rows import is_unbroken
from outpace.data.reading.splitting import count_lines, splitter
from outpace.data.reading.tables import find_tables
from outpace.errors import InvalidDataError

_BLOCK_BYTES = 12 * 2**20
_MOST_THREADS = 8
_POINTS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Ends:
    """A file's first and last lines, with their line ends, and the cells of both together."""

    head: list[bytes]
    tail: list[bytes]
    cells: Grid


def plain_table(content: bytes, ends: Ends, separator: str, mark: str | None) -> Table | None:
    """`mark` is the decimal mark, if one was stated."""
    try:
        tables = find_tables(ends.cells)
    except InvalidDataError:
        return None
    if len(tables) != 1 or len(ends.cells) != len(ends.head) + len(ends.tail):
        return None
    table = tables[0]
    skipped, stop = int(table.rows[0]) - 1, int(table.rows[-1])
    if len(table.rows) != stop - skipped or not skipped < len(ends.head) < stop:
        return None
    if table.remarks and stop < len(ends.cells):  # Their row numbers would be those of the ends.
        return None
    mark = mark or proven_mark(table.columns[:20])
    if not mark or not (floats := _plain_columns(table, _POINTS[mark])).any():
        return None
    footer = sum(map(len, ends.tail[stop - len(ends.head) :]))
    blocks = _blocks(content, sum(map(len, ends.head[:skipped])), len(content) - footer)
    edges = [0, *accumulate(count_lines(block) + 1 for block in blocks)]
    require_grid_size(edges[-1], len(floats))
    figures = np.empty((edges[-1], floats.sum()))
    split = splitter(separator, floats.tolist(), point=_POINTS[mark])
    numbers, texts = np.flatnonzero(floats).tolist(), np.flatnonzero(~floats).tolist()

    def read(block: memoryview, rows: tuple[int, int]) -> Any:
        (cells,) = split(block).combine_chunks().to_batches()
        if len(cells) != rows[1] - rows[0]:
            raise ValueError("A line is not a row")
        tensor = cells.select(numbers).to_tensor(null_to_nan=True, row_major=False)
        figures[slice(*rows)] = tensor.to_numpy()
        return [cells[at] for at in texts]

    try:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            chunks = list(pool.map(read, blocks, pairwise(edges)))
    except ValueError:  # So is Arrow's own error.
        return None
    kinds = map(pa.chunked_array, zip(*chunks, strict=True)), iter(figures.T)
    columns = [next(kinds[is_float]) for is_float in floats.tolist()]
    whole = replace(
        table, columns=columns, rows=np.arange(edges[-1]) + skipped + 1, floats=figures, mark=mark
    )
    return whole if is_unbroken(whole) else None


def _plain_columns(table: Table, point: str) -> np.ndarray:
    """Those of plain numbers. Whole ones may be dates or names, so they stay text."""
    cells = pa.concat_arrays(table.columns)
    blanks, shape = mask(pc.is_in(cells, pa.array(BLANKS))), (len(table.columns), -1)
    plains = blanks | matches(cells, rf"^ *-?\d*[{point}]?\d+([eE][-+]?\d+)? *$")
    wholes = matches(cells, r"^ *\d+ *$")
    blank, plain, whole = (each.reshape(shape).all(axis=1) for each in (blanks, plains, wholes))
    spare = blank & (np.array(table.header[-1]) == "")  # As after a separator that ends each line.
    return np.asarray(plain & ~whole & ~spare)


def _blocks(content: bytes, start: int, end: int) -> list[memoryview]:
    """Runs of whole lines, each without its last line feed."""
    last, blocks = content[end - 2 : end], []
    end -= len(last) - len(last.rstrip(b"\r\n"))
    while start < end:
        stop = content.find(b"\n", start + _BLOCK_BYTES, end)
        stop = end if stop < 0 else stop
        blocks.append(memoryview(content)[start:stop])
        start = stop + 1
    return blocks
