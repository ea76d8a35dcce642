"""Panels from DataFrames that have one column an asset."""

import pandas as pd

from outpace.data.building import as_panel, finished, require_values
from outpace.data.panel import Panel
from outpace.data.reading.columns import Part
from outpace.data.reading.dataframes import frame_table
from outpace.data.reading.figures import Figures, read_figures
from outpace.data.reading.headers import Heading
from outpace.data.reading.timeline import read_timeline
from outpace.data.reading.words import units_in
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions


def from_frame(frame: pd.DataFrame, options: ReadOptions) -> Panel:
    """One column an asset, under an index of dates, or a RangeIndex for undated data."""
    require_values(options)
    return finished([*filter(None, [as_panel(frame_figures(frame, options), options)])], options)


def frame_figures(frame: pd.DataFrame, options: ReadOptions) -> Figures:
    """Every column as an asset under its own name, whatever that name may mean in a file."""
    if frame.index.nlevels > 1:
        raise InvalidDataError(
            "The index has several levels; pass the frame to outpace.read first, with "
            "path_column if it holds simulated paths."
        )
    grid = frame_table(frame).grid
    time = [0] * (grid.width - frame.shape[1])
    names = {at: str(name).strip() for at, name in enumerate(frame.columns, len(time))}
    headings = [Heading("")] * len(time)
    headings += [
        Heading(name, "", frozenset(units_in(name) - {"percent"})) for name in names.values()
    ]
    part = Part(grid, headings, read_timeline(grid, time, options), options, [*names])
    return read_figures(part, names)
