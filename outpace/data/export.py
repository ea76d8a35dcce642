"""A panel as JSON or CSV."""

from typing import IO

import pandas as pd
from pydantic_core import to_json

from outpace.data.panel import Panel, path_index


def write_json(panel: Panel, out: IO[bytes]) -> None:
    """Writes a ReturnsTable, a column at a time."""
    dates = None if panel.dates is None else panel.dates.astype(str).tolist()
    out.write(b'{"dates":%b,"returns":{' % to_json(dates))
    for number, (name, column) in enumerate(zip(panel.assets, panel.returns.T, strict=True)):
        figures = to_json(column.tolist(), inf_nan_mode="null")
        out.write(b"%b%b:%b" % (b"," if number else b"", to_json(name), figures))
    out.write(b'},"paths":%d}' % panel.paths if panel.paths else b"}}")


def write_csv(panel: Panel, out: IO[bytes]) -> None:
    """Writes a row for each period, under its date, or its path and number. A gap is empty."""
    # The apostrophe keeps a spreadsheet from running a name as a formula.
    names = [f"'{name}" if name.startswith(("=", "+", "-", "@")) else name for name in panel.assets]
    if panel.paths:
        labels: pd.Index = path_index(panel.paths, panel.periods)
    else:
        title = "period" if panel.dates is None else "date"
        labels = pd.Index(map(panel.label, range(len(panel))), name=title)
    frame = pd.DataFrame(panel.returns, index=labels, columns=names, copy=False)
    write_figures(frame, out)


def write_figures(frame: pd.DataFrame, out: IO[bytes]) -> None:
    """Writes a frame of floats as CSV, unrounded. Its index's levels hold dates or numbers, or "".

    pandas writes only the headings, because it takes ten times as long over a number as JSON does.
    """
    frame.iloc[:0].to_csv(out, mode="wb", lineterminator="\n")
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    for *labels, row in zip(*levels, frame.to_numpy(), strict=True):
        cells = to_json(row.tolist(), inf_nan_mode="null")[1:-1].replace(b"null", b"")
        out.write(b"%b,%b\n" % (",".join(map(str, labels)).encode(), cells))
