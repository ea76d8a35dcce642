"""Which of a file's tables to read."""

from dataclasses import replace

from outpace.data.reading.grid import Table
from outpace.data.reading.words import name_choices
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError


def choose_table(tables: list[Table], wanted: str | None) -> Table:
    """The table that `wanted` numbers or names, or else the only one. Refuses with a list."""
    if not tables:
        raise InvalidDataError(
            "Found 0 rows of numbers. Give a table with a row for each date; its first row "
            "must name the columns."
        )
    if wanted is None:
        # Beside a history, a row or two of numbers is a cover sheet or a summary.
        longest = max(len(table.grid) for table in tables)
        found = [table for table in tables if len(table.grid) > 2 or longest < 12]
    else:
        found = _called(tables, wanted)
    if len(found) != 1:
        listed = name_choices((_describe(*each) for each in enumerate(tables, 1)), "; ")
        cause = (
            f"The file holds {len(tables)} tables"
            if wanted is None
            else f"No one table is {wanted!r}"
        )
        raise InvalidDataError(
            f"{cause}. Choose with table, by number or name, as in table=1: {listed}.", "/table"
        )
    (table,) = found
    number = next(number for number, each in enumerate(tables, 1) if each is table)
    note = Remark(f"Of {len(tables)} tables, this is {_describe(number, table)}.", False)
    return replace(table, remarks=table.remarks + (note,) * (len(tables) > 1))


def _called(tables: list[Table], wanted: str) -> list[Table]:
    """By number, else by title, else by a part of the title."""
    name = wanted.casefold()
    return (
        [table for number, table in enumerate(tables, 1) if wanted == str(number)]
        or [table for table in tables if table.title.casefold() == name]
        or [table for table in tables if name in table.title.casefold() and not name.isdigit()]
    )


def _describe(number: int, table: Table) -> str:
    title = table.title or ", ".join(filter(None, table.header[-1]))[:60]
    start = table.grid[:1].texts([0])[0][0][:30]
    return f'{number} "{title}" ({len(table.grid):,} rows{f" from {start}" if start else ""})'
