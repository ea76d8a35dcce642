"""Which rows of a grid hold data.

One column, the key, tells: that of the dates, or else the fullest one of numbers. Only the other
rows are looked at one by one.
"""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outpace.data.reading.grid import (
    Column,
    Grid,
    Rows,
    Table,
    distinct,
    is_text,
    matches,
    require_grid_size,
    spread,
    trimmed,
)
from outpace.data.reading.labels import is_date, read_dates
from outpace.data.reading.numbers import Kind, is_number, kinds_of
from outpace.errors import InvalidDataError

_MOST_OTHER_ROWS = 5_000


@dataclass(frozen=True)
class Key:
    column: int
    dated: bool


@dataclass(frozen=True)
class OtherRow:
    """A row that is not plainly data. `kinds` leaves out the key's cell, which is `label`."""

    number: int
    cells: list[str]
    label: str
    kinds: NDArray[np.int8]

    @property
    def has_figures(self) -> bool:
        return bool(is_number(self.kinds).any())

    @property
    def text(self) -> str:
        return ", ".join(filter(None, self.cells))


def is_unbroken(table: Table) -> bool:
    """Whether every row is data, in a table whose figures are already numbers."""
    texts = Grid([column for column in table.columns if is_text(column)])
    key = find_key(texts)
    return bool(key and _is_data(texts.columns[key.column], key).all())


def find_key(grid: Grid) -> Key | None:
    width = len(grid.columns)
    if not len(grid):
        return None
    probed = sorted({*range(min(width, 40)), width - 1})
    sample = Grid([grid.columns[at] for at in probed]).cells(spread(len(grid), 150))
    numbers = is_number(kinds_of(sample)).reshape(len(probed), -1)
    cells = zip(sample.to_pylist(), numbers.ravel().tolist(), strict=True)
    dates = np.reshape([not number and is_date(text) for text, number in cells], numbers.shape)
    with_figures = numbers.any(axis=0)
    dated = dates[:, with_figures].sum(axis=1) if with_figures.any() else dates.sum(axis=1)
    if dated.any() and 3 * dated.max() >= with_figures.sum():
        return Key(probed[int(np.argmax(dated >= 0.9 * dated.max()))], True)
    counts = numbers.sum(axis=1)
    return (
        Key(probed[int(np.argmax(counts >= 0.6 * counts.max()))], False) if counts.any() else None
    )


def turned(grid: Grid) -> Grid | None:
    """A table with its dates across the top and an asset in each row, turned the usual way."""
    if len(grid.columns) < 4 or len(grid) < 2:
        return None
    last_columns = Grid(grid.columns[-12:])
    for number, cells in enumerate(last_columns.texts(np.arange(min(len(grid) - 1, 20)))):
        labels = [cell for cell in cells[len(grid.columns) <= 12 :] if cell]
        first_below = trimmed(grid.columns[0][number + 1 : number + 2])
        if len(labels) >= 3 and kinds_of(first_below)[0] == Kind.TEXT and _are_dates(labels):
            require_grid_size(len(grid.columns), len(grid) - number)
            cells, height = grid.cells(np.arange(number, len(grid))), len(grid) - number
            filled = np.ravel(is_number(kinds_of(cells)).reshape(-1, height).any(axis=0))
            starts = np.arange(len(grid.columns)) * height
            rows = [0, *(np.flatnonzero(filled[1:]) + 1)]
            return Grid([cells.take(starts + row) for row in rows], grid.name)
    return None


def _are_dates(labels: list[str]) -> bool:
    if all(re.fullmatch(r"\d{4}|\d{6}|\d{8}", label) for label in labels):
        return not np.isnat(read_dates(labels, "year_first").dates).any()
    return all(map(is_date, labels))


def _is_data(column: Column, key: Key) -> NDArray[np.bool_]:
    if not key.dated:
        return is_number(kinds_of(trimmed(column)))
    texts, codes = distinct(column)
    return np.array([is_date(text) for text in texts])[codes]


def sort_rows(grid: Grid, key: Key) -> tuple[Rows, list[OtherRow]]:
    """The rows of data, and those that are neither data nor empty."""
    data = _is_data(grid.columns[key.column], key)
    rest = np.flatnonzero(~data)
    cells, shape = grid.cells(rest), (len(grid.columns), len(rest))
    kinds = kinds_of(cells).reshape(shape).T
    # A single letter is a mark for a gap among figures, and a name where there are none.
    letters = matches(cells, "^[A-Z]$").reshape(shape).T & ~is_number(kinds).any(
        axis=1, keepdims=True
    )
    filled = (kinds != Kind.EMPTY).any(axis=1)
    kinds[letters & ((len(grid.columns) > 1) | (rest < data.argmax()))[:, None]] = Kind.TEXT
    if not key.dated:
        first = min([data.argmax(), *rest[filled][:1]])
        data[rest[filled & (kinds != Kind.TEXT).all(axis=1) & (rest > first)]] = True
        if (~filled).any() and _is_undated(grid.columns[key.column].filter(data)):
            data[_gap_rows(grid, rest[~filled], data)] = True
    chosen = np.flatnonzero(filled & ~data[rest])
    if len(chosen) > _MOST_OTHER_ROWS or len(chosen) * len(grid.columns) > 2_000_000:
        raise InvalidDataError(
            f"{len(chosen):,} rows have no {'date' if key.dated else 'number'} in column "
            f"{key.column + 1}, such as row {rest[chosen[len(chosen) // 2]] + 1}."
        )
    return np.flatnonzero(data), [
        OtherRow(int(rest[at]), cells, cells[key.column], np.delete(kinds[at], key.column))
        for at, cells in zip(chosen, grid.texts(rest[chosen]), strict=True)
    ]


def _is_undated(keys: Column) -> bool:
    return not matches(trimmed(keys), r"^\d+(\.0+)?$|^\d{5}\.\d+$").all()


def _gap_rows(grid: Grid, empty: Rows, data: NDArray[np.bool_]) -> Rows:
    """With no dates, an empty row inside the data is a period with no figures."""
    others = np.delete(np.arange(len(grid)), empty)
    after = np.searchsorted(others, empty)
    inside = (
        data[others[np.maximum(after - 1, 0)]] & data[others[np.minimum(after, len(others) - 1)]]
    )
    inside &= (after > 0) & (after < len(others))
    return np.setdiff1d(empty[inside], grid.blank_lines()) if inside.any() else empty[:0]
