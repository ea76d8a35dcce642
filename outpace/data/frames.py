"""From a DataFrame to a checked panel. Every source of data comes through here."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outpace.data import dates as calendar
from outpace.data.dates import Dates
from outpace.data.panel import MOST_ASSETS, MOST_PERIODS, Panel
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError, name_some
from outpace.specs.data import ReadOptions

_UNWRITABLE = re.compile("[\x00-\x1f\ud800-\udfff]")


def from_frame(frame: pd.DataFrame, options: ReadOptions) -> Panel:
    """One column an asset, under an index of dates, or a RangeIndex for undated data."""
    if options.values is None:
        raise InvalidDataError(
            "Say what the numbers are: values=returns or values=prices.", "/values"
        )
    _check_size(frame, fewest=2 if options.values == "prices" else 1)
    assets = _names(frame)
    dates = None if _is_undated(frame.index) else calendar.parse_dates(frame.index)
    numbers = _numbers(frame, assets)
    if dates is not None:
        order = np.argsort(dates, kind="stable")
        dates, numbers = dates[order], numbers[order]
        calendar.require_distinct(dates)
    given = Panel(numbers, assets, dates, _frequency(dates, options))
    _refuse(given, np.isinf(numbers), "is not a finite number.")
    given.require_columns(options.signals, "/signals")
    given = replace(given, signals=tuple(dict.fromkeys(options.signals)))
    convert = _from_prices if options.values == "prices" else _checked
    converted = convert(given.columns(given.holdable), options)
    numbers = numbers[len(given) - len(converted) :].copy()
    numbers[:, ~np.isin(assets, given.signals)] = converted.returns
    panel = replace(converted, returns=numbers, assets=assets)
    return replace(panel, remarks=tuple(map(Remark, _notes(panel, dates))), signals=given.signals)


def _check_size(frame: pd.DataFrame, fewest: int) -> None:
    periods, assets = frame.shape
    if periods < fewest or assets == 0:
        raise InvalidDataError(
            f"Found {periods} rows and {assets} columns of numbers. Give a comma-separated table "
            "with a header row, dates in the first column and one column an asset."
        )
    if periods > MOST_PERIODS or assets > MOST_ASSETS:
        raise InvalidDataError(
            f"The table has {periods:,} rows and {assets:,} assets; the limits are "
            f"{MOST_PERIODS:,} and {MOST_ASSETS:,}."
        )


def _names(frame: pd.DataFrame) -> tuple[str, ...]:
    names = tuple(str(name).strip() for name in frame.columns)
    for position, name in enumerate(names, 1):
        if not 0 < len(name) <= 200 or _UNWRITABLE.search(name):
            raise InvalidDataError(
                f"Asset column {position} needs a name of 1 to 200 characters, on one line."
            )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InvalidDataError(f"More than one column is named {name_some(repeated)}.")
    return names


def _is_undated(index: pd.Index) -> bool:
    if isinstance(index, pd.RangeIndex) and index.start < 1600:
        return True
    # Period numbers; from 1600 on, consecutive integers are years.
    return index.dtype.kind in "iu" and index[0] < 1600 and bool((np.diff(index) == 1).all())


def _numbers(frame: pd.DataFrame, assets: tuple[str, ...]) -> NDArray[np.float64]:
    for column, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "fiu":
            cells = frame.iloc[:, column]
            unread = pd.to_numeric(cells.astype(str), errors="coerce").isna() & cells.notna()
            if unread.any():
                row = int(np.argmax(unread))
                raise InvalidDataError(
                    f"Row {row + 1} of {assets[column]} holds {str(cells.iloc[row])[:40]!r}. "
                    "Write plain numbers such as 0.012, with dates as the first column or index."
                )
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def _frequency(dates: Dates | None, options: ReadOptions) -> float:
    implied = None if dates is None else calendar.infer_frequency(dates)
    stated = options.periods_per_year
    if stated and implied and not 2 / 3 < stated / implied < 3 / 2:
        raise InvalidDataError(
            f"periods_per_year is {stated:g}, but the dates give {implied:g} a year. Leave it out; "
            "rebalances_per_year sets how often a job trades.",
            "/periods_per_year",
        )
    if frequency := stated or implied:
        return float(frequency)
    reason = "There are no dates" if dates is None else "The dates have no regular frequency"
    raise InvalidDataError(f"{reason}; give periods_per_year, such as 12.", "/periods_per_year")


def _from_prices(given: Panel, options: ReadOptions) -> Panel:
    if options.unit == "percent":
        raise InvalidDataError("unit=percent applies to returns; leave it out for prices.", "/unit")
    prices = given.returns
    _refuse(given, prices <= 0, "cannot be a price. If these are returns, say values=returns.")
    with np.errstate(over="ignore"):
        returns = prices[1:] / prices[:-1] - 1
    panel = replace(given.rows(1, len(given)), returns=returns, first_row=1)
    _refuse(panel, np.isinf(returns), "is the return that its prices imply.")
    return panel


def _checked(given: Panel, options: ReadOptions) -> Panel:
    returns = given.returns / 100 if options.unit == "percent" else given.returns
    if options.unit is None and (doubted := _implausible_as_decimals(given)):
        raise InvalidDataError(
            f"The numbers in {name_some(doubted)} are too large for decimal returns. Say "
            "unit=percent or values=prices; unit=decimal if they are right; or list them in "
            "signals.",
            "/unit",
        )
    _refuse(given, returns < -1, "is a loss of over 100%. For percentages, say unit=percent.")
    return replace(given, returns=returns)


def _implausible_as_decimals(panel: Panel) -> list[str]:
    """Judges whole columns, so that one true 150% period passes."""
    frame = pd.DataFrame(panel.returns, columns=panel.assets)
    months = 12 / panel.periods_per_year
    wild = frame.abs().median() > 0.25 * max(months, 1) ** 0.5
    # A bill in percent is small in size, but never loses and compounds at an absurd rate.
    too_sure = (frame.min() >= 0) & (frame.median() * panel.periods_per_year > 0.6)
    doubted = (wild & (frame.count() >= 3)) | (too_sure & (frame.count() >= 12))
    return list(frame.columns[doubted])


def _refuse(panel: Panel, wrong: NDArray[np.bool_], reason: str) -> None:
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        value = panel.returns[row, column]
        raise InvalidDataError(
            f"{value:g} in {panel.assets[column]} at {panel.label(row)} {reason}"
        )


def _notes(panel: Panel, dates: Dates | None) -> list[str]:
    notes = []
    if gaps := panel.describe_gaps():
        notes.append(f"The data set has gaps: {gaps}.")
    if dates is not None and (
        jumps := calendar.describe_missing_rows(dates, panel.periods_per_year)
    ):
        notes.append(f"Rows seem to be missing from {jumps}; each row counts as one period.")
    return notes
