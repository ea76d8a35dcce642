"""Delimited text: its separator and its cells.

Arrow's CSV parser needs rows of one width, which titles, notes and short rows do not have. So it
is given a single column: each separator becomes a line end, and each line end a line that reads as
null. The quoting rules are the same, and it is quicker than a parse of many columns.
"""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from outpace.data.panel import MOST_CELLS
from outpace.data.reading.grid import Cells, Grid, mask, matches, on_threads, require_grid_size
from outpace.errors import InvalidDataError

_BLOCK_CHARACTERS = 2**20
_MOST_SPACED_ROWS = 2_000_000
_NULL = "\x1f"  # A control character, which becomes a space where the text has it.
_ROW_END = f"\n{_NULL}\n"

_DECLARED = re.compile(r'"?sep=([\t !#-~])', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_LINE_END = re.compile(r"\r\n?|\n|\Z")
_REST_OF_QUOTED_ROW = re.compile(r'[^"]*+"(?:[^"\r\n]|"[^"]*+")*+(?:\r\n?|\n|\Z)')
_SWALLOWED_ROW = r"\x1f\n\d[\d./-]{5,}\n"

_READING = csv.ReadOptions(use_threads=False, block_size=2**30, column_names=["cell"])
_TYPES = {"column_types": {"cell": pa.string()}, "check_utf8": False}
_CONVERTING = csv.ConvertOptions(**_TYPES, null_values=[_NULL], strings_can_be_null=True)


def text_grid(text: str) -> Grid:
    """Splits text at its commas, semicolons, tabs, bars or spaces."""
    separator = _separator(_LINE_END.split(text[: 2**20], 200)[:200])
    if separator == " ":
        text, separator = _with_tabs(text), "\t"
    blocks: list[Cells] = []
    count = 0
    for cells, broken in on_threads(lambda at: _parse(text[at], separator), [*_blocks(text)]):
        if broken is not None:
            row = sum(each.null_count for each in [*blocks, cells[:broken]]) + 1
            raise InvalidDataError(f"Row {row} opens a quotation mark that it never closes.")
        blocks.append(cells)
        if (count := count + len(cells) - cells.null_count) > MOST_CELLS:
            raise InvalidDataError(f"The file has more than the limit of {MOST_CELLS:,} cells.")
    return Grid.of_blocks(blocks)


def _blocks(text: str) -> Iterator[slice]:
    """Runs of whole rows. A line end inside a quoted cell ends no row."""
    start = 0
    while start < len(text):
        stop = next(_LINE_END.finditer(text, start + _BLOCK_CHARACTERS)).end()
        in_quotes = text.find('"', start, stop) >= 0 and text.count('"', start, stop) % 2
        if in_quotes and (rest := _REST_OF_QUOTED_ROW.match(text, stop)):
            stop = rest.end()
        yield slice(start, stop)
        start = stop


def _parse(text: str, separator: str) -> tuple[Cells, int | None]:
    """The cells, and which of them, if any, has a quotation mark that runs on into other rows."""
    if "\r" in text or _NULL in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n").replace(_NULL, " ")
    if '"' in text:
        text = re.sub(f'{re.escape(separator)} +"', lambda _: f'{separator}"', text)
    rows = (text if text.endswith("\n") else text + "\n").replace("\n", _ROW_END)
    octets, code = np.frombuffer(rows.encode(errors="replace"), np.uint8), ord(separator)
    # Each separator becomes a line feed. This is several times as quick as `replace`.
    lines = pa.py_buffer(octets ^ (octets == code).view(np.uint8) * np.uint8(code ^ ord("\n")))
    parse = csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False)
    cells = csv.read_csv(pa.BufferReader(lines), _READING, parse, _CONVERTING)[0].chunk(0)
    if '"' not in text or not mask(pc.match_substring(cells, "\n")).any():
        return cells, None
    broken = matches(cells, _SWALLOWED_ROW)
    broken[-1] = cells[-1].is_valid
    restored = pc.replace_substring(pc.replace_substring(cells, _ROW_END, "\r"), "\n", separator)
    return restored, int(broken.argmax()) if broken.any() else None


def _separator(lines: list[str]) -> str:
    """The one that most rows of figures have. A comma comes late, as it may be a decimal mark."""
    if declared := _DECLARED.match(lines[0]):
        return declared[1]
    lines = [_QUOTED.sub("0", line[:10_000]) for line in lines if line.strip()]
    rows = [line for line in lines if sum(map(str.isdigit, line[:60])) > len(line[:60]) / 4]
    rows = rows or lines
    for separator in ";\t|":
        if 2 * sum(separator in row.strip(" ") for row in rows) > len(rows):
            return separator
    names = [line for line in lines if line not in rows and re.search(r"[^\W\deE]", line)]
    if any("," in row for row in rows) and (not names or any("," in line for line in names)):
        return ","
    spaced = sum(bool(re.search(r"\d +[-(]?[\d.,]+\W*$", row[-80:])) for row in rows)
    if 2 * spaced > len(rows) and (not names or any(" " in line.strip() for line in names)):
        return " "
    return ";" if all(row.count(",") <= 1 and "." not in row for row in rows) else ","


def _with_tabs(text: str) -> str:
    """A gap between aligned columns cannot be seen, so every row of figures must be full."""
    require_grid_size(text.count("\n") + text.count("\r"), 1, _MOST_SPACED_ROWS)
    lines = [line.strip() for line in text.splitlines()]
    rows = [re.findall(r'"[^"]*"|[^ \t]+', line) for line in lines]
    widths = Counter(len(cells) for cells in rows if cells and cells[0][:1].isdigit())
    header = next((at - 1 for at, line in enumerate(lines) if line[:1].isdigit()), -1)
    if header >= 0 and len(rows[header]) > max(widths):  # Some names have a space in them.
        rows[header] = re.split(r"\s{2,}", lines[header])
        widths[len(rows[header])] += 1
    if len(widths) > 1:
        raise InvalidDataError(
            f"Spaces separate the columns, and rows have from {min(widths)} to {max(widths)} "
            "cells. Save the file with commas, semicolons or tabs."
        )
    return "\n".join(map("\t".join, rows))
