"""A backtest's series as one table, with a row for the start and one for each period."""

from typing import Literal

import pandas as pd

from outpace.specs.backtest_result import BacktestResult


def as_frame(result: BacktestResult) -> pd.DataFrame:
    """A row holds the wealth after its period, and the weights that the period began with."""
    named = {f"strategies.{name}": each for name, each in result.strategies.items()}
    columns: dict[str, list[object]] = {"date": [None, *map(str, result.dates)]}
    for name, each in (
        named | ({"benchmark": result.benchmark} if result.benchmark else {})
    ).items():
        columns[f"{name}.wealth"] = list(each.wealth)
        columns |= {
            f"{name}.weights.{asset}": [None, *series] for asset, series in each.weights.items()
        }
    return pd.DataFrame(columns)


def export(result: BacktestResult, form: Literal["csv", "parquet"]) -> bytes:
    """Every heading starts with a word of ours, so a spreadsheet takes none for a formula."""
    frame = as_frame(result)
    return frame.to_csv(index=False).encode() if form == "csv" else frame.to_parquet(index=False)
