"""Printing. Whatever is printed stays text: it holds no markup, and cannot steer the terminal."""

import re
import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

import typer
from pydantic_core import to_json
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Control characters, those that reverse or break a line, and halves of characters.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_DASHES = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
_UNLIMITED_WIDTH = 10_000
_LONGEST_WORD = 32
_GAP = 2


def text(words: str, style: str = "") -> Text:
    """`words` as they can be printed safely: what a terminal would act on is escaped."""
    shown = _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], words.translate(_DASHES))
    encoding = sys.stdout.encoding or "utf-8"
    return Text(shown.encode(encoding, "backslashreplace").decode(encoding), style)


def say(words: str = "", style: str = "") -> None:
    """Prints a line to standard output."""
    _console().print(text(words, style))


def note(words: str) -> None:
    """Prints to standard error, so that the next program in a pipe does not get it."""
    _console(stderr=True).print(text(words), soft_wrap=True)


def errors(lines: Iterable[str]) -> None:
    """Prints each line as an error, to standard error."""
    for line in lines:
        _console(stderr=True).print(Text("Error: ", "bold red") + text(line), soft_wrap=True)


def warnings(lines: Iterable[str], label: str = "Warning") -> None:
    """Prints each line after `label`, to standard output."""
    for line in lines:
        _console().print(Text(f"{label}: ", "yellow") + text(line))


def table(head: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1) -> None:
    """The first `words` columns lie to the left, and the figures after them to the right.

    No word or id is broken: columns that do not fit go into another table, below.
    """
    console = _console()
    if not console.is_terminal:  # A row stays on its line, for grep.
        console.width = _UNLIMITED_WIDTH
    columns = [list(map(text, each)) for each in zip_longest(head, *rows, fillvalue="")]
    for number, part in enumerate(_parts(columns, console.width)):
        shown = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
        shown.show_header = any(head)
        for at, width in _widths({at: columns[at] for at in part}, console.width).items():
            justify: Any = "left" if at < words else "right"
            shown.add_column(columns[at][0], justify=justify, overflow="fold", width=width)
        for row in list(zip(*(columns[at] for at in part), strict=True))[1:]:
            shown.add_row(*row)
        if number:
            console.line()
        console.print(shown)


def _narrowest(column: list[Text]) -> int:
    longest = max((cell_len(word) for cell in column for word in cell.plain.split()), default=1)
    return min(longest, _LONGEST_WORD)


def _parts(columns: list[list[Text]], room: int) -> list[list[int]]:
    """The numbers of the columns of each table. Each starts with the first."""
    needs, parts = [_narrowest(each) + _GAP for each in columns], [[0]]
    for at in range(1, len(columns)):
        if len(parts[-1]) > 1 and sum(needs[each] for each in (*parts[-1], at)) > room + _GAP:
            parts.append([0])
        parts[-1].append(at)
    return parts


def _widths(columns: dict[int, list[Text]], room: int) -> dict[int, int]:
    """Spare room keeps the cells on one line first, and then the headings."""
    widths = {at: _narrowest(each) for at, each in columns.items()}
    spare = room - sum(widths.values()) - _GAP * (len(widths) - 1)
    for first_row in 1, 0:
        for at, column in columns.items():
            wanted = max((cell.cell_len for cell in column[first_row:]), default=0)
            more = max(0, min(wanted - widths[at], spare))
            widths[at], spare = widths[at] + more, spare - more
    return widths


def csv(content: str) -> None:
    """Prints CSV. It is escaped on a terminal, and unchanged in a file or a pipe."""
    if sys.stdout.isatty():
        content = "\n".join(text(line).plain for line in content.split("\n"))
    typer.echo(content.encode(), nl=False)


def json(value: object) -> None:
    """Prints specs or plain data as indented JSON, in ASCII."""
    typer.echo(to_json(value, indent=2, ensure_ascii=True).decode())


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
