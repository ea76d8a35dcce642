"""The period that each row of a table belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from outpace.data.dates import Dates
from outpace.data.panel import require_size
from outpace.data.reading.date_forms import read_dates
from outpace.data.reading.grid import Grid, Indices
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions


@dataclass(frozen=True)
class Timeline:
    """Row k of the table belongs to period `periods[k]`, of `count`, oldest first."""

    periods: Indices
    count: int
    dates: Dates | None = None
    remarks: tuple[Remark, ...] = ()


def read_timeline(grid: Grid, columns: Sequence[int], options: ReadOptions) -> Timeline:
    """From a column of dates or of row numbers, from columns for a date's parts, or from none."""
    if not len(grid):
        raise InvalidDataError(f"Column {columns[0] + 1} is headed as dates, and is empty.")
    if not columns:
        return Timeline(np.arange(len(grid)), len(grid))
    texts, codes = grid.distinct(columns[0])
    for parts, more in map(grid.distinct, columns[1:]):
        codes, pairs = pd.factorize(codes * len(parts) + more)
        require_size(len(pairs), 1)
        texts = [f"{texts[pair // len(parts)]}-{parts[pair % len(parts)]}" for pair in pairs]
    require_size(len(texts), 1)
    if (counts := row_numbers(texts)) is not None:
        return Timeline(counts[codes], len(counts))
    order = options.date_order
    days, remarks = read_dates(texts, order, options.time_zone)
    if np.isnat(days).any():
        row = int(np.isnat(days)[codes].argmax())
        raise InvalidDataError(
            f"Row {grid.rows[row] + 1} has {texts[codes[row]][:40]!r} where a date belongs"
            + (f", and it is none with date_order={order}." if order else ".")
            + " Write every date in one form, such as 2001-07-31.",
            "/date_order" if order else None,
        )
    dates, periods = np.unique(days, return_inverse=True)
    return Timeline(periods.astype(np.int32).take(codes), len(dates), dates, remarks)


def row_numbers(texts: Sequence[str]) -> Indices | None:
    """Consecutive integers, counted from 0; None for anything else. From 1600 on they are years."""
    texts = [text.removesuffix(".0") for text in texts]
    if not all(text.isascii() and text.isdigit() and len(text) < 7 for text in texts):
        return None
    numbers = np.array([int(text) for text in texts])
    consecutive = (np.diff(np.sort(numbers)) == 1).all()
    return numbers - numbers.min() if consecutive and numbers.min() < 1600 else None
