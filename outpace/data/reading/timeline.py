"""Which column of a table tells the time, and the period that it gives each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outpace.data.dates import Dates, infer_frequency
from outpace.data.panel import require_size
from outpace.data.reading import words
from outpace.data.reading.grid import (
    Column,
    Rows,
    Table,
    as_texts,
    distinct,
    first_texts,
    is_text,
    take,
    trimmed,
)
from outpace.data.reading.labels import MONTHS, is_date, read_dates
from outpace.data.reading.numbers import Kind, kinds_of
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError

_PARTS = {"year": 0, "jahr": 0, "month": 1, "monat": 1, "day": 2, "tag": 2}


@dataclass(frozen=True)
class Timeline:
    """Row k of the table belongs to period `periods[k]`, of `count`, oldest first."""

    periods: NDArray[np.intp]
    count: int
    dates: Dates | None = None
    remarks: tuple[Remark, ...] = ()

    def label(self, row: int) -> str:
        period = self.periods[row]
        return f"period {period + 1}" if self.dates is None else str(self.dates[period])


def in_order(rows: int) -> Timeline:
    return Timeline(np.arange(rows), rows)


def read_timeline(column: Column, rows: Rows, order: str | None) -> Timeline:
    """From dates, or from whole numbers that count the periods."""
    texts, codes = distinct(column)
    require_size(len(texts), 1)
    if (counts := _counts(texts)) is not None:
        return Timeline(counts[codes], len(counts))
    reading = read_dates(texts, order)
    if np.isnat(reading.dates).any():
        row = int(np.isnat(reading.dates)[codes].argmax())
        raise InvalidDataError(
            f"Row {rows[row]} has {texts[codes[row]][:40]!r} where a date belongs"
            + (f", and it is none with date_order={order}." if order else ".")
            + " Write every date in one form, such as 2001-07-31.",
            "/date_order" if order else None,
        )
    dates, periods = np.unique(reading.dates, return_inverse=True)
    return Timeline(periods[codes], len(dates), dates, reading.remarks)


def _counts(texts: Sequence[str]) -> NDArray[np.intp] | None:
    """From 1600 on, consecutive integers are years."""
    texts = [text.removesuffix(".0") for text in texts]
    if not texts or not all(text.isascii() and text.isdigit() and len(text) < 7 for text in texts):
        return None
    numbers = np.array([int(text) for text in texts])
    consecutive = (np.diff(np.sort(numbers)) == 1).all()
    return numbers - numbers.min() if consecutive and numbers.min() < 1600 else None


def _dated_columns(table: Table) -> list[int]:
    """Those in which most of the first cells have the form of a date."""
    found = []
    for at, column in enumerate(table.columns):
        cells = (
            [cell.strip("\"'") for cell in first_texts(column, 5) if cell]
            if is_text(column)
            else []
        )
        if cells and 2 * sum(map(is_date, cells)) >= len(cells):
            found.append(at)
    return found


def time_columns(table: Table) -> list[int]:
    """Those that hold dates; without any, the one whose numbers are dates or count the rows."""
    if found := _dated_columns(table):
        return found
    named = [
        at
        for at in range(len(table.columns))
        if any(words.means_date(row[at]) for row in table.header)
        and (at == 0 or is_whole(table, at))
    ]
    if (
        dated := [at for at in named if _counts(distinct(table.columns[at])[0]) is None]
        or named[:1]
    ):
        return dated
    probed = sorted({*range(min(3, len(table.columns))), len(table.columns) - 1})
    if found := [at for at in probed if is_whole(table, at) and _runs_as_dates(table.columns[at])]:
        return found[:1]
    unnamed = not any(row[0] for row in table.header) and is_whole(table, 0)
    # Labels that are not understood may be in any order, so they are refused and not left out.
    starts = first_texts(table.columns[0], 5)
    labels = (kinds_of(pa.array(starts, pa.string())) == Kind.TEXT).all() and len(
        set(starts)
    ) == len(starts)
    labels = labels and words.asset_rank(table.header[-1][0]) is None and len(table.columns) > 1
    return [0] if unnamed or labels or is_counter(table, 0) else []


def is_counter(table: Table, at: int) -> bool:
    """Whether the column numbers the rows, from 0 or 1."""
    if len(table.rows) <= 3 or not is_whole(table, at):
        return False
    start = first_texts(table.columns[at], 50)
    return start[0] in ("0", "1") and start == [str(int(start[0]) + k) for k in range(len(start))]


def is_whole(table: Table, at: int) -> bool:
    cells = first_texts(table.columns[at], 5)
    return all(cell.removesuffix(".0").lstrip("-").isdigit() for cell in cells)


def _runs_as_dates(column: Column) -> bool:
    """Whether whole numbers under some other name make a calendar, as no prices would."""
    texts = distinct(column[:10_000])[0]
    try:
        dates = read_dates(texts, None).dates
    except InvalidDataError as error:
        return bool(error.errors)
    if np.isnat(dates).any() or len(dates) < 2:
        return False
    steps, regular = np.diff(dates).astype(int), bool(infer_frequency(np.unique(dates)))
    one_way = bool((steps > 0).all() or (steps < 0).all())
    if len(texts[0]) in (6, 8):
        return one_way or regular
    return one_way and regular and len(dates) > 3


def with_whole_dates(table: Table) -> Table:
    """Joins columns for the year, month and day, and unfolds a column for each month."""
    names = [words.plain(name) for name in table.header[-1]]
    months = {MONTHS[name]: at for at, name in enumerate(names) if name in MONTHS}
    if len(months) == 12:
        return _unfolded(table, [months[month] for month in range(1, 13)])
    parts = {_PARTS[name]: at for at, name in enumerate(names) if name in _PARTS}
    if not {0, 1} <= set(parts) or _dated_columns(table):
        return table
    used = [parts[part] for part in sorted(parts)]
    texts = [trimmed(as_texts(table.columns[at])) for at in used]
    kept = [at for at in range(len(names)) if at not in used]
    return replace(
        table,
        header=[["date", *(row[at] for at in kept)] for row in table.header],
        columns=[pc.binary_join_element_wise(*texts, "-"), *(table.columns[at] for at in kept)],
    )


def _unfolded(table: Table, months: list[int]) -> Table:
    """A fund's table of a row for each year. The months before and after its life are dropped."""
    years = first_texts(table.columns[0], len(table.rows))
    require_size(12 * len(years), 1)
    cells = [take(as_texts(table.columns[at]), np.arange(len(years))) for at in months]
    order = np.arange(12 * len(years)).reshape(12, -1).T[np.argsort(years, kind="stable")].ravel()
    values = pa.concat_arrays(cells).take(order).fill_null("")
    labels = [f"{years[at % len(years)]}-{at // len(years) + 1:02}" for at in order]
    filled = [at for at, cell in enumerate(values.to_pylist()) if any(map(str.isdigit, cell))]
    life = slice(filled[0], filled[-1] + 1) if filled else slice(None)
    columns = [pa.array(labels)[life], values[life]]
    rows = table.rows[order % len(years)][life]
    return replace(table, header=[["date", "return"]], columns=columns, rows=rows)
