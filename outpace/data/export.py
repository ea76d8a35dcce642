"""A panel as JSON or CSV."""

from typing import IO

import pandas as pd
from pydantic_core import to_json

from outpace.data.panel import Panel


def write_json(panel: Panel, out: IO[bytes]) -> None:
    """Writes a ReturnsTable, a column at a time."""
    dates = None if panel.dates is None else panel.dates.astype(str).tolist()
    out.write(b'{"dates":%b,"returns":{' % to_json(dates))
    for number, (name, column) in enumerate(zip(panel.assets, panel.returns.T, strict=True)):
        figures = to_json(column.tolist(), inf_nan_mode="null")
        out.write(b"%b%b:%b" % (b"," if number else b"", to_json(name), figures))
    out.write(b"}}")


def write_csv(panel: Panel, out: IO[bytes]) -> None:
    """Writes a row for each period, under its date or number. A gap is an empty cell."""
    # The apostrophe keeps a spreadsheet from running a name as a formula.
    names = [f"'{name}" if name.startswith(("=", "+", "-", "@")) else name for name in panel.assets]
    labels = pd.Index(map(panel.label, range(len(panel))))
    frame = pd.DataFrame(panel.returns, index=labels, columns=names, copy=False)
    write_figures(frame.rename_axis("period" if panel.dates is None else "date"), out)


def write_figures(frame: pd.DataFrame, out: IO[bytes]) -> None:
    """Writes a frame of floats as CSV, unrounded. Its index holds dates or numbers, or "".

    pandas writes only the headings, because it takes ten times as long over a number as JSON does.
    """
    frame.iloc[:0].to_csv(out, mode="wb", lineterminator="\n")
    for label, row in zip(frame.index, frame.to_numpy(), strict=True):
        cells = to_json(row.tolist(), inf_nan_mode="null")[1:-1].replace(b"null", b"")
        out.write(b"%b,%b\n" % (str(label).encode(), cells))
