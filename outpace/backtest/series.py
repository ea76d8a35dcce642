"""A backtest's series as one table, with a row for the start and one for each period."""

from typing import IO, Any, Literal

import numpy as np
import pandas as pd

from outpace.data.export import write_figures
from outpace.specs.backtest_result import BacktestResult


def as_frame(result: BacktestResult) -> pd.DataFrame:
    """A row holds the wealth after its period, and the weights that the period began with."""
    named = {f"strategies.{name}": each for name, each in result.strategies.items()}
    columns: dict[str, Any] = {"date": [None, *map(str, result.dates)]}
    for name, each in (
        named | ({"benchmark": result.benchmark} if result.benchmark else {})
    ).items():
        columns[f"{name}.wealth"] = np.array(each.wealth)
        columns |= {
            f"{name}.weights.{asset}": np.append(np.nan, series)
            for asset, series in each.weights.items()
        }
    return pd.DataFrame(columns, copy=False)


def export(result: BacktestResult, form: Literal["csv", "parquet"], out: IO[bytes]) -> None:
    """Writes the table. Each heading starts with a fixed word, so none reads as a formula."""
    frame = as_frame(result)
    if form == "csv":
        write_figures(frame.set_index(frame.pop("date").fillna("")), out)
    else:
        frame.to_parquet(out, index=False)
