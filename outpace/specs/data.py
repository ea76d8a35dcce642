"""Data sets, and the part of one that a job uses."""

from typing import Literal

from pydantic import Field

from outpace.specs.base import Name, Names, Spec


class ReadOptions(Spec):
    values: Literal["returns", "prices"] | None = None
    """What the numbers are. Required, except for JSON whose key says it."""
    unit: Literal["decimal", "percent"] | None = None
    """Unit of returns. Left out, they are decimals, and a column that plainly is not is refused."""
    periods_per_year: float | None = Field(None, ge=0.1, le=366)
    """Rows in a year. Read from the dates, and needed where there are none."""
    signals: list[Name] = Field([])
    """Columns that are neither prices nor returns. They are kept as they are, and never held."""


class Span(Spec):
    """A run of rows. `start` and `end` are dates, or row numbers from 1 where there are none."""

    start: str | int
    end: str | int
    periods: int


class DatasetSummary(Spec):
    assets: list[str]
    signals: list[str]
    periods: int
    start: str | None
    """Date of the first return; null for undated data."""
    end: str | None
    periods_per_year: float
    notes: list[str]
    """What was noticed or changed in reading."""


class ReturnsTable(Spec):
    dates: list[str] | None
    returns: dict[str, list[float | None]]
    """Simple decimal returns by asset; null marks a gap."""


class DataSelection(Spec):
    dataset: Name | None = None
    """Id of a data set. Required, except with parametric scenarios or a DataFrame."""
    assets: Names | None = None
    """What may be held. By default, every column that is not a signal."""
    start: str | int | None = None
    """First period, inclusive: 2001, 2001-07 or 2001-07-31; a row number for undated data."""
    end: str | int | None = None
    """Last period, inclusive, in the form of `start`."""
