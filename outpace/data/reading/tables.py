"""Finds the tables in a grid, among titles, notes, totals and empty rows.

A row that may be data with a fault stays in its table, to be refused there by its row and column.
"""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from outpace.data.reading import words
from outpace.data.reading.grid import (
    Column,
    Grid,
    Rows,
    Table,
    take,
)
from outpace.data.reading.numbers import Kind, kinds_of
from outpace.data.reading.rows import Key, OtherRow, find_key, sort_rows, turned
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError

MOST_TABLES = 200
_LIKE_A_DATE = re.compile(r"\d[\W\d]*([^\W\d]{1,3}[\W\d]+)*")
_LEFT_OUT = "These rows are not data, and were left out"


@dataclass
class _Draft:
    header: list[OtherRow]
    heading: list[OtherRow]
    rows: list[Rows] = field(default_factory=list)
    left_out: list[OtherRow] = field(default_factory=list)


def find_tables(grid: Grid) -> list[Table]:
    key = find_key(grid)
    if (not key or not key.dated) and (upright := turned(grid)):
        grid, key = upright, find_key(upright)
    if key is None:
        return []
    data, others = sort_rows(grid, key)
    drafts = _drafts(grid, key, data, others) if len(data) else []
    return [_table(grid, key, draft) for draft in drafts]


def _drafts(grid: Grid, key: Key, data: Rows, others: list[OtherRow]) -> list[_Draft]:
    """Goes down the grid, one run of other rows and the run of data after it at a time."""
    runs: dict[int, list[OtherRow]] = {0: []}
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


def _header(run: list[OtherRow], key: Key, top: bool) -> list[OtherRow]:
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


def _names_columns(row: OtherRow, key: Key, top: bool) -> bool:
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


def _same(header: list[OtherRow], other: list[OtherRow]) -> bool:
    return [row.cells for row in header] == [row.cells for row in other]


def _attached(rows: list[OtherRow], last: int) -> list[OtherRow]:
    """Those with figures that come straight after the row `last`."""
    own = [row for count, row in enumerate(rows, 1) if row.number == last + count]
    return [row for row in own if row.has_figures]


def _absorb(draft: _Draft, rows: list[OtherRow], key: Key, ending: bool) -> None:
    """Leaves out notes and summaries. `ending` says that they are at an end of the table."""
    last = int(draft.rows[-1][-1]) if draft.rows and len(draft.rows[-1]) else None
    for row in rows:
        if _may_be_data(row, key, ending, attached=last in (None, row.number - 1)):
            draft.rows.append(np.array([row.number]))
            last = row.number
        elif row.has_figures or not ending:
            draft.left_out.append(row)


def _may_be_data(row: OtherRow, key: Key, ending: bool, attached: bool) -> bool:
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


def _table(grid: Grid, key: Key, draft: _Draft) -> Table:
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
