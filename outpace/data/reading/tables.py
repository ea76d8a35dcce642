"""Finds the tables in a grid, among titles, notes, totals and empty rows.

One column, the key, tells which rows hold data: that of the dates, or else the fullest one of
numbers. Only the other rows are looked at one by one. Any of those that may be data with a fault
stays in its table, to be refused there by its row and column.
"""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from outpace.data.reading import words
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
    take,
    trimmed,
)
from outpace.data.reading.labels import is_date, read_dates
from outpace.data.reading.numbers import Kind, is_number, kinds_of
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError

_MOST_OTHER_ROWS = 5_000
MOST_TABLES = 200
_LIKE_A_DATE = re.compile(r"\d[\W\d]*([^\W\d]{1,3}[\W\d]+)*")
_LEFT_OUT = "These rows are not data, and were left out"


@dataclass(frozen=True)
class _Key:
    column: int
    dated: bool


@dataclass(frozen=True)
class _Row:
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


@dataclass
class _Draft:
    header: list[_Row]
    heading: list[_Row]
    rows: list[Rows] = field(default_factory=list)
    left_out: list[_Row] = field(default_factory=list)


def find_tables(grid: Grid) -> list[Table]:
    key = _find_key(grid)
    if (not key or not key.dated) and (turned := _turned(grid)):
        grid, key = turned, _find_key(turned)
    if key is None:
        return []
    data, others = _sort_rows(grid, key)
    drafts = _drafts(grid, key, data, others) if len(data) else []
    return [_table(grid, key, draft) for draft in drafts]


def is_unbroken(table: Table) -> bool:
    """Whether every row is data, in a table whose figures are already numbers."""
    texts = Grid([column for column in table.columns if is_text(column)])
    key = _find_key(texts)
    return bool(key and _is_data(texts.columns[key.column], key).all())


def _find_key(grid: Grid) -> _Key | None:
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
        return _Key(probed[int(np.argmax(dated >= 0.9 * dated.max()))], True)
    counts = numbers.sum(axis=1)
    return (
        _Key(probed[int(np.argmax(counts >= 0.6 * counts.max()))], False) if counts.any() else None
    )


def _turned(grid: Grid) -> Grid | None:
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


def _is_data(column: Column, key: _Key) -> NDArray[np.bool_]:
    if not key.dated:
        return is_number(kinds_of(trimmed(column)))
    texts, codes = distinct(column)
    return np.array([is_date(text) for text in texts])[codes]


def _sort_rows(grid: Grid, key: _Key) -> tuple[Rows, list[_Row]]:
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
        _Row(int(rest[at]), cells, cells[key.column], np.delete(kinds[at], key.column))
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


def _drafts(grid: Grid, key: _Key, data: Rows, others: list[_Row]) -> list[_Draft]:
    """Goes down the grid, one run of other rows and the run of data after it at a time."""
    runs: dict[int, list[_Row]] = {0: []}
    for row in others:
        runs.setdefault(int(np.searchsorted(data, row.number)), []).append(row)
    drafts: list[_Draft] = []
    for start, stop in pairwise([*runs, len(data)]):
        run, rows = runs[start], data[start:stop]
        header = _header(run, key, top=not drafts) if len(rows) else []
        above = [row for row in run if not header or row.number < header[0].number]
        if drafts:
            own = above if not header else _attached(above, int(data[start - 1]))
            _absorb(drafts[-1], own, key, ending=bool(header) or not len(rows))
        repeated = drafts and not above and _same(header, drafts[-1].header)
        if not drafts or (header and not repeated):
            drafts.append(_Draft(header, above))
        if header:
            below = [row for row in run if row.number > header[-1].number]
            _absorb(drafts[-1], below, key, ending=True)
        drafts[-1].rows.append(rows)
        if len(drafts) > MOST_TABLES:
            raise InvalidDataError(f"The file holds over {MOST_TABLES} tables.")
    if len(drafts) > 1 and _is_preamble(grid, drafts[0]):
        return drafts[1:]
    return drafts


def _header(run: list[_Row], key: _Key, top: bool) -> list[_Row]:
    """The last rows of `run` that name columns, with no other row between them."""
    naming = [row for row in run if _names_columns(row, key, top)]
    if top and not naming:  # The names may be numbers.
        naming = [row for row in run if Kind.NUMBER not in row.kinds and row.kinds.any()][-1:]
    header = naming[-1:]
    for row in reversed([row for row in run if header and row.number < header[0].number]):
        if row.number + 1 < header[0].number or not row.kinds.any():
            break
        header.insert(0, row)
    return header


