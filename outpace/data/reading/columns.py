"""Sorts a table's columns into dates, figures and text, and splits it at each column of dates."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from outpace.data.dates import infer_frequency
from outpace.data.reading import words
from outpace.data.reading.date_forms import read_dates
from outpace.data.reading.grid import Grid, Mask, Table, matches
from outpace.data.reading.headers import Heading, read_headings
from outpace.data.reading.numbers import Kind, is_number, kinds_of
from outpace.data.reading.rows import date_cells
from outpace.data.reading.timeline import row_numbers
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions

_DATE_PARTS = {"year": 0, "jahr": 0, "month": 1, "monat": 1, "day": 2, "tag": 2}
_ODD_FIGURE = r"^\W*\d+[.,]\d+[^.]*$|^\W*\d+ ?[a-z]{1,4}$|^-?(?i:inf|infinity)$"


@dataclass(frozen=True)
class Part:
    """A table, or one of those that stand side by side in it. Columns go by their positions.

    Attributes:
        time: The column of dates, or those of the year, month and day, or none.
        figures: The columns of numbers.
        texts: The columns of words.
        spare: Further dates, parts of dates and row numbers, which are of no use.
    """

    grid: Grid
    headings: list[Heading]
    time: list[int]
    figures: list[int]
    texts: Sequence[int] = ()
    spare: Sequence[int] = ()
    remarks: tuple[Remark, ...] = ()

    def names(self, columns: Sequence[int]) -> list[str]:
        """The headings of `columns`."""
        return [self.headings[at].name for at in columns]


def parts_of(table: Table, options: ReadOptions, file_name: str | None) -> Iterator[Part]:
    """One part for each column of dates. Only empty columns and pandas' index are in none."""
    table = _with_row_names(table)
    head = table.grid[:5].cells()
    whole = matches(head, r"^-?\d+(\.0)?$").reshape(-1, table.grid.width).all(axis=0)
    times, is_split = _time_columns(table, whole)
    headings = read_headings(table, times, file_name)
    texts, empty = _text_columns(table, times, headings)
    blocks = [(times, range(len(headings)))] if is_split else _blocks(headings, times, options)
    for time, columns in blocks:
        grid = table.grid if len(blocks) == 1 else _without_empty_rows(table.grid, columns)
        own = [at for at in columns if at not in time and at not in empty]
        spare = {at for at in own if at in times}
        for at in [at for at in own if time and whole[at]]:
            name = headings[at].name
            is_date_part = words.means_date(name, strictly=True) and not name.isupper()
            if is_date_part or (at < time[0] and (_is_counter(grid, at) or not (at or name))):
                spare.add(at)
        figures = [at for at in own if at not in texts and at not in spare]
        if 0 in spare and not headings[0].name and row_numbers(grid.distinct(0)[0]) is not None:
            spare.remove(0)
        worded = [at for at in own if at in texts]
        yield Part(grid, headings, time, figures, worded, sorted(spare), table.remarks)


def find_column(headings: list[Heading], name: str, option: str, among: Sequence[int]) -> list[int]:
    """Those of `among` that are called `name`, which is the value of `option`."""
    names = {at: headings[at].name for at in among}
    found = [at for at in among if names[at] == name]
    found = found or [at for at in among if names[at].casefold() == name.casefold()]
    if not found:
        choices = words.name_choices(names.values())
        raise InvalidDataError(
            f"{option} is {name!r}, and must be one of: {choices}.", f"/{option}"
        )
    return found


def _with_row_names(table: Table) -> Table:
    """R writes no name, and no separator, for the column of dates."""
    *names, last = table.header[-1]
    if last or not all(names) or not names or words.means_date(names[0]) or len(table.header) > 1:
        return table
    shifted = "." in table.grid[:1].texts()[0][-1]
    return replace(table, header=[["", *names]]) if shifted else table


