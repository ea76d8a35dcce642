"""What each column is called, from one header row or several."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from outpace.data.reading import words
from outpace.data.reading.grid import Table

_UNNAMED = re.compile(r"Unnamed: \d+(_level_\d+)?")
_UNIT = re.compile(r"[(\[].*[)\]]|%|[$€£¥]|(in )?(percent|pct|%)|units?|USD|EUR|GBP|JPY|CHF")
_PERCENT_TITLE = re.compile(r"\bin (percent|%)|\(%\)", re.IGNORECASE)
_AFFIX = re.compile(r"[._ :|-]+")


@dataclass(frozen=True)
class Heading:
    """`name` is what the column is called. If that is a field, `asset` may say whose it is."""

    name: str
    asset: str | None = None
    in_percent: bool = False


def read_headings(table: Table, labels: Sequence[int]) -> list[Heading]:
    """`labels` are the columns of dates."""
    rows = [[_cleaned(cell) for cell in row] for row in table.header]
    figures = [at for at in range(len(table.columns)) if at not in labels]
    titled = any(_PERCENT_TITLE.search(cell) for row in table.heading for cell in row)
    percent = [titled or any(map(words.says_percent, cells)) for cells in zip(*rows, strict=True)]
    worded = [row for row in rows if not _all(row, figures, _UNIT)] or rows
    fields = max(worded, key=lambda row: sum(bool(words.field_of(row[at])) for at in figures))
    if are_fields([fields[at] for at in figures]):
        others = [row for row in rows if row is not fields]
        names, assets = fields, _owners(fields, others, [*table.heading, *rows], figures)
    else:
        names, assets = _split(_names(worded, figures, labels), figures)
    names = [
        next((row[at] for row in reversed(rows) if words.means_date(row[at])), name)
        if at in labels
        else name
        for at, name in enumerate(names)
    ]
    return [Heading(*each) for each in zip(names, assets, percent, strict=True)]


def are_fields(names: Sequence[str]) -> bool:
    """Whether these are one asset's open, close and so on. LOW and OPEN are also tickers."""
    named = [name for name in names if name]
    known = [name for name in named if words.field_of(name)]
    if not any(words.field_of(name) in words.PRICES + words.RETURNS for name in known):
        return False
    unmistakable = {name for name in known if len(name) > 4 or not name.isupper()}
    return 2 * len(known) > len(named) or len(unmistakable) >= 2


def _cleaned(cell: str) -> str:
    """Drops the name that pandas gives to a column without one, and joins a name's lines."""
    return "" if _UNNAMED.fullmatch(cell) else re.sub(r"\s*[\r\n]\s*", " ", cell)


def _all(row: list[str], figures: list[int], pattern: re.Pattern[str]) -> bool:
    return all(pattern.fullmatch(row[at]) for at in figures if row[at])


def _filled(row: list[str]) -> list[str]:
    """A name over several columns is written in the first of them."""
    filled = row[:1]
    for cell in row[1:]:
        filled.append(cell or filled[-1])
    return filled


def _are_distinct(names: Sequence[object]) -> bool:
    return len(set(names)) == len(names)


def _owners(
    fields: list[str], others: list[list[str]], above: list[list[str]], figures: list[int]
) -> list[str | None]:
    """The asset of each column, in a table of fields."""
    named = [at for at in figures if fields[at]]
    if not _are_distinct([fields[at] for at in named]):
        for row in map(_filled, reversed(others)):
            if _are_distinct([(row[at], fields[at]) for at in named]):
                return [*row]
    for row in above:
        label, *rest = [cell for cell in row if cell] or [""]
        if words.asset_rank(label) is not None and len(set(rest)) == 1 and row != fields:
            return [rest[0]] * len(fields)
    return [None] * len(fields)


def _names(rows: list[list[str]], figures: list[int], labels: Sequence[int]) -> list[str]:
    """The row that tells the columns apart, or else all of the rows together."""
    named = [at for at in figures if any(row[at] for row in rows)]
    telling = [row for row in rows if _are_distinct([row[at] for at in named])]
    telling = [row for row in telling if all(row[at] for at in named)]
    marked = [row for row in rows if any(words.means_date(row[at]) for at in labels)]
    labelled = [
        row for row in telling if any(words.asset_rank(row[at]) is not None for at in labels)
    ]
    if chosen := [row for row in telling if row in marked] or labelled or telling:
        return chosen[-1]
    levels = [_filled(row) for row in rows[:-1]] + rows[-1:]
    if not all(rows[-1][at] for at in named):  # The rows above are titles.
        return (marked or rows)[-1]
    return [
        " ".join(filter(None, cells)) if cells[-1] else "" for cells in zip(*levels, strict=True)
    ]


def _split(names: list[str], figures: list[int]) -> tuple[list[str], list[str | None]]:
    """Names such as AAPL.Close or Close_AAPL, if all are so and there are several fields."""
    pairs = {}
    for at in filter(names.__getitem__, figures):
        if (pair := _field_and_asset(names[at])) is None:
            return names, [None] * len(names)
        pairs[at] = pair
    fields = {words.field_of(field) for field, _ in pairs.values()}
    if len(fields) < 2 or not fields & {*words.PRICES, *words.RETURNS}:
        return names, [None] * len(names)
    split = [pairs.get(at, (name, None)) for at, name in enumerate(names)]
    return [field for field, _ in split], [asset for _, asset in split]


def _field_and_asset(name: str) -> tuple[str, str | None] | None:
    cuts = [(name[: cut.start()], name[cut.end() :]) for cut in _AFFIX.finditer(name[:200])]
    ways = [(end, start) for start, end in cuts] + cuts[::-1]
    return next(((field, asset) for field, asset in ways if asset and words.field_of(field)), None)
