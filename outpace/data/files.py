"""Panels from files."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from outpace.data.archives import MOST_BYTES, Allowance, File, is_zip, unpacked
from outpace.data.building import as_panel, finished, require_values
from outpace.data.frames import frame_figures
from outpace.data.panel import MOST_CELLS, Panel
from outpace.data.reading import json_forms, workbooks
from outpace.data.reading.choosing import choose_table
from outpace.data.reading.dataframes import frame_table, load_parquet
from outpace.data.reading.decoding import WESTERN, decode
from outpace.data.reading.delimited import text_grid
from outpace.data.reading.figures import Figures
from outpace.data.reading.grid import Grid, HeadedGrid
from outpace.data.reading.layouts import read_table
from outpace.data.reading.pieces import PIECE_BYTES, frame_pieces, text_pieces
from outpace.data.reading.tables import MOST_TABLES, find_tables
from outpace.data.reading.words import clean_name
from outpace.data.remarks import Remark
from outpace.data.scenario_sets import as_scenario_set
from outpace.errors import InvalidDataError, OutpaceError
from outpace.specs.data import ReadOptions

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([-\d"\[\]{]|$))')
_MARKUP_START = re.compile(r"\s*<(!doctype|html|\?xml|table)", re.IGNORECASE)
_WESTERN = (
    f"The text is not Unicode, and was read as {WESTERN}. If names look wrong, give encoding."
)


def read_files(
    files: Sequence[File],
    options: ReadOptions,
    label: str | None = None,
    most_bytes: int = MOST_BYTES,
) -> Panel:
    """Several files, also those inside a zip, are joined by date; in a scenario set, stacked.

    Args:
        label: The data set's name, for an asset that nothing else names.
        most_bytes: What archives may expand to.
    """
    return _with_sound_advice(partial(_joined, files, label, most_bytes), _cleaned(options))


def read_frame(frame: pd.DataFrame, options: ReadOptions) -> Panel:
    """A DataFrame in any layout that a file may have."""

    def read(options: ReadOptions) -> Panel:
        if options.path_column:
            return as_scenario_set(((each, None) for each in frame_pieces(frame)), options)
        require_values(options)
        found = read_table(frame_table(frame), options, None)
        return finished([*filter(None, (as_panel(each, options) for each in found))], options)

    return _with_sound_advice(read, _cleaned(options))


def _cleaned(options: ReadOptions) -> ReadOptions:
    """The names in the options, spelled as those from files are."""
    lists = {key: [*map(clean_name, names)] for key, names in options if isinstance(names, list)}
    texts = {key: clean_name(name) for key, name in options if isinstance(name, str)}
    return options.model_copy(update=lists | texts)


def _with_sound_advice(read: Callable[[ReadOptions], Panel], options: ReadOptions) -> Panel:
    """Reads. Advice to change `values` is tried before it is given, as it may only lead back."""
    try:
        return read(options)
    except InvalidDataError as error:
        if not options.values or _pointer(error) != "/values":
            raise
        first = error.with_traceback(None)  # Frees the first attempt's arrays.
    other = "prices" if options.values == "returns" else "returns"
    for unit in [None] if other == "prices" else [None, "percent"]:
        try:
            read(options.model_copy(update={"values": other, "unit": unit, "return_type": None}))
        except OutpaceError as error:
            if isinstance(error, InvalidDataError) and _pointer(error) in (
                "/values",
                "/unit",
                "/signals",
            ):
                second = error.detail
                continue
        raise first
    one, two = (re.split(r"\.(?: Say| Leave| For|$)", each)[0] for each in (first.detail, second))
    raise InvalidDataError(
        f"The figures are neither prices nor returns. As {options.values}: {one}. As {other}: "
        f"{two}. Correct them or leave them empty, choose others with columns or value_column, or "
        "list the column in signals. If their size is all that is wrong, say unit=decimal.",
        "/signals",
    )


def _pointer(error: OutpaceError) -> str | None:
    return error.errors[0].pointer if error.errors else None


def _joined(
    files: Sequence[File], label: str | None, most_bytes: int, options: ReadOptions
) -> Panel:
    allowance = Allowance(most_bytes)
    skipped: list[str] = []
    files = [each for file in files for each in unpacked(file, allowance, skipped)]
    wanted = options.table
    if wanted and (picked := [each for each in files if wanted in _names_of(each)]):
        files, options = picked, options.model_copy(update={"table": None})
    notes = _notes("These files are of no known kind, and were left out", skipped)
    if options.path_column:
        pieces = (
            (each, file.stem)
            for file in files
            for each in _pieces(file.content, options, allowance)
        )
        return as_scenario_set(pieces, options).remarking(*notes)
    panels: list[Panel] = []
    cells = 0
    for file in files:
        try:
            name = clean_name(file.stem or label or "") or None
            settled, found = _read(file.content, options, name, allowance)
            panels += filter(None, (as_panel(figures, settled) for figures in found))
        except OutpaceError as error:
            if len(files) == 1 or not file.name:
                raise
            raise type(error)(f"In {file.name[:200]!r}: {error.detail}", _pointer(error)) from None
        if (cells := cells + sum(figures.values.size for figures in found)) > MOST_CELLS:
            raise InvalidDataError(f"The files hold over {MOST_CELLS:,} figures.")
    return finished(panels, options).remarking(*notes)


def _names_of(file: File) -> list[str]:
    return [clean_name(name) for name in (file.name, file.stem) if name]


def _notes(text: str, names: Iterable[str]) -> list[Remark]:
    return [Remark(text, False, clean_name(name)) for name in names]


def _read(
    content: bytes, options: ReadOptions, name: str | None, allowance: Allowance
) -> tuple[ReadOptions, list[Figures]]:
    """Also returns the options, as JSON may say what its numbers are."""
    options, found = _table(content, options, allowance)
    if isinstance(found, pd.DataFrame):
        return options, [frame_figures(found, options)]
    return options, [*read_table(found, options, name)]


def _pieces(content: bytes, options: ReadOptions, allowance: Allowance) -> Iterator[HeadedGrid]:
    """The file's table: in pieces if it is Parquet, or long text that can be cut at line ends."""

    def whole(content: bytes) -> HeadedGrid:
        found = _table(content, options, allowance)[1]
        return frame_table(found) if isinstance(found, pd.DataFrame) else found

    if content.startswith(b"PAR1"):
        return frame_pieces(load_parquet(content, allowance))
    start = content[:1000].decode("latin-1")  # Workbooks and UTF-16 have NULs there.
    if len(content) > PIECE_BYTES and "\0" not in start and not _JSON_START.match(start):
        return text_pieces(content, options.encoding, whole)
    return iter([whole(content)])


