"""Panels from files."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd

from outpace.data.archives import MOST_BYTES, Allowance, File, is_zip, unpacked
from outpace.data.building import as_panel, finished, require_values
from outpace.data.frames import frame_figures
from outpace.data.panel import MOST_CELLS, Panel
from outpace.data.reading import documents, workbooks
from outpace.data.reading.choosing import choose_table
from outpace.data.reading.figures import Figures
from outpace.data.reading.grid import Grid, Table
from outpace.data.reading.layouts import read_table
from outpace.data.reading.tables import MOST_TABLES, find_tables
from outpace.data.reading.text import as_utf8, tables_in_text
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError, OutpaceError
from outpace.specs.data import ReadOptions

_JSON_START = re.compile(rb'\s*(\{\s*("|\}|$)|\[\s*([-\d"\[\]{]|$))')
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel file. Save it as xlsx or CSV",
    rb"%PDF": "a PDF. Download the data as CSV or xlsx",
    rb"(?i)\s*<(!doctype|html|\?xml|table)": "a web page or XML. Download the data as CSV or xlsx",
}


def read_file(content: bytes, options: ReadOptions, name: str | None = None) -> Panel:
    """Any kind of file, told by its content. `name` is the file's, and may name its asset."""
    return read_files([File(content, name)], options)


def read_files(
    files: Sequence[File],
    options: ReadOptions,
    label: str | None = None,
    most_bytes: int = MOST_BYTES,
) -> Panel:
    """Several files, also those inside a zip, are joined by date.

    Args:
        label: The data set's name, for an asset that nothing else names.
        most_bytes: What archives may expand to.
    """
    allowance = Allowance(most_bytes)
    files = [each for file in files for each in unpacked(file, allowance)]
    if picked := [
        each for each in files if options.table and options.table in (each.name, each.stem)
    ]:
        files, options = picked, options.model_copy(update={"table": None})
    panels: list[Panel] = []
    cells = 0
    for file in files:
        with _blaming(file.name if len(files) > 1 else None):
            settled, found = _read(file.content, options, file.stem or label, allowance)
            panels += filter(None, (as_panel(figures, settled) for figures in found))
        if (cells := cells + sum(figures.values.size for figures in found)) > MOST_CELLS:
            raise InvalidDataError(f"The files hold over {MOST_CELLS:,} figures.")
    return finished(panels, options)


def read_frame(frame: pd.DataFrame, options: ReadOptions) -> Panel:
    """A DataFrame in any layout that a file may have."""
    require_values(options)
    found = read_table(documents.frame_table(frame), options, None)
    return finished([*filter(None, (as_panel(each, options) for each in found))], options)


@contextmanager
def _blaming(name: str | None) -> Iterator[None]:
    try:
        yield
    except OutpaceError as error:
        if name is None:
            raise
        pointer = error.errors[0].pointer if error.errors else None
        raise type(error)(f"In {name[:200]!r}: {error.detail}", pointer) from None


def _read(
    content: bytes, options: ReadOptions, name: str | None, allowance: Allowance
) -> tuple[ReadOptions, list[Figures]]:
    """Also returns the options, as JSON may say what its numbers are."""
    remarks: tuple[Remark, ...] = ()
    _refuse_other_formats(content)
    if is_zip(content):
        tables = _in_grids(workbooks.sheets(content, allowance))
    elif content.startswith(b"PAR1"):
        tables = [documents.frame_table(documents.load_parquet(content, allowance))]
    else:
        content, remarks = as_utf8(content, options.encoding)
        if not _JSON_START.match(content):
            require_values(options)
            tables = tables_in_text(content, options)
        elif own := documents.own_form(document := documents.load_json(content)):
            options = _with_values(options, own[0])
            return options, [frame_figures(own[1], options)]
        elif not (tables := _in_grids(documents.json_grids(document))):
            raise InvalidDataError(f"The JSON holds no table. {documents.JSON_FORM}")
    require_values(options)
    table = choose_table(tables, options.table)
    return options, read_table(replace(table, remarks=table.remarks + remarks), options, name)


def _refuse_other_formats(content: bytes) -> None:
    for start, what in _OTHER_FORMATS.items():
        if re.match(start, content[:1000]):
            raise InvalidDataError(f"The file is {what}.")


def _with_values(options: ReadOptions, values: str) -> ReadOptions:
    if options.values not in (None, values):
        raise InvalidDataError(
            f"values is {options.values}, but the JSON holds {values}.", "/values"
        )
    return options.model_copy(update={"values": values})


def _in_grids(grids: Iterator[Grid]) -> list[Table]:
    """A sheet of notes may have numbers and yet no table."""
    tables, failures = [], []
    for count, grid in enumerate(grids):
        if count == MOST_TABLES:
            raise InvalidDataError(f"The file holds over {MOST_TABLES} sheets or parts.")
        try:
            tables += find_tables(grid)
        except InvalidDataError as error:
            failures.append(error)
    if failures and not tables:
        raise failures[0]
    skipped = tuple(
        Remark(f"A sheet or part was left out. {each.detail}", False) for each in failures[:5]
    )
    return [replace(table, remarks=table.remarks + skipped) for table in tables]
