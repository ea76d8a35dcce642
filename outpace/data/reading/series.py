"""One column of figures: whether it is what the options say, and its values as decimals."""

from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from outpace.data.reading.grid import Column, Table, trimmed
from outpace.data.reading.numbers import Numbers, is_number, kinds_of
from outpace.data.reading.words import other_unit
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError, name_some
from outpace.specs.data import ReadOptions

# Numbers that stand for a gap. CRSP's are possible percentages, so they count only in decimals.
_CODES = [-99.99, -999, -999.99, -9999]
_DECIMAL_CODES = [*_CODES, -44, -55, -66, -77, -88, -99]

Flags = np.bool_ | NDArray[np.bool_]


@dataclass(frozen=True)
class Series:
    """A column to read. `in_percent` is what its heading says."""

    asset: str
    heading: str
    cells: Column
    in_percent: bool = False
    remarks: tuple[Remark, ...] = ()


def check_series(
    table: Table, series: Series, numbers: Numbers, mark: str, options: ReadOptions
) -> None:
    cell = partial(_first_cell, table, series)
    if numbers.unread is not None:
        _refuse_unread(series.cells.filter(numbers.unread), cell(numbers.unread), mark)
    if series.asset in options.signals:
        return
    if len(numbers.currencies) > 1:
        raise InvalidDataError(
            f"{series.heading} mixes currencies: {name_some(numbers.currencies)}. Convert to one."
        )
    if options.values == "returns":
        _require_returns(series, numbers, options)
        if not options.unit:
            _require_clear_unit(table, series, numbers)
    elif numbers.percent is not None:
        raise InvalidDataError(
            f"{cell(numbers.percent)}, which is no price. Say values=returns, or leave it out of "
            "columns.",
            "/values",
        )


def _first_cell(table: Table, series: Series, among: NDArray[np.bool_]) -> str:
    row = int(among.argmax())
    return f"Row {table.rows[row]} of {series.heading} holds {series.cells[row].as_py()[:40]!r}"


def _refuse_unread(cells: Column, first: str, mark: str) -> NoReturn:
    if is_number(kinds_of(trimmed(cells[:1])))[0]:
        raise InvalidDataError(
            f"{first}, but the decimal mark is a {mark}. Write all numbers in one way, or correct "
            "decimal_mark.",
            "/decimal_mark",
        )
    raise InvalidDataError(
        f"{first}, which is no number. Correct it, leave it empty for a gap, or choose other "
        "columns with columns."
    )


def _require_returns(series: Series, numbers: Numbers, options: ReadOptions) -> None:
    if numbers.currencies:
        raise InvalidDataError(
            f"{series.heading} is in {numbers.currencies[0]}, so it holds no returns. Say "
            "values=prices.",
            "/values",
        )
    if options.unit != "decimal" and (unit := other_unit(series.heading)):
        raise InvalidDataError(
            f"The heading of {series.heading} speaks of {unit}. Convert them to simple returns, or "
            "say unit=decimal if that is what they are.",
            "/unit",
        )


def _require_clear_unit(table: Table, series: Series, numbers: Numbers) -> None:
    if numbers.percent is not None:
        bare = ~numbers.percent & (abs(numbers.values) > 0) & ~np.isin(numbers.values, _CODES)
        if bare.any():
            raise InvalidDataError(
                f"{_first_cell(table, series, bare)}, while other rows have a percent sign. Say "
                "unit=percent or unit=decimal for those without.",
                "/unit",
            )
    elif series.in_percent:
        raise InvalidDataError(
            f"A heading over {series.heading} speaks of percent. Say unit=percent if 1.5 means "
            "1.5%, or unit=decimal if 0.015 does.",
            "/unit",
        )


def as_decimals(numbers: Numbers, is_signal: Flags, options: ReadOptions) -> NDArray[np.float64]:
    values = numbers.values
    percent = options.unit == "percent" and options.values == "returns"
    if np.fmin.reduce(values, axis=None) <= max(_DECIMAL_CODES):
        sure = not percent and numbers.percent is None and options.values == "returns"
        coded = np.isin(values, _CODES) | (np.isin(values, _DECIMAL_CODES) & sure & ~is_signal)
        values = np.where(coded, np.nan, values)
    if not percent and numbers.percent is None:
        return values
    scaled = (percent & ~is_signal) | (False if numbers.percent is None else numbers.percent)
    # Rounded, so that 2.89% is the very number that 0.0289 is.
    with np.errstate(over="ignore", invalid="ignore"):
        exact = np.round(values / 100, 14)
        return np.where(scaled, np.where(abs(values) < 1e3, exact, values / 100), values)