def _names_columns(row: _Row, key: _Key, top: bool) -> bool:
    if not row.kinds.size:
        return top
    names = np.isin(row.kinds, [Kind.TEXT, Kind.MISSING] if top else Kind.TEXT).sum()
    figures = (row.kinds == Kind.NUMBER).sum()
    if words.means_date(row.label) and len(row.label) < 30:
        return bool(top or names)
    if row.label.startswith("#") and not top:
        return False
    # Further down, a sentence with a comma in it must not start a table.
    enough = top or (names >= min(2, row.kinds.size) or not row.label)
    return bool(names > figures and enough and not (key.dated and row.label[:1].isdigit()))


def _same(header: list[_Row], other: list[_Row]) -> bool:
    return [row.cells for row in header] == [row.cells for row in other]


def _attached(rows: list[_Row], last: int) -> list[_Row]:
    """Those with figures that come straight after the row `last`."""
    own = [row for count, row in enumerate(rows, 1) if row.number == last + count]
    return [row for row in own if row.has_figures]


def _absorb(draft: _Draft, rows: list[_Row], key: _Key, ending: bool) -> None:
    """Leaves out notes and summaries. `ending` says that they are at an end of the table."""
    last = int(draft.rows[-1][-1]) if draft.rows and len(draft.rows[-1]) else None
    for row in rows:
        if _may_be_data(row, key, ending, attached=last in (None, row.number - 1)):
            draft.rows.append(np.array([row.number]))
            last = row.number
        elif row.has_figures or not ending:
            draft.left_out.append(row)


def _may_be_data(row: _Row, key: _Key, ending: bool, attached: bool) -> bool:
    labels = [row.label, row.cells[0], row.cells[-1]] if ending and not row.label else [row.label]
    if row.label.startswith("#") or any(map(words.means_summary, labels)):
        return False
    if not row.has_figures:  # In a table of one column, a word may stand for a figure.
        return not row.kinds.size and (not ending or bool(re.search(r"\d[.,]\d", row.label)))
    worded = key.dated and bool(row.label) and not any(map(str.isdigit, row.label))
    return not ending or (attached and not worded) or bool(_LIKE_A_DATE.fullmatch(row.label[:40]))


def _is_preamble(grid: Grid, draft: _Draft) -> bool:
    """Details of an export may hold a date or a count, and so look like a table."""
    rows = np.concatenate(draft.rows)
    return len(rows) < 4 and Kind.NUMBER not in kinds_of(grid.cells(rows))


def _table(grid: Grid, key: _Key, draft: _Draft) -> Table:
    rows, header = np.sort(np.concatenate(draft.rows)), [row.cells for row in draft.header]
    if not header:
        if key.dated or len(rows) < 2 or Kind.NUMBER in kinds_of(grid.cells(rows[:1])):
            raise InvalidDataError(
                f"Row {rows[0] + 1} holds numbers, and no row above it has names. The first row "
                "must name the columns."
            )
        header, rows = grid.texts(rows[:1]), rows[1:]
    if rows[-1] - rows[0] + 1 == len(rows):
        columns = [_whole(column[rows[0] : rows[-1] + 1], len(grid)) for column in grid.columns]
    else:
        columns = [take(column, rows) for column in grid.columns]
    remarks = [
        Remark(_LEFT_OUT, False, f"row {row.number + 1} ({row.text[:20]})")
        for row in draft.left_out
    ]
    table = Table(header, columns, rows + 1, grid.name, [row.cells for row in draft.heading])
    return replace(table, title=_title(grid, draft), remarks=tuple(remarks))


def _whole(column: Column, height: int) -> Column:
    """Small columns are quicker to work on in one piece."""
    small = isinstance(column, pa.ChunkedArray) and height <= 1000
    return column.combine_chunks() if small else column


def _title(grid: Grid, draft: _Draft) -> str:
    """The line above the header, unless that is a sentence."""
    text = draft.heading[-1].text if draft.heading else ""
    own = "" if len(text) > 80 or text.endswith(".") else text
    return ": ".join(filter(None, [grid.name, own]))
