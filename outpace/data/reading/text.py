"""Delimited text: its encoding, its separator and its cells."""

import csv
import io
import re
from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from outpace.data.reading.bulk import Ends, plain_table
from outpace.data.reading.grid import Grid, Table, grid_of, require_grid_size
from outpace.data.reading.splitting import count_lines, splitter
from outpace.data.reading.tables import find_tables
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions

# Figures give too few letters to tell other encodings apart.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_HEAD_BYTES, _HEAD_LINES = 2**20, 200
_TAIL_BYTES, _TAIL_LINES = 2**19, 50
_MOST_SPACED_ROWS = 1_000_000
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
    head, tail = _end_lines(content)
    lines = [line.decode(errors="ignore").strip("\r\n") for line in head]
    separator = _separator(lines)
    if separator == " ":
        return tables_in_text(_with_tabs(content), options)
    width = _width(lines, separator)
    try:
        if tail:
            ends = Ends(head, tail, _grid(b"".join(head + tail), separator, width))
            if table := plain_table(content, ends, separator, options.decimal_mark):
                return [table]
        return find_tables(_grid(content, separator, width))
    except (pa.ArrowInvalid, csv.Error) as error:
        raise InvalidDataError(f"The rows cannot be told apart: {str(error)[:200]}.") from None


def _end_lines(content: bytes) -> tuple[list[bytes], list[bytes]]:
    """The first whole lines; and the last, if the file is large."""
    head = content[:_HEAD_BYTES].splitlines(keepends=True)
    if len(content) > _HEAD_BYTES and len(head) > 1:
        head.pop()
    large = len(content) > _HEAD_BYTES + _TAIL_BYTES
    tail = content[-_TAIL_BYTES:].splitlines(keepends=True)[1:] if large else []
    return head[:_HEAD_LINES], tail[-_TAIL_LINES:]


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
    require_grid_size(count_lines(content), 1, _MOST_SPACED_ROWS)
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


def _grid(content: bytes, separator: str, width: int) -> Grid:
    """Rows of another width, such as titles, are split one by one and put back in their places."""
    if not content or content.isspace():
        return Grid([])
    require_grid_size(max(count_lines(content), count_lines(content, b"\r")), width)
    uneven: dict[int, str] = {}

    def keep(row: Any) -> str:
        uneven[row.number - 1] = row.text
        return "skip" if len(uneven) <= _MOST_UNEVEN_ROWS else "error"

    even = splitter(separator, [False] * width, keep)(content)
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


def _blank_lines(content: bytes, separator: str) -> list[int]:
    rows = csv.reader(io.StringIO(content.decode(), newline=""), delimiter=separator)
    return [number for number, cells in enumerate(rows) if len(cells) < 2]
