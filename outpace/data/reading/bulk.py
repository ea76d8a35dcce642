"""The quick way through a large file that goes on as it starts.

Its figures are parsed straight into one array, a block of lines at a time on several threads. At
the first surprise it gives up, and the file is read as any other.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outpace.data.reading.grid import Grid, Table, mask, matches, require_grid_size
from outpace.data.reading.numbers import BLANKS, proven_mark
from outpace.data.reading.splitting import count_lines, splitter
from outpace.data.reading.tables import find_tables, is_unbroken
from outpace.errors import InvalidDataError

_BLOCK_BYTES = 12 * 2**20
_MOST_THREADS = 8


def plain_table(content: bytes, head: list[bytes], start: Grid, separator: str) -> Table | None:
    """`head` holds the first lines of `content`, and `start` their cells."""
    try:
        tables = find_tables(start)
    except InvalidDataError:
        return None
    if len(tables) != 1 or len(start) != len(head):
        return None
    table, skipped = tables[0], int(tables[0].rows[0]) - 1
    if len(table.rows) != len(start) - skipped or not (floats := _plain_columns(table)).any():
        return None
    blocks = _blocks(content, sum(map(len, head[:skipped])))
    edges = [0, *accumulate(count_lines(block) + 1 for block in blocks)]
    require_grid_size(edges[-1], len(floats))
    figures, split = np.empty((edges[-1], floats.sum())), splitter(separator, floats.tolist())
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
    whole = replace(table, columns=columns, rows=np.arange(edges[-1]) + skipped + 1, floats=figures)
    return whole if is_unbroken(whole) else None


def _plain_columns(table: Table) -> np.ndarray:
    """Those that start with plain numbers. Whole ones may be dates or names, so they stay text."""
    if proven_mark(table.columns[:20]) != "point":
        return np.zeros(len(table.columns), bool)
    cells = pa.concat_arrays(table.columns)
    blank = mask(pc.is_in(cells, pa.array(BLANKS)))
    plain = blank | matches(cells, r"^ *-?\d*\.?\d+([eE][-+]?\d+)? *$")
    whole = matches(cells, r"^ *\d+ *$")
    shape = len(table.columns), -1
    return np.asarray(plain.reshape(shape).all(axis=1) & ~whole.reshape(shape).all(axis=1))


def _blocks(content: bytes, start: int) -> list[memoryview]:
    """Runs of whole lines, each without its last line feed."""
    tail, blocks = content[-1000:], []
    end = len(content) - len(tail) + len(tail.rstrip(b"\r\n"))
    while start < end:
        stop = content.find(b"\n", start + _BLOCK_BYTES, end)
        stop = end if stop < 0 else stop
        blocks.append(memoryview(content)[start:stop])
        start = stop + 1
    return blocks
