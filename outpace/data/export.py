"""A panel as JSON or CSV."""

import pandas as pd
from pydantic_core import to_json

from outpace.data.panel import Panel


def write_json(panel: Panel) -> str:
    """A ReturnsTable, written a column at a time so that other threads get their turn."""
    dates = None if panel.dates is None else panel.dates.astype(str).tolist()
    columns = b",".join(
        to_json(name) + b":" + to_json(column.tolist(), inf_nan_mode="null")
        for name, column in zip(panel.assets, panel.returns.T, strict=True)
    )
    return (b'{"dates":%b,"returns":{%b}}' % (to_json(dates), columns)).decode()


def write_csv(panel: Panel) -> str:
    """A row for each period, under its date or number. A gap is an empty cell."""
    # The apostrophe keeps a spreadsheet from running a name as a formula.
    names = [f"'{name}" if name.startswith(("=", "+", "-", "@")) else name for name in panel.assets]
    labels = pd.Index(map(panel.label, range(len(panel))))
    frame = pd.DataFrame(panel.returns, index=labels, columns=names)
    return frame.to_csv(index_label="period" if panel.dates is None else "date")
