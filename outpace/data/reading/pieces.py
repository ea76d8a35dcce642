"""A long table, a piece at a time. Held whole, its cells take several times its size in memory."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outpace.data.reading.dataframes import frame_table
from outpace.data.reading.decoding import decode
from outpace.data.reading.delimited import text_grid
from outpace.data.reading.grid import Grid, HeadedGrid, matches

PIECE_BYTES = 2**21
PIECE_CELLS = 2**20


def text_pieces(
    content: bytes, encoding: str | None, first_table: Callable[[bytes], HeadedGrid]
) -> Iterator[HeadedGrid]:
    """Delimited text, cut at line ends. `first_table` finds the header in the first piece."""
    stop = _piece_end(content, 0)
    yield (table := first_table(content[:stop]))
    above = content.count(b"\n", 0, stop)
    while (start := stop) < len(content):
        stop = _piece_end(content, start)
        grid = text_grid(decode(content[start:stop], encoding)[0])
        if len(filled := _filled_rows(grid)):
            yield replace(table, grid=_moved_down(filled, above), remarks=())
        above += len(grid)


def frame_pieces(frame: pd.DataFrame) -> Iterator[HeadedGrid]:
    """A DataFrame, cut between its rows."""
    rows = PIECE_CELLS // max(frame.shape[1], 1) + 1
    is_numbered = not any(frame.index.names) and frame.index.dtype.kind == "i"
    for start in range(0, max(len(frame), 1), rows):
        piece = frame.iloc[start : start + rows]
        table = frame_table(piece.reset_index(drop=True) if is_numbered else piece)
        yield replace(table, grid=_moved_down(table.grid, start))


def _piece_end(content: bytes, start: int) -> int:
    return content.find(b"\n", start + PIECE_BYTES) + 1 or len(content)


def _filled_rows(grid: Grid) -> Grid:
    blank = np.flatnonzero(~matches(grid.cells([0]), "."))
    return grid[np.delete(np.arange(len(grid)), blank[~grid[blank].test(matches, ".").any(axis=1)])]


def _moved_down(grid: Grid, rows: int) -> Grid:
    """The grid below `rows` empty ones, so that messages count rows from the top of the file."""

    def padded(values: NDArray[Any]) -> NDArray[Any]:
        more = np.zeros(
            (rows + len(values), *values.shape[1:]), values.dtype
        )  # Takes no memory yet.
        more[rows:] = values
        return more

    floats = None if grid.floats is None else padded(grid.floats)
    return replace(grid, starts=padded(grid.starts), rows=grid.rows + rows, floats=floats)