def _time_columns(table: Table, whole: Mask) -> tuple[list[int], bool]:
    """The columns of dates, and whether they are the parts of one date.

    Where no cells look like dates, numbers may be dates or count the rows. `whole` marks the
    columns that start with whole numbers.
    """
    grid, head = table.grid, table.grid[:5].cells()
    kinds = kinds_of(head).reshape(-1, grid.width)
    dates = date_cells(head).reshape(kinds.shape).sum(axis=0)
    if found := np.flatnonzero((dates > 0) & (2 * dates >= (kinds > 0).sum(axis=0))).tolist():
        return found, False
    parts = {_DATE_PARTS.get(words.plain(name)): at for at, name in enumerate(table.header[-1])}
    if 0 in parts and 1 in parts:
        return [parts[part] for part in range(3) if part in parts], True
    stacks = enumerate(zip(*table.header, strict=True))
    named = [
        at for at, stack in stacks if (whole[at] or not at) and any(map(words.means_date, stack))
    ]
    if named:
        return [at for at in named if row_numbers(grid.distinct(at)[0]) is None] or named[:1], False
    for at in sorted({*range(min(3, grid.width)), grid.width - 1}):
        if whole[at] and _is_calendar(grid[:10_000].distinct(at)[0]):
            return [at], False
    # Labels that are not understood may be in any order, so they are refused and not left out.
    labels = (kinds[:, 0] == Kind.TEXT).all() and len(grid[:5].distinct(0)[0]) == len(kinds)
    labels = labels and words.asset_rank(table.header[-1][0]) is None and grid.width > 1
    unnamed = not any(row[0] for row in table.header)
    return [0] * bool(labels or (whole[0] and (unnamed or _is_counter(grid, 0)))), False


def _is_counter(grid: Grid, at: int) -> bool:
    """Whether the column numbers the rows, from 0 or 1."""
    start = grid[:50].cells([at]).to_pylist()
    return len(grid) > 3 and any(start == [*map(str, range(n, n + len(start)))] for n in (0, 1))


def _is_calendar(texts: list[str]) -> bool:
    """Whether whole numbers under some other name make a calendar, as no prices would."""
    try:
        dates = read_dates(texts, None)[0]
    except InvalidDataError as error:
        return bool(error.errors)
    if np.isnat(dates).any() or len(dates) < 2:
        return False
    steps, regular = np.diff(dates).astype(int), bool(infer_frequency(np.unique(dates)))
    one_way = bool((steps > 0).all() or (steps < 0).all())
    return one_way or regular if len(texts[0]) in (6, 8) else one_way and regular and len(dates) > 3


def _blocks(
    headings: list[Heading], times: list[int], options: ReadOptions
) -> Sequence[tuple[list[int], range]]:
    """Each column of dates, with the columns that it dates."""
    everything = range(len(headings))
    names = [re.sub(r"[._ ]?\d+$", "", headings[at].name).casefold() for at in times]
    spans = [*map(range, [0, *times[1:]], [*times[1:], len(headings)])]
    spaced = len(times) > 1 and all(np.diff([*times, len(headings)]) > 1)
    if spaced and len({*names} - {""}) <= 1:
        return [([at], span) for at, span in zip(times, spans, strict=True)]
    if options.date_column:
        chosen = find_column(headings, options.date_column, "date_column", everything)[:1]
    else:
        chosen = [at for at, name in zip(times, names, strict=True) if name == "date"] or times
        is_long = any(words.asset_rank(each.name) is not None for each in headings)
        if len(chosen) > 1 or (spaced and not is_long):
            listed = words.name_choices(headings[at].name for at in times)
            raise InvalidDataError(
                f"Several columns hold dates. Say which to use with date_column: {listed}.",
                "/date_column",
            )
    return [(chosen, everything)]


def _without_empty_rows(grid: Grid, columns: range) -> Grid:
    """Tables that stand side by side end at different rows."""
    filled = matches(grid.cells(columns), ".").reshape(len(grid), -1).any(axis=1)
    return grid[filled]


def _text_columns(
    table: Table, times: list[int], headings: list[Heading]
) -> tuple[set[int], set[int]]:
    """The columns of words, and those that have neither cells nor a name."""
    grid, texts, empty = table.grid, set(), set()
    numeric = is_number(kinds_of(grid.sample(12).cells())).reshape(-1, grid.width).any(axis=0)
    for at in set(np.flatnonzero(~numeric).tolist()) - set(times):
        cells = grid.encoded(at)[0]
        kinds = kinds_of(cells)
        # Cells such as "1.2x" are figures in a form that is unknown, and must be refused as such.
        if (is_number(kinds) | matches(cells, _ODD_FIGURE)).any():
            continue
        is_ticker = words.asset_rank(headings[at].name) is not None
        if Kind.TEXT in kinds or (is_ticker and matches(cells, r"^\pL+$").all()):
            texts.add(at)
        elif not kinds.any() and not (headings[at].name and table.header[-1][at]):
            empty.add(at)
    return texts, empty
