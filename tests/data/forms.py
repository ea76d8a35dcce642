"""A random panel, written in a random one of the forms that people have."""

import csv
import io
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from tests.data.writing import as_bytes, gzipped, workbook, zipped

NAMES = ["IBB", "BRK.B", "Nestlé", "small value", "10107", "60% stocks", "A", "NA", "a, b", "LOW"]
CALENDARS = {"B": 252, "W-FRI": 52, "ME": 12, "MS": 12, "QE": 4, "YE": 1}
DATE_FORMS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d%b%Y", "%d-%b-%y", "%B %d, %Y", "%Y-%m-%d 16:00:00-05:00", "serial"),
]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
MARKS = ["", ".", "#N/A", "null", "NaN", "-99.99"]


@dataclass(frozen=True)
class Written:
    """`settling` holds the true value of each option that the file may leave unclear."""

    content: bytes
    options: dict
    settling: dict
    returns: pd.DataFrame
    periods_per_year: int


@st.composite
def files(draw):
    def one(*choices):
        return draw(st.sampled_from(choices))

    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True))
    calendar, values = one(*CALENDARS), one("returns", "prices")
    start = pd.Timestamp(1960, 1, 1) + pd.Timedelta(days=draw(st.integers(0, 11_000)))
    days = pd.date_range(start, periods=draw(st.integers(4, 30)), freq=calendar)
    figures = random.normal(0, 0.03, (len(days), len(names))).round(5)
    if values == "prices":
        figures = (one(5, 990, 40_000) * np.exp(figures.cumsum(axis=0))).round(one(0, 2, 3, 4))
    figures[2:][random.random(figures[2:].shape) < one(0, 0.15)] = np.nan
    frame = pd.DataFrame(figures, days, names)
    returns = (frame / frame.shift() - 1)[1:] if values == "prices" else frame

    kind, date_form = one("csv", "csv", "csv", "xlsx", "json", "parquet"), one(*DATE_FORMS)
    labels = (
        (days - pd.Timestamp(1899, 12, 30)).days
        if date_form == "serial"
        else days.strftime(date_form)
    )
    comma, percent = one(False, True), values == "returns" and one(None, "sign", "option")
    style = {"grouped": one(False, True), "brackets": one(False, True), "mark": one(*MARKS)}
    style["suffix"] = "%" if percent == "sign" else " €" if values == "prices" and one(0, 1) else ""
    typed = kind != "csv" and percent != "sign" and one(False, True)
    cells = (frame * (100 if percent else 1)).round(5).to_numpy().tolist()
    cells = [
        [_typed(each) if typed else _text(each, comma, **style) for each in row] for row in cells
    ]

    rows = [[label, *row] for label, row in zip(labels.tolist(), cells, strict=True)][:: one(1, -1)]
    header = [one("date", "Date", "" if kind in ("csv", "xlsx") else "day"), *names]
    if one("wide", "long") == "long":
        rows = [[row[0], name, row[at]] for at, name in enumerate(names, 1) for row in rows]
        header = [header[0], "ticker", one("value", values[:-1])]
    table = [header, *rows]
    if kind in ("csv", "xlsx"):
        table.insert(draw(st.integers(2, len(table))), one([], [""] * len(header)))
        above = one([], [["Monthly report"], []], [["Source", "A bank"], ["Rows", 12], []])
        table = above + table + one([], [[], ["Past returns say little, if anything."]])
    content = {"csv": _csv, "xlsx": _xlsx, "json": _json, "parquet": _parquet}[kind](table, one)
    order = {"%d": "day_first", "%m": "month_first"}.get(date_form[:2])
    return Written(
        one(as_bytes, gzipped, lambda each: zipped({f"file.{kind}": each}))(content),
        {"values": values} | ({"unit": "percent"} if percent == "option" else {}),
        {"date_order": order, "decimal_mark": "comma" if comma else "point"},
        returns,
        CALENDARS[calendar],
    )


def _typed(figure):
    return None if np.isnan(figure) else figure


def _text(figure, comma, grouped, brackets, mark, suffix):
    if np.isnan(figure):
        return mark.replace("9.9", "9,9") if comma else mark
    text = f"{abs(figure):{',' if grouped else ''}.5f}".rstrip("0").rstrip(".")
    text = (text.translate(str.maketrans(",.", ".,")) if comma else text) + suffix
    return text if figure >= 0 else f"({text})" if brackets else f"-{text}"


def _csv(table, one):
    separator, ending, buffer = one(*",;\t|"), one("\n", "\r\n", "\r"), io.StringIO()
    buffer.write(one("", f"sep={separator}{ending}"))
    quoting = one(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    csv.writer(buffer, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(table)
    return buffer.getvalue().encode(one(*ENCODINGS))


def _xlsx(table, one):
    return workbook(Data=table)


def _json(table, one):
    return json.dumps([dict(zip(table[0], row, strict=True)) for row in table[1:]])


def _parquet(table, one):
    return pd.DataFrame(table[1:], columns=table[0]).to_parquet()
