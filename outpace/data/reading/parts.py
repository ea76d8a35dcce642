"""Sorts a table's columns into dates, figures and text, and parts it at each column of dates."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from outpace.data.reading import words
from outpace.data.reading.grid import Grid, Table, is_text, mask, spread, take, trimmed
from outpace.data.reading.headers import Heading, read_headings
from outpace.data.reading.numbers import Kind, is_number, kinds_of, proven_mark
from outpace.data.reading.timeline import (
    is_counter,
    is_whole,
    time_columns,
    with_whole_dates,
)
from outpace.data.reading.words import name_choices
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions

_ODD_FIGURE = r"^\W*\d+[.,]\d+[^.]*$|^\W*\d+ ?[a-z]{1,4}$|^-?(?i:inf|infinity)$"


@dataclass(frozen=True)
class Part:
    """A table, or one of those that stand side by side in it.

    Attributes:
        time: The column of dates, if there is one.
        figures: The columns of numbers; `texts` are the others.
        name: What to call an asset that the table does not name.
        mark: The decimal mark, if it is stated or proven.
    """

    table: Table
    headings: list[Heading]
    time: int | None
    figures: list[int]
    texts: list[int]
    name: str | None
    mark: str | None

    def names(self, columns: Sequence[int]) -> list[str]:
        return [self.headings[at].name for at in columns]


def parts_of(table: Table, options: ReadOptions, name: str | None) -> Iterator[Part]:
    table = with_whole_dates(_with_row_names(table))
    times = time_columns(table)
    headings, worded = read_headings(table, times), _text_columns(table)
    others = [column for at, column in enumerate(table.columns) if at not in times]
    mark = options.decimal_mark or table.mark or proven_mark(others)
    for time, columns in _blocks(headings, times, options):
        own = table if len(times) < 2 or time is None else _without_empty_rows(table, time, columns)
        if not len(own.rows):
            raise InvalidDataError("One of the columns of dates is empty.")
        used = [at for at in columns if not _is_spare(own, at, headings[at], time, worded)]
        figures = [at for at in used if at not in worded]
        yield Part(own, headings, time, figures, [at for at in used if at in worded], name, mark)


def _with_row_names(table: Table) -> Table:
    """R writes no name, and no separator, for the column of dates."""
    *names, last = table.header[-1]
    if last or not all(names) or not names or words.means_date(names[0]) or len(table.header) > 1:
        return table
    cells = Grid(table.columns[-1:]).texts([0])[0] if is_text(table.columns[-1]) else ["."]
    return replace(table, header=[["", *names]]) if "." in cells[0] else table


def find_column(headings: list[Heading], name: str, option: str, among: Sequence[int]) -> list[int]:
    names = {at: headings[at].name for at in among}
    found = [at for at in among if names[at] == name]
    found = found or [at for at in among if names[at].casefold() == name.casefold()]
    if not found:
        raise InvalidDataError(
            f"{option} is {name!r}, and must be one of: {name_choices(names.values())}.",
            f"/{option}",
        )
    return found


def _blocks(
    headings: list[Heading], times: list[int], options: ReadOptions
) -> list[tuple[int | None, list[int]]]:
    """Each column of dates, with the columns that it dates."""
    everything = range(len(headings))
    names = [re.sub(r"[._ ]?\d+$", "", headings[at].name).casefold() for at in times]
    stops = [*times[1:], len(headings)]
    spaced = all(stop - at > 1 for at, stop in zip(times, stops, strict=False))
    if len(times) > 1 and spaced and len({*names} - {""}) <= 1:
        return [
            (at, [*range(at + 1 if at != times[0] else 0, stop)])
            for at, stop in zip(times, stops, strict=True)
        ]
    if options.date_column:
        chosen = find_column(headings, options.date_column, "date_column", everything)[:1]
    else:
        chosen = [at for at, name in zip(times, names, strict=True) if name == "date"] or times
    long = any(words.asset_rank(each.name) is not None for each in headings)
    between = len(times) > 1 and times[-1] - times[0] >= len(times) and spaced and not long
    if len(chosen) > 1 or (between and not options.date_column):
        listed = name_choices(headings[at].name for at in times)
        raise InvalidDataError(
            f"Several columns hold dates. Say which to use with date_column: {listed}.",
            "/date_column",
        )
    return [(chosen[0] if chosen else None, [at for at in everything if at not in times + chosen])]


def _without_empty_rows(table: Table, time: int, columns: list[int]) -> Table:
    """Tables that stand side by side end at different rows."""
    own = [table.columns[at] for at in (time, *columns)]
    filled = np.any(
        [
            mask(pc.not_equal(trimmed(each), "")) if is_text(each) else ~np.isnan(each)
            for each in own
        ],
        axis=0,
    )
    if np.all(filled):
        return table
    kept, rows = [*table.columns], np.flatnonzero(filled)
    for at in time, *columns:
        kept[at] = take(kept[at], rows)
    return replace(table, columns=kept, rows=table.rows[filled], floats=None)


def _text_columns(table: Table) -> dict[int, bool]:
    """The columns that are not figures, and whether each is empty."""
    texts = [at for at, column in enumerate(table.columns) if is_text(column)]
    if not texts:
        return {}
    sample = Grid([table.columns[at] for at in texts]).cells(spread(len(table.rows), 12))
    found = {}
    for at in np.compress(~is_number(kinds_of(sample)).reshape(len(texts), -1).any(axis=1), texts):
        cells = trimmed(pc.unique(table.columns[at]))
        kinds = kinds_of(cells)
        # Cells such as "1.2x" are figures in a form that is unknown, and must be refused as such.
        odd = mask(pc.match_substring_regex(cells, _ODD_FIGURE))
        lettered = (kinds == Kind.MISSING).all() and mask(pc.utf8_is_alpha(cells)).all()
        letters = lettered and words.asset_rank(table.header[-1][at]) is not None
        if not (is_number(kinds) | odd).any() and (
            Kind.TEXT in kinds or letters or not kinds.any()
        ):
            found[int(at)] = not kinds.any()
    return {at: empty for at, empty in found.items() if not (empty and table.header[-1][at])}


def _is_spare(
    table: Table, at: int, heading: Heading, time: int | None, worded: dict[int, bool]
) -> bool:
    """An empty column with no name, row numbers, or a part of the date beside the whole."""
    if at == time or (worded.get(at) and not heading.name):
        return True
    if time is None or at in worded:
        return False
    if words.is_date_word(heading.name) and not heading.name.isupper() and is_whole(table, at):
        return True
    return at < time and (
        is_counter(table, at) or (at == 0 and not heading.name and is_whole(table, at))
    )
