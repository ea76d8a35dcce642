"""Which rows of a grid hold data.

One column, the key, tells: that of the dates, or else the fullest one of numbers. Only the other
rows are looked at one by one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outpace.data.reading.date_forms import is_date
from outpace.data.reading.grid import Cells, Grid, Indices, Mask, matches
from outpace.data.reading.numbers import Kind, is_number, kinds_of
from outpace.errors import InvalidDataError

_MOST_OTHER_ROWS = 5_000


@dataclass(frozen=True)
class Key:
    """The column that tells rows of data from others, by its dates or else by its numbers."""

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


def date_cells(cells: Cells) -> Mask:
    """Which of these trimmed cells have the form of a date."""
    found = kinds_of(cells) == Kind.TEXT
    found[found] = [*map(is_date, cells.filter(found).to_pylist())]
    return np.asarray(found)


def find_key(grid: Grid) -> Key | None:
    """None if the grid has neither dates nor numbers."""
    if not len(grid) or not grid.width:
        return None
    probed = sorted({*range(min(grid.width, 40)), grid.width - 1})
    # A spreadsheet may save a million empty rows below a short table.
    sample = grid[np.union1d(grid.sample(150).rows, grid[:40].rows)]
    numbers = is_number(sample.test(kinds_of, columns=probed))
    with_figures = numbers.any(axis=1)
    dated = sample.test(date_cells, columns=probed)[with_figures | ~numbers.any()].sum(axis=0)
    if dated.any() and 3 * dated.max() >= with_figures.sum():
        return Key(probed[np.argmax(dated >= 0.9 * dated.max())], True)
    counts = numbers.sum(axis=0)
    return Key(probed[np.argmax(counts >= 0.6 * counts.max())], False) if counts.any() else None


def sort_rows(grid: Grid, key: Key) -> tuple[Indices, list[OtherRow]]:
    """The rows of data, and those that are neither data nor empty."""
    labels, codes = grid.encoded(key.column)
    data = (date_cells(labels) if key.dated else is_number(kinds_of(labels)))[codes]
    rest = np.flatnonzero(~data)
    kinds = grid[rest].test(kinds_of)
    filled = kinds.any(axis=1)
    # A single letter is a mark for a gap among figures, and a name where there are none.
    naming = ~is_number(kinds).any(axis=1) & ((grid.width > 1) | (rest < data.argmax()))
    kinds[grid[rest].test(matches, "^[A-Z]$") & naming[:, None]] = Kind.TEXT
    if not key.dated:
        # Dashes between the names and the first figures are a rule or units, and no period.
        ruled = grid[rest].test(matches, "^-*$").all(axis=1) & (grid.width > 1)
        begun = (rest > data.argmax()) | (~ruled & (np.cumsum(filled) > 1))
        data[rest[filled & begun & (kinds != Kind.TEXT).all(axis=1)]] = True
        data[_gap_rows(grid, key, rest[~filled], data)] = True
    others = filled & ~data[rest]
    if others.sum() > _MOST_OTHER_ROWS or others.sum() * grid.width > 2_000_000:
        raise InvalidDataError(
            f"{others.sum():,} rows have no {'date' if key.dated else 'number'} in column "
            f"{key.column + 1}, such as row {rest[others][others.sum() // 2] + 1}."
        )
    found = zip(rest[others].tolist(), grid[rest[others]].texts(), kinds[others], strict=True)
    return np.flatnonzero(data), [
        OtherRow(number, texts, texts[key.column], np.delete(own, key.column))
        for number, texts, own in found
    ]


def _gap_rows(grid: Grid, key: Key, empty: Indices, data: Mask) -> Indices:
    """With no dates, a row of bare separators inside the data is a period with no figures."""
    keys = grid[data].sample(1000).cells([key.column])
    if matches(keys, r"^\d+(\.0+)?$|^\d{5}\.\d+$").all():  # These may be dates.
        return empty[:0]
    others, cells = np.delete(np.arange(len(grid)), empty), np.diff(grid.starts) - 1
    is_data, after = np.pad(data[others], 1), np.searchsorted(others, empty)
    separated = (cells[empty] > 1) | (cells[data].max() == 1)
    return np.asarray(empty[is_data[after] & is_data[after + 1] & separated])
