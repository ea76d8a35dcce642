"""Parquet files and DataFrames, whose cells have types."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from outpace.data.archives import Allowance
from outpace.data.reading.grid import Grid, HeadedGrid, as_cells, as_text, require_grid_size
from outpace.errors import InvalidDataError, name_some

_MOST_CHARACTERS = 500_000_000


def load_parquet(content: bytes, allowance: Allowance) -> pd.DataFrame:
    """The file's table, once its declared size has passed the limits."""
    pd.DataFrame().to_parquet()  # Has pandas teach Arrow its periods, which would be bare numbers.
    try:
        about = pyarrow.parquet.read_metadata(pa.BufferReader(content))
        groups = [about.row_group(at) for at in range(about.num_row_groups)]
        require_grid_size(sum(group.num_rows for group in groups), about.num_columns)
        allowance.spend(max(sum(group.total_byte_size for group in groups) - len(content), 0))
        schema = about.schema.to_arrow_schema()
        if nested := [repr(each.name) for each in schema if pa.types.is_nested(each.type)]:
            raise InvalidDataError(f"These columns hold lists or records: {name_some(nested)}.")
        # As dictionaries, so that a long text that repeats is held once.
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=schema.names)
        frame: pd.DataFrame = file.read().to_pandas()
    except InvalidDataError:
        raise
    except Exception as error:  # pandas acts on the file's own description of itself.
        raise InvalidDataError(f"The Parquet file cannot be read: {str(error)[:200]!r}.") from None
    return frame


def frame_table(frame: pd.DataFrame) -> HeadedGrid:
    """The index becomes the first columns, unless it only numbers the rows."""
    require_grid_size(*frame.shape)
    if frame.empty:
        raise InvalidDataError(f"Found {len(frame)} rows and {frame.shape[1]} columns of numbers.")
    index, names = frame.index, frame.columns
    numbered = isinstance(index, pd.RangeIndex) and index.start < 1600
    levels = [] if numbered else [index.get_level_values(at) for at in range(index.nlevels)]
    header = Grid.of_rows(
        [*(level.name for level in levels), *names.get_level_values(at)]
        for at in range(names.nlevels)
    )
    shape, size = (len(frame), header.width), 0
    floats, places = np.full(shape, np.nan, order="F"), np.zeros(shape, np.int32)
    texts: list[str | None] = [None]
    columns: list[pd.Index | pd.Series] = [*levels, *(cells for _, cells in frame.items())]
    for at, column in enumerate(columns):
        if column.dtype.kind == "f" and at >= len(levels):
            floats[:, at] = column.to_numpy(np.float64, na_value=np.nan)
        else:  # Whole numbers may be dates or ids, so they are text too.
            codes, values = pd.factorize(column)
            places[:, at] = np.where(codes < 0, 0, codes + len(texts))
            texts += (own := [*map(as_text, values)])
            if (size := size + np.array([*map(len, own), 0])[codes].sum()) > _MOST_CHARACTERS:
                raise InvalidDataError(
                    f"The table has over {_MOST_CHARACTERS:,} characters of text."
                )
    # Rows may end at the last column of text.
    grid = Grid.of_places(as_cells(texts), np.trim_zeros(places, "b", axis=1))
    return HeadedGrid(header.texts(), replace(grid, width=header.width, floats=floats))
