"""What each column is called, from one header row or several."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from outpace.data.reading import words
from outpace.data.reading.grid import HeadedGrid

_UNNAMED = re.compile(r"Unnamed: \d+(_level_\d+)?")  # As pandas calls a column without a name.
_UNIT = re.compile(r"[(\[].*[)\]]|%|[$€£¥]|(in )?(percent|pct|%)|units?|USD|EUR|GBP|JPY|CHF|")
_PERCENT_TITLE = re.compile(r"\bin (percent|%)|\(%\)", re.IGNORECASE)
_AFFIX = re.compile(r"[._ :|-]+")

Row = list[str]


@dataclass(frozen=True)
class Heading:
    """A column's name. If that is a field, such as Close, `asset` may say whose it is."""

    name: str
    asset: str = ""
    units: frozenset[str] = frozenset()  # Those that its header, a title or the file's name has.


def read_headings(table: HeadedGrid, times: Sequence[int], file_name: str | None) -> list[Heading]:
    """One for each column. `times` are the columns of dates."""
    rows = [["" if _UNNAMED.fullmatch(cell) else cell for cell in row] for row in table.header]
    stacks = [*zip(*rows, strict=True)]
    named = [at for at, stack in enumerate(stacks) if any(stack) and at not in times]
    worded = [row for row in rows if not all(_UNIT.fullmatch(row[at]) for at in named)] or rows
    found = _fields_and_assets(worded, rows, table.above, named)
    names, assets = map(list, found or _split_names(_names(worded, named, times), named))
    for at in times:
        names[at] = next(filter(words.means_date, reversed(stacks[at])), names[at])
    titles = " ".join([*(cell for row in table.above for cell in row), table.title])
    shared = words.units_in(f"{titles} {file_name}") & {"log"}
    shared |= {"percent"} if _PERCENT_TITLE.search(titles) else set()
    units = [frozenset(shared.union(*map(words.units_in, stack))) for stack in stacks]
    return [*map(Heading, names, assets, units)]


def are_fields(names: Iterable[str]) -> bool:
    """Whether these are one asset's open, close and so on. LOW and OPEN are also tickers."""
    named = [name for name in names if name]
    known = [name for name in named if words.field_of(name)]
    if not any(words.field_of(name) in words.PRICES + words.RETURNS for name in known):
        return False
    unmistakable = {name for name in known if len(name) > 4 or not name.isupper()}
    return 2 * len(known) > len(named) or len(unmistakable) >= 2


def _filled(row: Row) -> Row:
    """A name over several columns is written in the first of them."""
    return list(accumulate(row, _cell_or_before))


def _cell_or_before(before: str, cell: str) -> str:
    return cell or before


def _tell_apart(columns: list[int], *rows: Row) -> bool:
    """Whether the first row names each of `columns`, and the rows together differ in each."""
    stacks = {tuple(row[at] for row in rows) for at in columns}
    return len(stacks) == len(columns) and all(stack[0] for stack in stacks)


def _fields_and_assets(
    worded: list[Row], rows: list[Row], above: Sequence[Row], named: list[int]
) -> tuple[Row, Row] | None:
    """If one row names fields: that row, and the asset of each column where another names it."""
    own = max(worded, key=lambda row: sum(bool(words.field_of(row[at])) for at in named))
    fields = own
    if own is not worded[-1] and not all(own[at] for at in named):
        if _tell_apart([at for at in named if worded[-1][at]], worded[-1]):
            return None  # It only groups columns that have names of their own.
        fields = _filled(own)
    named = [at for at in named if fields[at]]
    if not are_fields([fields[at] for at in named]):
        return None
    others = [row for row in rows if row is not own]
    if not _tell_apart(named, fields):
        owners = [row for row in map(_filled, others) if _tell_apart(named, fields, row)]
        # Among three rows or more, one with holes is part of names that run down their columns.
        owners = [row for row in owners if len(worded) < 3 or all(row[at] for at in named)]
        return (fields, owners[-1]) if owners else None
    for row in [*above, *others]:
        label, *rest = [*filter(None, row)] or [""]
        if words.asset_rank(label) and len(set(rest)) == 1:
            return fields, rest[:1] * len(fields)
    return fields, [""] * len(fields)


def _names(rows: list[Row], named: list[int], times: Sequence[int]) -> Row:
    """The row that tells the columns apart, or else all of the rows together."""
    telling = [row for row in rows if _tell_apart(named, row)]
    dated = [row for row in rows if any(words.means_date(row[at]) for at in times)]
    tickers = [row for row in telling if any(words.asset_rank(row[at]) for at in times)]
    if chosen := [row for row in telling if row in dated] or tickers or telling:
        return chosen[-1]
    if not all(rows[-1][at] for at in named):  # The rows above are titles.
        return (dated or rows)[-1]
    # Either each name is written down its own column, or the upper rows name groups of columns.
    if len(rows) < 3 or not _tell_apart(named, *rows[::-1]):
        rows = [*map(_filled, rows[:-1]), rows[-1]]
    return [" ".join(filter(None, cells)) * bool(cells[-1]) for cells in zip(*rows, strict=True)]


def _split_names(names: Row, named: list[int]) -> tuple[Row, Row]:
    """Splits names such as AAPL.Close or Close_AAPL, if all are so and there are several fields."""
    fields, assets, unsplit = [*names], [""] * len(names), (names, [""] * len(names))
    for at, name in [(at, names[at]) for at in named if names[at]]:
        cuts = [(name[: cut.start()], name[cut.end() :]) for cut in _AFFIX.finditer(name)]
        ways = [(end, start) for start, end in cuts] + cuts[::-1]
        if not (ways := [way for way in ways if way[1] and words.field_of(way[0])]):
            return unsplit
        fields[at], assets[at] = ways[0]
    kinds = {words.field_of(fields[at]) for at in named if names[at]}
    return (
        (fields, assets) if len(kinds) > 1 and kinds & {*words.PRICES, *words.RETURNS} else unsplit
    )
