"""Finds the tables in a grid, among titles, notes, totals and empty rows.

A row that may be data with a fault stays in its table, to be refused there by its row and column.
Any other row that has figures, or that lies among the data, is named in a note.
"""

import re
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from outpace.data.reading import words
from outpace.data.reading.date_forms import NUMERIC_DATE, is_date
from outpace.data.reading.grid import Grid, HeadedGrid, Indices, matches, require_grid_size
from outpace.data.reading.numbers import Kind, is_number, kinds_of
from outpace.data.reading.rows import Key, OtherRow, find_key, sort_rows
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError

MOST_TABLES = 200
_LIKE_A_DATE = re.compile(r"\d[\W\d]*([^\W\d]{1,3}[\W\d]+)*")
_LEFT_OUT = "These rows are not data, and were left out"

Rows = list[OtherRow]


def find_tables(grid: Grid, has_header: bool = True) -> list[HeadedGrid]:
    """Each table in `grid`. Without a header there is one, whose columns are numbered."""
    key, notes, titles = find_key(grid), list[Remark](), []
    if not (key and key.dated) and (top := _row_of_dates(grid)) is not None:
        titles, notes = grid[:top].texts(), _left_out(_with_figures(grid[:top]))
        key = find_key(grid := _transposed(grid[top:]))
    if key is None:
        return []
    data, others = sort_rows(grid, key)
    heads = _heads(data, others, key) if has_header else [([], [])]
    edges = [0, *(header[0].number for _, header in heads[1:]), len(grid)]
    first = grid[data[data < edges[1]]] if len(heads) > 1 else None
    if first and len(first) < 4 and Kind.NUMBER not in first.test(kinds_of):
        # Details of an export may hold a date or a count, and so look like a table.
        notes += _left_out(_with_figures(first))
        heads, edges, data = heads[1:], [0, *edges[2:]], data[len(first) :]
    tables = []
    for (above, header), start, stop in zip(heads, edges, edges[1:], strict=False):
        own = [row for row in others if start <= row.number < stop]
        rows, left = _body(key, data[slice(*data.searchsorted([start, stop]))], header, own)
        body, names, over = replace(grid, rows=rows), _cells(header), titles + _cells(above)
        if not has_header:
            filled = np.asarray(body.sample(500).test(kinds_of).any(axis=0))
            names = [[str(at) if each else "" for at, each in enumerate(filled, 1)]]
        elif not header:
            _require_names_in_first_row(body, key, above)
            names, body = body[:1].texts(), body[1:]
        remarks = (*notes, *_left_out(grid[left]))
        tables.append(HeadedGrid(names, body, _title(grid, over), over, remarks))
    return tables


def _heads(data: Indices, others: Rows, key: Key) -> list[tuple[Rows, Rows]]:
    """For each table, the rows above its header, and the header. A repeated one starts none."""
    runs = {at: [*run] for at, run in groupby(others, lambda row: data.searchsorted(row.number))}
    heads: list[tuple[Rows, Rows]] = []
    first: dict[Any, Rows] = {0: []}
    for at, run in (first | runs).items():
        header = _header(run, key, top=not heads) if at < len(data) else []
        above = [row for row in run if not header or row.number < header[0].number]
        if not heads or (header and (above or _cells(header) != _cells(heads[-1][1]))):
            heads.append((above, header))
    if len(heads) > MOST_TABLES:
        raise InvalidDataError(f"The file holds over {MOST_TABLES} tables.")
    return heads


def _cells(rows: Rows) -> list[list[str]]:
    return [row.cells for row in rows]


def _header(run: Rows, key: Key, top: bool) -> Rows:
    """The last rows of `run` that name columns, with no other row between them."""
    naming = [row for row in run if _names_columns(row, key, top)]
    if top and not naming:  # The names may be numbers.
        naming = [row for row in run if Kind.NUMBER not in row.kinds and row.kinds.any()]
    header = naming[-1:]
    for row in reversed([row for row in run if header and row.number < header[0].number]):
        # Whole numbers may be ids, unless they stand beside a word such as Weight.
        labelled = row.label and not words.asset_rank(row.label) and Kind.TEXT not in row.kinds
        has_figures = row.has_figures if labelled else Kind.NUMBER in row.kinds
        if row.number + 1 < header[0].number or not row.kinds.any() or has_figures:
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


