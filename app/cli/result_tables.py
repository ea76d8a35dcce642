"""A result for a person: the report's verdict and its main tables, in the report's words."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from app.cli import terminal
from outpace.report import compose
from outpace.report.document import Block, Cell, Fold, Row, Table, Tone
from outpace.specs.kinds import JobRequest, JobResult

SECTIONS = {
    "rcnn": (
        "What is assumed",
        "The goal",
        "Against the benchmark",
        "The evidence",
        "What it buys first",
        "A glide path",
    ),
    "sweep": ("Every run",),
    "deep_portfolio": ("Holdings", "Every size"),
    "backtest": ("Performance", "Stress tests", "Every ", "Resampled ", "The scenario set"),
}
"""By the kind of job, how the titles of the sections that are printed begin."""
_UNFOLDED = "What it buys first", "Holdings", "Every run"
_COLOURS: dict[Tone, str] = {"good": "green", "mixed": "yellow", "bad": "red", "neutral": ""}


def show_result(request: JobRequest, result: JobResult) -> None:
    """Prints what a job's report says, without its charts."""
    report = compose(request, result, {})
    terminal.say(report.title, "bold")
    terminal.say(report.subtitle)
    terminal.say()
    terminal.say(report.verdict.headline, f"bold {_COLOURS[report.verdict.tone]}")
    terminal.say(report.verdict.detail)
    _heading(report.basis)
    terminal.table(["", "", ""], [(each.label, each.value, each.note) for each in report.tiles], 3)
    for section in report.sections:
        if section.title.startswith(SECTIONS[result.kind]):
            unfolds = section.title in _UNFOLDED
            blocks = [each for each in section.blocks if unfolds or not isinstance(each, Fold)]
            for title, table in _tables(blocks, section.title):
                _heading(title)
                _show(table)
                if table.note:
                    terminal.say(table.note, "dim")
    if report.warnings:
        terminal.say()
        terminal.warnings(report.warnings)


def _show(table: Table) -> None:
    """A row that heads a group is a line of its own, or it would widen the first column."""
    for is_heading, rows in groupby(table.rows, lambda row: len(row) == 1 < len(table.head)):
        if is_heading:
            terminal.say()
            for row in rows:
                terminal.say(*_texts(row))
        else:
            terminal.table(_texts(table.head), map(_texts, rows))


def _heading(title: str) -> None:
    terminal.say()
    terminal.say(title, "bold")


def _tables(blocks: Sequence[Block], title: str) -> Iterator[tuple[str, Table]]:
    for block in blocks:
        if isinstance(block, Fold):
            yield from _tables(block.blocks, block.title)
        elif isinstance(block, Table):
            yield block.title or title, block


def _texts(row: Row) -> list[str]:
    cells = [each if isinstance(each, Cell) else Cell(each) for each in row]
    return [f"{each.text} ({each.note})" if each.note else each.text for each in cells]
