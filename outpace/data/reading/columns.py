"""Sorts a table's columns into dates, figures and text, and splits it at each column of dates."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from outpace.data.dates import infer_frequency
from outpace.data.reading import words
from outpace.data.reading.date_forms import month_columns, read_dates
from outpace.data.reading.grid import Grid, HeadedGrid, Mask, matches
from outpace.data.reading.headers import Heading, are_fields, read_headings
from outpace.data.reading.numbers import Kind, is_number, kinds_of
from outpace.data.reading.rows import date_cells
from outpace.data.reading.timeline import Timeline, read_timeline, row_numbers
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions

_DATE_PARTS = {"year": 0, "jahr": 0, "month": 1, "monat": 1, "day": 2, "tag": 2}
_ODD_FIGURE = r"^\W*\d+[.,]\d+[^.]*$|^\W*\d+ ?[a-z]{1,4}$|^-?(?i:inf|infinity)$"
_EVENT = r"(?i)^[\d.,:/]+ +(dividend|stock split|capital gain)s?$"
_Block = tuple[list[int], range]


@dataclass(frozen=True)
class Part:
    """A table, or one of those that stand side by side in it. Columns go by their positions."""

    grid: Grid
    headings: list[Heading]
    timeline: Timeline
    options: ReadOptions
    figures: list[int]
    texts: Sequence[int] = ()
    spare: Sequence[int] = ()  # Further dates, parts of dates and row numbers.
    remarks: tuple[Remark, ...] = ()

    def names(self, columns: Sequence[int]) -> dict[int, str]:
        """The headings of `columns`, by position."""
        return {at: self.headings[at].name for at in columns}


def parts_of(table: HeadedGrid, options: ReadOptions, file_name: str | None) -> Iterator[Part]:
    """One part for each column of dates. Only empty columns and pandas' index are in none."""
    table = _with_row_names(table)
    whole = np.asarray(table.grid[:5].test(matches, r"^-?\d+(\.0)?$").all(axis=0))
    times, is_split = _time_columns(table, whole)
    headings = read_headings(table, times, file_name)
    names = [each.name for each in headings]
    worded, empty = _text_columns(table, times, names)
    blocks = [(times, range(len(names)))] if is_split else _blocks(names, times, options)
    for time, columns in blocks:
        grid, own = table.grid, [at for at in columns if at not in time and at not in empty]
        if len(blocks) > 1:  # Tables that stand side by side end at different rows.
            grid = grid[grid.test(matches, ".", columns=columns).any(axis=1)]
        spare = [at for at in own if time and whole[at] and _is_spare(grid, at, names[at], time)]
        spare += [at for at in own if at in times]
        figures = [at for at in own if at not in worded and at not in spare]
        if 0 in spare and not names[0] and row_numbers(grid.distinct(0)[0]) is not None:
            spare.remove(0)
        texts, remarks = [at for at in own if at in worded], table.remarks
        if len(figures) > 1 and not texts and are_fields([names[at] for at in figures]):
            # Quotes copied from a web page have rows such as "0.24 Dividend" among them.
            events = matches(grid.cells(figures[:1]), _EVENT)
            if events.any() and not events.all():
                text = "These rows announce dividends or splits, and were left out"
                remarks += tuple(Remark(text, False, str(row + 1)) for row in grid.rows[events])
                grid = grid[~events]
        timeline = read_timeline(grid, time, options)
        yield Part(grid, headings, timeline, options, figures, texts, spare, remarks)


def find_column(names: dict[int, str], name: str, option: str) -> list[int]:
    """The positions in `names` of `name`, which is the value of `option`."""
    found = [at for at, each in names.items() if each == name]
    if found := found or [at for at, each in names.items() if each.casefold() == name.casefold()]:
        return found
    choices = words.name_choices(names.values())
    raise InvalidDataError(f"{option} is {name!r}, and must be one of: {choices}.", f"/{option}")


def _with_row_names(table: HeadedGrid) -> HeadedGrid:
    """R writes no name, and no separator, for the column of dates."""
    *names, last = table.header[-1]
    if last or not all(names) or not names or words.means_date(names[0]) or len(table.header) > 1:
        return table
    shifted = "." in table.grid[:1].texts()[0][-1]
    return replace(table, header=[["", *names]]) if shifted else table