def _table(
    content: bytes, options: ReadOptions, allowance: Allowance
) -> tuple[ReadOptions, HeadedGrid | pd.DataFrame]:
    """The table that the options choose; a DataFrame for JSON in Outpace's own form."""
    notes: list[Remark] = []
    if content.startswith(b"%PDF"):
        raise InvalidDataError("The file is a PDF. Download the data as CSV or xlsx.")
    if is_zip(content) or content.startswith(_OLD_EXCEL):
        grids, hidden = workbooks.sheets(content, allowance)
        tables = _tables_in(grids, options)
        notes = _notes("These sheets are hidden, and were left out", hidden)
    elif content.startswith(b"PAR1"):
        tables = [frame_table(load_parquet(content, allowance))]
    else:
        text, encoding = decode(content, options.encoding)
        notes = [Remark(_WESTERN, False)] * (encoding == WESTERN and not options.encoding)
        if _MARKUP_START.match(text):
            raise InvalidDataError(
                "The file is a web page or XML, whatever its name. If a spreadsheet opens it, save "
                "it as xlsx or CSV."
            )
        if not _JSON_START.match(text):
            require_values(options)
            tables = find_tables(text_grid(text), options.header)
        elif own := json_forms.own_form(document := json_forms.load_json(text)):
            return _with_values(options, own[0]), own[1]
        elif not (tables := _tables_in(json_forms.json_grids(document), options)):
            raise InvalidDataError(f"The JSON holds no table. {json_forms.JSON_FORM}")
        del text
    require_values(options)
    table = choose_table(tables, options.table)
    return options, replace(table, remarks=(*table.remarks, *notes))


def _with_values(options: ReadOptions, values: str) -> ReadOptions:
    if options.values not in (None, values):
        raise InvalidDataError(
            f"values is {options.values}, but the JSON holds {values}.", "/values"
        )
    return options.model_copy(update={"values": values})


def _tables_in(grids: Iterable[Grid], options: ReadOptions) -> list[HeadedGrid]:
    """A sheet of notes may have numbers and yet no table."""
    tables, failures = [], {}
    for count, grid in enumerate(grids):
        if count == MOST_TABLES:
            raise InvalidDataError(f"The file holds over {MOST_TABLES} sheets or parts.")
        try:
            tables += find_tables(grid, options.header)
        except InvalidDataError as error:
            failures[grid.name] = error
    if failures and not tables:
        raise next(iter(failures.values()))
    notes = [
        Remark(f"{name!r} was left out. {each.detail}", False) for name, each in failures.items()
    ]
    return [replace(table, remarks=(*table.remarks, *notes)) for table in tables]
