"""The parts that every report is made of. Each string in them is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from outpace.report.charts import Chart
from outpace.report.words import counted

_MOST_HOLDINGS = 15

Tone = Literal["good", "mixed", "bad", "neutral"]


@dataclass(frozen=True)
class Banner:
    tone: Tone
    headline: str
    detail: str


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    tone: Tone | None = None
    """Shows the text as a badge."""
    shade: int = 0
    """From -4, very bad, to 4, very good."""
    bar: tuple[float, float] | None = None
    """Where a bar's base and its tip lie, as shares of the cell's width."""


Row = Sequence[str | Cell]


@dataclass(frozen=True)
class Table:
    """A row of one cell heads the rows after it."""

    form: ClassVar[str] = "table"
    title: str
    head: Row
    rows: Sequence[Row]
    note: str = ""
    wide: bool = True


@dataclass(frozen=True)
class Fold:
    """Detail that stays closed until it is asked for."""

    form: ClassVar[str] = "fold"
    title: str
    blocks: Sequence[Chart | Table]


Block = Chart | Table | Fold


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    blocks: Sequence[Block]
    columns: Literal[2, 4] = 2


@dataclass(frozen=True)
class Report:
    kind: str
    title: str
    subtitle: str
    verdict: Banner
    basis: str
    """What the tiles were measured on."""
    tiles: Sequence[Tile]
    warnings: Sequence[str]
    sections: Sequence[Section]
    terms: Sequence[tuple[str, str]]
    """What was asked for, in words."""


def bars(values: Sequence[float], texts: Sequence[str]) -> list[Cell]:
    """A column of cells whose bars share a scale and a base at 0."""
    low, high = min(*values, 0), max(*values, 0)
    span = (high - low) or 1
    return [
        Cell(text, bar=(-low / span, (value - low) / span))
        for value, text in zip(values, texts, strict=True)
    ]


def shade(value: float, full: float) -> int:
    """The shade of `value`, where `full` or more earns the deepest."""
    return round(4 * max(-1, min(1, value / full))) if full else 0


def largest_first(head: Row, rows: Sequence[Row], noun: str, note: str = "") -> list[Block]:
    """A table of holdings, with all but its first rows folded away."""
    blocks: list[Block] = [Table("", head, rows[:_MOST_HOLDINGS], note)]
    if rest := rows[_MOST_HOLDINGS:]:
        blocks.append(Fold(f"The other {counted(len(rest), noun)}", [Table("", head, rest)]))
    return blocks


def folded(table: Table, long: bool) -> Block:
    """The table, behind a fold if it is long."""
    return Fold(table.title, [replace(table, title="", wide=True)]) if long else table
