"""Which of a file's tables to read."""

from dataclasses import replace

from outpace.data.reading.grid import HeadedGrid
from outpace.data.reading.words import name_choices
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError


def choose_table(tables: list[HeadedGrid], wanted: str | None) -> HeadedGrid:
    """The table with the number, title or part of a title that is `wanted`, or the only one."""
    if not tables:
        advice = "Give a table with a row for each date; its first row must name the columns."
        raise InvalidDataError(f"Found 0 rows of numbers. {advice}")
    numbered = dict(enumerate(tables, 1))
    if wanted is None:
        # Beside a history, a row or two of numbers is a cover sheet or a summary.
        longest = max(len(table.grid) for table in tables)
        found = [at for at, table in numbered.items() if len(table.grid) > 2 or longest < 12]
    else:
        name, titles = (
            wanted.casefold(),
            {at: each.title.casefold() for at, each in numbered.items()},
        )
        found = [at for at in numbered if name == str(at)]
        found = found or [at for at in numbered if name == titles[at]]
        found = found or [at for at in numbered if name in titles[at] and not name.isdigit()]
    if len(found) != 1:
        listed = name_choices((_describe(*each) for each in numbered.items()), "; ")
        cause = f"No one table is {wanted!r}" if wanted else f"The file holds {len(tables)} tables"
        advice = f"Choose with table, by number or name, as in table=1: {listed}."
        raise InvalidDataError(f"{cause}. {advice}", "/table")
    table = numbered[found[0]]
    note = Remark(f"Of {len(tables)} tables, this is {_describe(found[0], table)}.", False)
    return replace(table, remarks=table.remarks + (note,) * (len(tables) > 1))


def _describe(number: int, table: HeadedGrid) -> str:
    title = table.title or ", ".join(filter(None, table.header[-1]))[:60]
    start = table.grid[:1].texts([0])[0][0][:30]
    return f'{number} "{title}" ({len(table.grid):,} rows{f" from {start}" if start else ""})'