def _body(key: Key, data: Indices, header: Rows, others: Rows) -> tuple[Indices, list[int]]:
    """One table's rows of data, and those of the `others` that are left out and need a note."""
    names, top = _cells(header), header[-1].number if header else -1
    kept, left, last = [], [], data[-1]
    for row in [row for row in others if row.cells not in names]:
        inside = data[0] < row.number < data[-1]
        if row.number > top and _may_be_data(row, key, inside, attached=row.number <= last + 1):
            kept.append(row.number)
            last = max(last, row.number)
        elif row.has_figures or inside:
            left.append(row.number)
    return np.insert(data, data.searchsorted(kept), kept) if kept else data, left


def _may_be_data(row: OtherRow, key: Key, inside: bool, attached: bool) -> bool:
    """`attached` says that no empty row parts it from the end of the table."""
    labels = [row.label] if inside or row.label else [row.cells[0], row.cells[-1]]
    if row.label.startswith("#") or any(map(words.means_summary, labels)):
        return False
    if not row.has_figures:  # In a table of one column, a word may stand for a figure.
        return not row.kinds.size and (inside or bool(re.search(r"\d[.,]\d", row.label)))
    worded = key.dated and bool(row.label) and not any(map(str.isdigit, row.label))
    return inside or (attached and not worded) or bool(_LIKE_A_DATE.fullmatch(row.label[:40]))


def _with_figures(grid: Grid) -> Grid:
    return grid[is_number(grid.test(kinds_of)).any(axis=1)]


def _left_out(grid: Grid) -> list[Remark]:
    rows = zip(grid.rows + 1, map(_joined, grid.texts()), strict=True)
    return [Remark(_LEFT_OUT, False, f"row {number} ({text[:20]})") for number, text in rows]


def _require_names_in_first_row(grid: Grid, key: Key, above: Rows) -> None:
    """Whole numbers over undated figures are names, such as securities' ids."""
    if key.dated or len(grid) < 2 or Kind.NUMBER in kinds_of(grid[:1].cells()):
        cause = "no row above it has names"
        if above and len(above[-1].label.split()) + len(re.findall("[,;|]", above[-1].label)) > 1:
            cause = f"row {above[-1].number + 1} is a title, or a header with another separator"
        raise InvalidDataError(
            f"Row {grid.rows[0] + 1} holds numbers, and {cause}. The first row must name the "
            "columns, separated as the others are; or say header=false to number them.",
            "/header",
        )


def _title(grid: Grid, above: list[list[str]]) -> str:
    """The sheet's name, and the line above the header unless that is a sentence."""
    text = _joined(above[-1]) if above else ""
    return ": ".join(filter(None, [grid.name, "" if len(text) > 80 or text[-1:] == "." else text]))


def _joined(cells: list[str]) -> str:
    return ", ".join(filter(None, cells))


def _row_of_dates(grid: Grid) -> int | None:
    """The row that has the dates, if they run across the top and each row below is an asset."""
    last_columns = range(max(grid.width - 12, 1), grid.width)
    for number, cells in enumerate(grid[:-1][:20].texts(last_columns)):
        labels = [*filter(None, cells)]
        dated = all(is_date(label) or NUMERIC_DATE.fullmatch(label) for label in labels)
        if dated and len(labels) >= 3 and kinds_of(grid[[number + 1]].cells([0]))[0] == Kind.TEXT:
            return number
    return None


def _transposed(grid: Grid) -> Grid:
    """Each row that is more than a label becomes a column."""
    require_grid_size(grid.width, len(grid))
    places = np.arange(len(cells := grid.cells())).reshape(-1, grid.width)
    filled = matches(cells, ".")[places[:, 1:]].any(axis=1)
    return Grid.of_places(cells, places[filled].T, grid.name)
