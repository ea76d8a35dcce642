"""Delimited text. Arrow does the parsing, and holds no lock that other threads need."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import from_bytes

from outpace.data.reading import numbers
from outpace.data.reading.grid import Grid, Table, grid_of, mask, matches, require_grid_size
from outpace.data.reading.tables import find_tables, is_unbroken
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions

# Figures give too few letters to tell other encodings apart.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_HEAD_BYTES = 2**20
_HEAD_LINES = 200
_BLOCK_BYTES = 2**24
_MOST_UNEVEN_ROWS = 250_000

_DECLARED = re.compile(r'"?sep=([\t -~])', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')


def as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, tuple[Remark, ...]]:
    if not encoding and content.isascii() and b"\0" not in content[:100]:
        return content, ()
    among = [encoding] if encoding else _ENCODINGS
    fitting = from_bytes(content, cp_isolation=among, threshold=10, enable_fallback=False)
    texts = [each for each in fitting if "\0" not in str(each)]
    # The ranking is by how much a text looks like prose, but valid UTF-8 is no accident.
    found = min(texts, key=lambda each: each.encoding != "utf_8", default=None)
    if found is None:
        raise InvalidDataError(
            f"The file is not {encoding or 'Unicode or Western European'} text, an xlsx workbook, "
            "Parquet, zip or gzip. If it is text, give its encoding, such as cp1251 or gbk.",
            "/encoding",
        )
    note = "The text is not Unicode, and was read as cp1252. If names look wrong, give encoding."
    guessed = found.encoding == "cp1252" and not encoding
    return str(found).lstrip("\ufeff").encode(), (Remark(note, False),) * guessed


def tables_in_text(content: bytes, options: ReadOptions) -> list[Table]:
    """`content` is UTF-8."""
    head = content[:_HEAD_BYTES].splitlines(keepends=True)
    if len(content) > _HEAD_BYTES and len(head) > 1:
        head.pop()
    lines = [line.decode(errors="ignore").strip("\r\n") for line in head[:_HEAD_LINES]]
    separator = _separator(lines)
    if separator == " ":
        return tables_in_text(_with_tabs(content), options)
    width = _width(lines, separator)
    try:
        if len(content) > _HEAD_BYTES and options.decimal_mark != "comma":
            start = _grid(b"".join(head[:_HEAD_LINES]), separator, width)
            if table := _plain_table(content, start, separator):
                return [table]
        return find_tables(_grid(content, separator, width))
    except (pa.ArrowInvalid, csv.Error) as error:
        raise InvalidDataError(f"The rows cannot be told apart: {str(error)[:200]}.") from None


def _separator(lines: list[str]) -> str:
    """The one that most rows of figures have. A comma comes late, as it may be a decimal mark."""
    if lines and (declared := _DECLARED.match(lines[0])):
        return declared[1]
    lines = [_QUOTED.sub("0", line) for line in lines if line.strip()]
    rows = [line for line in lines if sum(map(str.isdigit, line[:60])) > len(line[:60]) / 4]
    rows = rows or lines
    for separator in ";\t|":
        if 2 * sum(separator in row.strip(" ") for row in rows) > len(rows):
            return separator
    names = [line for line in lines if re.search(r"[^\W\deE]", line) and line not in rows]
    if any("," in row for row in rows) and (not names or any("," in line for line in names)):
        return ","
    spaced = sum(bool(re.search(r"\d +[-(]?[\d.,]+\W*$", row[-80:])) for row in rows)
    if 2 * spaced > len(rows) and any(" " in line.strip() for line in names):
        return " "
    return ";" if all(row.count(",") <= 1 and "." not in row for row in rows) else ","


def _with_tabs(content: bytes) -> bytes:
    """A gap between aligned columns cannot be seen, so every row of figures must be full."""
    lines = [line.split() for line in content.splitlines()]
    widths = Counter(len(cells) for cells in lines if cells and cells[0][:1].isdigit())
    if len(widths) > 1:
        raise InvalidDataError(
            f"Spaces separate the columns, and rows have from {min(widths)} to {max(widths)} "
            "cells. Save the file with commas, semicolons or tabs."
        )
    return b"\n".join(b"\t".join(cells) + b"\t" * (len(cells) == 1) for cells in lines)


def _width(lines: list[str], separator: str) -> int:
    """That of the rows which hold most of the text."""
    weights: Counter[int] = Counter()
    for line in lines:
        weights[_QUOTED.sub("", line).count(separator) + 1] += len(line)
    return max(weights, key=weights.__getitem__, default=1)


def _parse(
    content: Any, separator: str, types: list[Any], skip: int = 0, uneven: Any = None
) -> Any:
    names = [str(number) for number in range(len(types))]
    return pyarrow.csv.read_csv(
        pa.BufferReader(content),
        # Only a single thread knows the numbers of uneven rows.
        pyarrow.csv.ReadOptions(
            use_threads=not uneven,
            block_size=_BLOCK_BYTES,
            column_names=names,
            skip_rows_after_names=skip,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=bool(uneven),
            ignore_empty_lines=False,
            invalid_row_handler=uneven,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict(zip(names, types, strict=True)),
            null_values=numbers.BLANKS,
        ),
    )


def _grid(content: bytes, separator: str, width: int) -> Grid:
    """Rows of another width, such as titles, are split one by one and put back in their places."""
    if not content or content.isspace():
        return Grid([])
    require_grid_size(_count_lines(content), width)
    uneven: dict[int, str] = {}

    def keep(row: Any) -> str:
        uneven[row.number - 1] = row.text
        return "skip" if len(uneven) <= _MOST_UNEVEN_ROWS else "error"

    even = _parse(content, separator, [pa.string()] * width, uneven=keep)
    blank_lines = partial(_blank_lines, content, separator) if width > 1 else list
    if not uneven:
        return Grid(even.columns, blank_lines=blank_lines)
    rows = [_split(number, text, separator) for number, text in uneven.items()]
    widest = max(width, *map(len, rows))
    require_grid_size(len(even) + len(rows), widest)
    others = grid_of([[*rows[0], *[""] * (widest - len(rows[0]))], *rows[1:]]).columns
    is_uneven = np.zeros(len(even) + len(rows), bool)
    is_uneven[list(uneven)] = True
    order = np.argsort(np.argsort(is_uneven, kind="stable"))
    padding = [pa.chunked_array([pa.repeat("", len(even))])] * (widest - width)
    pairs = zip(even.columns + padding, others, strict=True)
    columns = [pa.concat_arrays([*own.chunks, other]).take(order) for own, other in pairs]
    return Grid(columns, blank_lines=blank_lines)


def _split(number: int, text: str, separator: str) -> list[str]:
    if text.count('"') % 2 and "\n" in text.strip().replace("\r", "\n"):
        raise InvalidDataError(f"Row {number + 1} opens a quotation mark that is never closed.")
    lines = io.StringIO(text, newline="")
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])


def _count_lines(content: bytes) -> int:
    """In pieces, as `bytes.count` would hold up other threads."""
    octets, ending = np.frombuffer(content, np.uint8), 10 if b"\n" in content else 13
    starts = range(0, len(octets), _HEAD_BYTES)
    return sum(int(np.count_nonzero(octets[at : at + _HEAD_BYTES] == ending)) for at in starts)


def _blank_lines(content: bytes, separator: str) -> list[int]:
    rows = csv.reader(io.StringIO(content.decode(), newline=""), delimiter=separator)
    return [number for number, cells in enumerate(rows) if len(cells) < 2]


def _plain_table(content: bytes, start: Grid, separator: str) -> Table | None:
    """A large file that goes on as it starts has its figures parsed straight into floats."""
    try:
        (table,) = find_tables(start)
    except ValueError:
        return None
    skipped, figures = int(table.rows[0]) - 1, _plain_figures(table)
    if table.rows[-1] != len(start) or len(table.rows) != len(start) - skipped or not any(figures):
        return None
    require_grid_size(_count_lines(content), len(figures))
    types = [pa.float64() if each else pa.string() for each in figures]
    try:
        body = _parse(_without_last_blanks(content), separator, types, skipped)
    except pa.ArrowInvalid:
        return None
    whole = replace(table, columns=body.columns, rows=np.arange(len(body)) + skipped + 1)
    return whole if is_unbroken(whole) else None


def _plain_figures(table: Table) -> list[bool]:
    """Which columns start with plain numbers. Whole ones may be dates or names, so stay text."""
    if numbers.proven_mark(table.columns[:20]) != "point":
        return []
    cells = pa.concat_arrays(table.columns)
    blank = mask(pc.is_in(cells, pa.array(numbers.BLANKS)))
    tests = blank, matches(cells, r"^ *-?[\d.]+([eE][-+]?\d+)? *$"), matches(cells, r"^ *\d+ *$")
    blank, plain, whole = (each.reshape(len(table.columns), -1) for each in tests)
    dotted = matches(cells, r"\..*\.").reshape(blank.shape)
    figures = (blank | plain & ~dotted).all(axis=1) & ~whole.all(axis=1)
    return [bool(each) for each in np.ravel(figures)]


def _without_last_blanks(content: bytes) -> Any:
    tail = content[-1000:]
    return pa.py_buffer(content)[: len(content) - len(tail) + len(tail.rstrip(b"\r\n"))]
