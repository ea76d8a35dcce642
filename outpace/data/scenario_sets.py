"""From the tables of a scenario set to a checked panel."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from outpace.data import plausibility
from outpace.data.building import check_names, require_values
from outpace.data.panel import Panel, require_size
from outpace.data.reading.grid import HeadedGrid
from outpace.data.reading.path_tables import PathFigures, read_path_tables
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions

_OPENING_ROW = "The first row of each path has no returns, and was taken as its starting point."


def as_scenario_set(tables: Iterable[tuple[HeadedGrid, str | None]], options: ReadOptions) -> Panel:
    """`tables` come with their files' names, and together have a row for each path and period."""
    require_values(options)
    for option in "asset", "asset_column", "value_column":
        if getattr(options, option):
            raise InvalidDataError(
                f"A scenario set has a named column for each asset, so leave out {option}.",
                f"/{option}",
            )
    read = read_path_tables(tables, options)
    figures = read.figures
    check_names(figures.assets)
    require_size(1, len(figures.assets))
    given = Panel(
        figures.values,
        tuple(figures.assets),
        None,
        _rate(read, options.periods_per_year),
        figures.remarks,
        signals=tuple(name for name in figures.assets if name in options.signals),
        benchmarks=tuple(name for name in figures.assets if name in options.benchmarks),
        paths=len(read.labels),
    )
    given.require_columns(options.signals, "/signals")
    given.require_returns(options.benchmarks, "/benchmarks")
    given.require_columns(options.columns, "/columns")
    first_rows = given.by_path[:, 0, given.places(given.return_columns)]
    has_opening_row = options.values == "prices" or not np.nan_to_num(first_rows).any()
    if given.periods <= has_opening_row or given.paths == len(given):
        raise InvalidDataError(
            f"No two rows of returns have the same {options.path_column}, so it names no paths.",
            "/path_column",
        )
    _require_no_gaps(given, read.labels, start=int(has_opening_row and options.values != "prices"))
    if options.values == "prices":
        levels, panel = given.extremes, _from_prices(given)
        return panel.remarking(*plausibility.check_prices(panel, levels, options))
    panel = (
        _after_first_rows(given).remarking(Remark(_OPENING_ROW, False))
        if has_opening_row
        else given
    )
    return panel.remarking(*plausibility.check_returns(panel, figures.with_sign, options))


def _rate(read: PathFigures, stated: float | None) -> float:
    shown = read.periods_per_year
    if stated and shown and not 2 / 3 < stated / shown < 3 / 2:
        raise InvalidDataError(
            f"periods_per_year is {stated:g}, but the column of periods shows {shown:g} a year.",
            "/periods_per_year",
        )
    if not 0.1 <= (rate := stated or shown or 0) <= 366:
        raise InvalidDataError(
            "Nothing says how long a period is; give periods_per_year, such as 12.",
            "/periods_per_year",
        )
    return float(rate)


def _require_no_gaps(given: Panel, labels: list[str], start: int) -> None:
    missing = np.isnan(given.by_path[:, start:])
    if missing.any():
        path, period, column = np.unravel_index(missing.argmax(), missing.shape)
        raise InvalidDataError(
            f"{given.assets[column]} has no figure in row {period + start + 1} of path "
            f"{labels[path]}. A scenario set can have no gaps."
        )


def _from_prices(given: Panel) -> Panel:
    is_price = ~np.isin(given.assets, given.signals)
    given.refuse_cells(np.isinf(given.returns), "is not a finite number.")
    reason = "cannot be a price. If these are returns, say values=returns."
    given.refuse_cells((given.returns <= 0) & is_price, reason, "/values")
    with np.errstate(over="ignore"):
        for path in given.by_path:
            path[1:] = np.where(is_price, path[1:] / path[:-1] - 1, path[1:])
    panel = _after_first_rows(given)
    panel.refuse_cells(np.isinf(panel.returns), "is the return that its prices imply.")
    return panel


def _after_first_rows(given: Panel) -> Panel:
    """Drops each path's first row, in place. A signal that all paths start from is kept."""
    paths, length = given.by_path, given.periods - 1
    opening = given.signals_in(
        np.where((paths[:, 0] == paths[0, 0]).all(axis=0), paths[0, 0], np.nan)
    )
    for number, path in enumerate(paths):
        given.returns[number * length : (number + 1) * length] = path[1:]
    return replace(given, returns=given.returns[: given.paths * length], opening_signals=opening)
