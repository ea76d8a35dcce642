"""Panels as CSV and JSON files."""

import csv
import io
import json
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from outpace.data.archives import MOST_BYTES, File
from outpace.data.frames import from_frame
from outpace.data.joining import join
from outpace.data.panel import MOST_ASSETS, MOST_PERIODS, Panel
from outpace.errors import InvalidDataError, name_some
from outpace.specs.data import ReadOptions

_LABEL_COLUMNS = {"", "date", "dates", "datetime", "time", "timestamp", "period", "unnamed: 0"}
_LABEL_COLUMNS |= {"day", "week", "month", "quarter", "year"}
_JSON_FORM = 'Send {"dates": [...], "returns": {"asset": [...]}}, or "prices" for "returns".'


def read_files(
    files: Sequence[File],
    options: ReadOptions,
    label: str | None = None,
    most_bytes: int = MOST_BYTES,
) -> Panel:
    """Several files are joined by date."""
    return join([read_file(file.content, options, file.name) for file in files])


def read_file(content: bytes, options: ReadOptions, name: str | None = None) -> Panel:
    """UTF-8 text: comma-separated values under a header row, or JSON."""
    try:
        text = content.decode("utf-8-sig").lstrip()
    except UnicodeDecodeError as error:
        raise InvalidDataError(
            f"The file is not UTF-8 text (byte {error.start}). Save it as CSV UTF-8."
        ) from None
    if not text.startswith(("{", "[")):
        return from_frame(_read_csv(text), options)
    try:
        return _read_json(text, options)
    except UnicodeEncodeError:
        raise InvalidDataError("The JSON holds an escape that is half of a character.") from None


def _read_csv(text: str) -> pd.DataFrame:
    if "\0" in text:
        raise InvalidDataError("The file holds binary data. Save it as CSV UTF-8.")
    lines = io.StringIO(text, newline=None)
    try:
        header = next(csv.reader(lines, skipinitialspace=True), [])
        _check_header(header)
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame = pd.read_csv(
                lines,
                names=range(len(header)),
                index_col=False,
                skipinitialspace=True,
                nrows=MOST_PERIODS + 1,
                low_memory=False,
            )
    except (csv.Error, pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InvalidDataError(
            f"The rows do not fit the header of the first line ({str(error).strip()})."
        ) from None
    first = frame[0]
    # With a first column of dates, a row with nothing in it is no period. Without one, it is a gap.
    labelled = header[0].strip().lower() in _LABEL_COLUMNS or _looks_like_labels(first)
    frame.columns = pd.Index(header)
    if not labelled:
        return frame
    frame = frame.dropna(how="all")
    labels = pd.Index(frame.iloc[:, 0].convert_dtypes())
    return frame.iloc[:, 1:].set_axis(labels)


def _check_header(header: list[str]) -> None:
    if len(header) > MOST_ASSETS + 1:
        raise InvalidDataError(
            f"The file has {len(header):,} columns; the limit is {MOST_ASSETS:,}."
        )
    if not header or (len(header) == 1 and any(mark in header[0] for mark in ";\t|")):
        raise InvalidDataError("The first line must name the columns, with commas between them.")
    if len(header) > 1 and all(map(_is_fraction, header[1:])):
        raise InvalidDataError("The first line holds numbers; it must name the columns.")


def _is_fraction(cell: str) -> bool:
    return "." in cell and cell.strip().lstrip("-").replace(".", "", 1).isdigit()


def _looks_like_labels(column: "pd.Series[Any]") -> bool:
    """Text, or integers that count up by one or run one way as YYYYMM and YYYYMMDD dates do."""
    if column.dtype.kind not in "iu":
        return bool(pd.to_numeric(column.dropna()[:1], errors="coerce").isna().any())
    in_order = column.is_monotonic_increasing or column.is_monotonic_decreasing
    dated = column.astype(str).str.fullmatch(r"(1[6-9]|2[01])\d\d(0[1-9]|1[0-2])(\d\d)?").all()
    counting = len(column) > 3 and column[0] in (0, 1) and (column.diff()[1:] == 1).all()
    return bool((in_order and dated) or counting)


def _read_json(text: str, options: ReadOptions) -> Panel:
    try:
        body = json.loads(text, object_pairs_hook=_without_repeats, parse_int=float)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InvalidDataError(f"The JSON cannot be read: {error}.") from None
    if not isinstance(body, dict) or set(body) - {"dates"} not in ({"returns"}, {"prices"}):
        raise InvalidDataError(_JSON_FORM)
    dates, (values, columns) = body.pop("dates", None), body.popitem()
    if options.values not in (None, values):
        raise InvalidDataError(
            f"values is {options.values}, but the JSON holds {values}.", "values"
        )
    if not isinstance(columns, dict):
        raise InvalidDataError(_JSON_FORM)
    series = columns if dates is None else columns | {"the dates": dates}
    if not all(isinstance(each, list) for each in series.values()):
        raise InvalidDataError(_JSON_FORM)
    if len({len(each) for each in series.values()}) > 1:
        lengths = name_some(f"{name} {len(each)}" for name, each in series.items())
        raise InvalidDataError(f"The lists differ in length: {lengths}. Mark a gap with null.")
    index = None if dates is None else pd.Index([str(each).removesuffix(".0") for each in dates])
    frame = pd.DataFrame(columns, index=index)
    return from_frame(frame, options.model_copy(update={"values": values}))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise InvalidDataError(f"More than one key is named {name_some(map(ascii, repeated))}.")
    return dict(pairs)


def write_csv(panel: Panel) -> str:
    # The apostrophe keeps a spreadsheet from running a name as a formula.
    names = [f"'{name}" if name.startswith(("=", "+", "-", "@")) else name for name in panel.assets]
    labels = pd.Index(map(panel.label, range(len(panel))))
    frame = pd.DataFrame(panel.returns, index=labels, columns=names)
    return frame.to_csv(index_label="period" if panel.dates is None else "date")
