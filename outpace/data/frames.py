"""Panels from DataFrames that have one column an asset."""

import pandas as pd

from outpace.data.building import as_panel, finished, require_values
from outpace.data.panel import Panel
from outpace.data.reading.documents import frame_table
from outpace.data.reading.figures import Figures, read_figures
from outpace.data.reading.numbers import proven_mark
from outpace.data.reading.series import Series
from outpace.data.reading.timeline import in_order, read_timeline
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions


def from_frame(frame: pd.DataFrame, options: ReadOptions) -> Panel:
    """One column an asset, under an index of dates, or a RangeIndex for undated data."""
    require_values(options)
    return finished([*filter(None, [as_panel(frame_figures(frame, options), options)])], options)


def frame_figures(frame: pd.DataFrame, options: ReadOptions) -> Figures:
    if frame.index.nlevels > 1:
        raise InvalidDataError(
            "The index has several levels; pass the frame to outpace.read first."
        )
    table = frame_table(frame)
    timeline, columns = in_order(len(frame)), table.columns[-frame.shape[1] :]
    if len(table.columns) > len(columns):
        timeline = read_timeline(table.columns[0], table.rows, options.date_order)
    names = [str(name).strip() for name in frame.columns]
    series = [Series(name, name, column) for name, column in zip(names, columns, strict=True)]
    return read_figures(
        table, timeline, series, options, options.decimal_mark or proven_mark(columns)
    )