def _time_columns(table: HeadedGrid, whole: Mask) -> tuple[list[int], bool]:
    """The columns of dates, and whether they are the parts of one date.

    Where no cells look like dates, the columns of `whole` numbers may be dates or count the rows.
    """
    grid, kinds = table.grid, table.grid[:5].test(kinds_of)
    dates = grid[:5].test(date_cells).sum(axis=0)
    if found := np.flatnonzero((dates > 0) & (2 * dates >= (kinds > 0).sum(axis=0))).tolist():
        return found, False
    parts = {_DATE_PARTS.get(words.plain(name)): at for at, name in enumerate(table.header[-1])}
    if 0 in parts and 1 in parts:
        return [parts[part] for part in range(3) if part in parts], True
    dated = [any(map(words.means_date, stack)) for stack in zip(*table.header, strict=True)]
    if named := [at for at in range(grid.width) if dated[at] and (whole[at] or not at)]:
        return [at for at in named if row_numbers(grid.distinct(at)[0]) is None] or named[:1], False
    for at in sorted({*range(min(3, grid.width)), grid.width - 1}):
        if whole[at] and _is_calendar(grid[:10_000].distinct(at)[0]):
            return [at], False
    # Labels that are not understood may be in any order, so they are refused and not left out.
    labels = (kinds[:, 0] == Kind.TEXT).all() and len(grid[:5].distinct(0)[0]) == len(kinds)
    labels = labels and not words.asset_rank(table.header[-1][0]) and grid.width > 1
    is_time = not any(row[0] for row in table.header) or _is_counter(grid, 0)
    is_time = whole[0] and bool(is_time or month_columns(dict(enumerate(table.header[-1]))))
    return [0] if labels or is_time else [], False


def _is_counter(grid: Grid, at: int) -> bool:
    """Whether the column numbers the rows, from 0 or 1."""
    start = grid[:50].cells([at]).to_pylist()
    return len(grid) > 3 and any(start == [*map(str, range(n, n + len(start)))] for n in (0, 1))


def _is_spare(grid: Grid, at: int, name: str, time: list[int]) -> bool:
    """Whether a column of whole numbers is a part of the date, or numbers the rows."""
    is_date_part = words.means_date(name, strictly=True) and not name.isupper()
    return is_date_part or (at < time[0] and (_is_counter(grid, at) or not (at or name)))


def _is_calendar(texts: list[str]) -> bool:
    """Whether whole numbers under some other name make a calendar, as no prices would."""
    try:
        dates = read_dates(texts, None)[0]
    except InvalidDataError as error:
        return bool(error.errors)
    if np.isnat(dates).any() or len(dates) < 2:
        return False
    one_way = len(np.unique(np.sign(np.diff(dates).astype(int)))) == 1
    regular = bool(infer_frequency(np.unique(dates)))
    return one_way or regular if len(texts[0]) in (6, 8) else one_way and regular and len(dates) > 3


def _blocks(names: list[str], times: list[int], options: ReadOptions) -> list[_Block]:
    """Each column of dates, with the columns that it dates."""
    stems = {at: re.sub(r"[._ ]?\d+$", "", names[at]).casefold() for at in times}
    spans = [*map(range, [0, *times[1:]], [*times[1:], len(names)])]
    spaced = len(times) > 1 and all(np.diff([*times, len(names)]) > 1)
    if spaced and len({*stems.values()} - {""}) <= 1:
        return [([at], span) for at, span in zip(times, spans, strict=True)]
    chosen = [at for at in times if stems[at] == "date"] or times
    if options.date_column:
        chosen = find_column(dict(enumerate(names)), options.date_column, "date_column")[:1]
    elif len(chosen) > 1 or (spaced and not any(map(words.asset_rank, names))):
        listed = words.name_choices(names[at] for at in times)
        detail = f"Several columns hold dates. Say which to use with date_column: {listed}."
        raise InvalidDataError(detail, "/date_column")
    return [(chosen, range(len(names)))]


def _text_columns(
    table: HeadedGrid, times: list[int], names: list[str]
) -> tuple[set[int], set[int]]:
    """The columns of words, and those that have neither cells nor a name."""
    texts, empty = set(), set()
    numeric = is_number(table.grid.sample(12).test(kinds_of)).any(axis=0)
    for at in set(np.flatnonzero(~numeric).tolist()) - set(times):
        kinds = kinds_of(cells := table.grid.encoded(at)[0])
        # Cells such as "1.2x" are figures in a form that is unknown, and must be refused as such.
        if (is_number(kinds) | matches(cells, _ODD_FIGURE)).any():
            continue
        if Kind.TEXT in kinds or (words.asset_rank(names[at]) and matches(cells, r"^\pL+$").all()):
            texts.add(at)
        elif not kinds.any() and not (names[at] and table.header[-1][at]):
            empty.add(at)
    return texts, empty
