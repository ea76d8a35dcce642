"""A checked history of returns."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outpace.data.dates import Dates, frequency_name, is_daily, rates_within
from outpace.data.remarks import Remark, as_notes
from outpace.data.sharing import shared
from outpace.data.statistics import statistics
from outpace.errors import InvalidDataError, InvalidRequestError, name_some
from outpace.specs.data import DatasetSummary, Span

MOST_ASSETS = 10_000
MOST_PERIODS = 100_000
MOST_CELLS = 100_000_000

_DATE_OR_LESS = re.compile(r"\d{4}(-\d\d){0,2}")


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """Simple decimal returns, (periods, assets), oldest first. NaN marks a gap.

    An undated panel names its rows by number; `first_row` is the number of its first. Those of
    `assets` that are named in `signals` hold other figures, which are not returns.

    Attributes:
        opened: For returns that came from dated prices, the date of the first price.
        closures: Only in data sets stored before 0.3.0, whose closed days are gaps: by asset and
            date, the return across the closed days before that date.
        benchmarks: Those of `assets` that a job holds only if its `data.assets` names them.
        opening_signals: Each signal's value in the period before the first row, where it is known.
        rate_is_measured: Whether `periods_per_year` came from the dates, and was not stated.
        paths: In a scenario set, how many equally long paths lie end to end in `returns`; else 0.
            A set has no dates and no gaps, and is read through `by_path`.
    """

    returns: NDArray[np.float64]
    assets: tuple[str, ...]
    dates: Dates | None
    periods_per_year: float
    remarks: tuple[Remark, ...] = ()
    first_row: int = 1
    signals: tuple[str, ...] = ()
    opened: str | None = None
    closures: dict[str, dict[str, float]] = field(default_factory=dict)
    benchmarks: tuple[str, ...] = ()
    opening_signals: dict[str, float] = field(default_factory=dict)
    rate_is_measured: bool = False
    paths: int = 0

    def __repr__(self) -> str:
        paths = f"{self.paths:,} paths of " if self.paths else ""
        heading = (
            f"Panel of {name_some(self.assets)}: {paths}{self.periods:,} periods, "
            f"{self.periods_per_year:g} a year"
        )
        span = f", from {self.span.start} to {self.span.end}" if len(self) and not paths else ""
        return "\n".join([heading + span, *self.notes])

    def __len__(self) -> int:
        return len(self.returns)

    @property
    def span(self) -> Span:
        """The first and last rows' labels, and the number of rows."""
        return Span(start=self.label(0), end=self.label(len(self) - 1), periods=len(self))

    @property
    def periods(self) -> int:
        """The number of rows; in a scenario set, of each path's."""
        return len(self) // max(self.paths, 1)

    @property
    def by_path(self) -> NDArray[np.float64]:
        """A view of `returns` as (paths, periods, assets). A history is one path."""
        return self.returns.reshape(max(self.paths, 1), -1, len(self.assets))

    @property
    def holdable(self) -> list[str]:
        """The columns that a job may hold by default: all but signals and benchmarks."""
        others = {*self.signals, *self.benchmarks}
        return [name for name in self.assets if name not in others]

    @property
    def return_columns(self) -> list[str]:
        """The columns that hold returns: all but signals."""
        signals = set(self.signals)
        return [name for name in self.assets if name not in signals]

    @property
    def notes(self) -> tuple[str, ...]:
        """What was noticed about these rows and columns."""
        return as_notes(self.remarks, set(self.assets), self.label(0), self.label(len(self) - 1))

    @cached_property
    def extremes(self) -> NDArray[np.float64]:
        """Each column's lowest figure, then each one's highest; NaN if it has none."""
        return np.array([np.fmin.reduce(self.returns), np.fmax.reduce(self.returns)])

    def remarking(self, *remarks: Remark) -> "Panel":
        """The panel with these remarks added."""
        return replace(self, remarks=self.remarks + remarks) if remarks else self

    def label(self, row: int) -> str | int:
        """The row's date, or its number in undated data."""
        return self.first_row + int(row) if self.dates is None else str(self.dates[row])

    @shared
    def rows(self, start: int, stop: int) -> "Panel":
        """The rows from position `start` up to `stop`. The returns are not copied."""
        dates = None if self.dates is None else self.dates[start:stop]
        opened = str(self.label(start - 1)) if self.opened and start else self.opened
        has_earlier = self.signals and 0 < start <= len(self)
        opening = self.signals_in(self.returns[start - 1]) if has_earlier else self.opening_signals
        return replace(
            self,
            returns=self.returns[start:stop],
            dates=dates,
            first_row=self.first_row + start,
            opened=opened,
            opening_signals=opening,
        )

    def signals_in(self, row: NDArray[np.float64]) -> dict[str, float]:
        """The signals that are known in a row of figures, by name."""
        figures = dict(zip(self.assets, row.tolist(), strict=True))
        return {name: figures[name] for name in self.signals if not math.isnan(figures[name])}

    def rates(self, firsts: NDArray[np.intp], lasts: NDArray[np.intp]) -> NDArray[np.float64]:
        """Periods a year from each of the rows `firsts` to its row in `lasts`."""
        if self.dates is None or not self.rate_is_measured or not is_daily(self.periods_per_year):
            return np.full(len(firsts), float(self.periods_per_year))
        return rates_within(self.dates, firsts, lasts, self.periods_per_year)

    def places(self, names: Iterable[str]) -> list[int]:
        """The position of each of these columns."""
        position = {name: column for column, name in enumerate(self.assets)}
        return [position[name] for name in names]

    @shared
    def columns(self, names: Sequence[str]) -> "Panel":
        """A copy with just these columns, in this order."""
        chosen = np.ascontiguousarray(self.returns[:, self.places(names)])
        return replace(
            self,
            returns=chosen,
            assets=tuple(names),
            signals=tuple(name for name in self.signals if name in names),
            benchmarks=tuple(name for name in self.benchmarks if name in names),
        )

    def between(self, start: str | int | None, end: str | int | None) -> "Panel":
        """The rows from `start` to `end`, both inclusive; a year or a month counts whole."""
        first = 0 if start is None else self.locate(start, "/data/start", past=False)
        stop = len(self) if end is None else self.locate(end, "/data/end", past=True)
        if first >= stop:
            raise InvalidRequestError(
                f"No period lies between start and end; the data runs from {self.span.start} "
                f"to {self.span.end}.",
                "/data/start" if start is not None else "/data/end",
            )
        return self.rows(first, stop)

    def require_history(self, remedy: str, pointer: str | None = None) -> None:
        """Refuses a scenario set, whose paths must not be read as one long history."""
        if self.paths:
            raise InvalidRequestError(
                f"The data is a scenario set of {self.paths:,} paths, not one history. {remedy}",
                pointer,
            )

    def require_columns(self, names: Iterable[str], pointer: str) -> None:
        """Refuses an unknown name, as a fault of the request's field at `pointer`."""
        known = set(self.assets)
        unknown = [name for name in names if name not in known]
        if unknown:
            close = get_close_matches(unknown[0], self.assets, n=1)
            raise InvalidRequestError(
                f"The data set has no column {name_some(map(repr, unknown))}. "
                + (f"Did you mean {close[0]!r}? " if close else "")
                + f"It has {name_some(self.assets)}.",
                pointer,
            )

    def require_returns(self, names: Iterable[str], pointer: str) -> None:
        """Refuses a name that is unknown or a signal's."""
        self.require_columns(names, pointer)
        if wrong := [name for name in names if name in self.signals]:
            raise InvalidRequestError(
                f"These are signals, not returns: {name_some(wrong)}.", pointer
            )

    def refuse_cells(
        self, wrong: NDArray[np.bool_], reason: str, pointer: str | None = None
    ) -> None:
        """Refuses the first cell that is `wrong`, by its value, column and row, then `reason`."""
        if wrong.any():
            row, column = np.unravel_index(wrong.argmax(), wrong.shape)
            value, label = self.returns[row, column], self.label(int(row))
            where = f"row {label}" if self.dates is None else label
            if self.paths:
                where = "row {1} of path {0}".format(*np.add(divmod(row, self.periods), 1))
            raise InvalidDataError(
                f"{value:g} in {self.assets[column]} at {where} {reason}", pointer
            )

    def require_no_gaps(self) -> None:
        """Refuses any missing return, and says what a job can do about it."""
        if gaps := self.describe_gaps():
            closed = any(name in self.closures for name in self.assets)
            raise InvalidRequestError(
                f"Returns are missing: {gaps}. Set data.gaps to trim_dates, or to drop_assets if "
                "the job does not name these; or choose data.start, data.end and data.assets."
                + (" For days when a market was closed, set data.carry_prices." if closed else ""),
                "/data",
            )

    def describe_gaps(self) -> str:
        """The first few `gap_places`, for a message; empty if there are none."""
        return name_some(self.gap_places())

    @shared
    def gap_places(self) -> list[str]:
        """Each column that has gaps, with their number and span."""
        missing, places = np.isnan(self.returns), []
        for column in np.flatnonzero(missing.any(axis=0)):
            rows = np.flatnonzero(missing[:, column])
            first, last = self.label(rows[0]), self.label(rows[-1])
            where = f"at {first}" if len(rows) == 1 else f"{len(rows)} from {first} to {last}"
            known = np.flatnonzero(~missing[:, column])
            if len(known) and rows[0] < known[0] and known[-1] < rows[-1]:
                where = (
                    f"{len(rows)}; it has only {self.label(known[0])} to {self.label(known[-1])}"
                )
            places.append(f"{self.assets[column]} ({where})")
        return places

    def summary(self) -> DatasetSummary:
        """What was understood: the columns, span, frequency, notes and each asset's figures."""
        figures = dict(
            zip(self.assets, statistics(self.returns, self.label, self.rates), strict=True)
        )
        if self.paths:
            each_path = {"periods": self.periods, "start": 1, "end": self.periods}
            figures = {name: each.model_copy(update=each_path) for name, each in figures.items()}
        return DatasetSummary(
            assets=self.holdable,
            benchmarks=list(self.benchmarks),
            signals=list(self.signals),
            paths=self.paths or None,
            periods=self.periods,
            start=None if self.dates is None else str(self.dates[0]),
            end=None if self.dates is None else str(self.dates[-1]),
            periods_per_year=self.periods_per_year,
            frequency=frequency_name(self.periods_per_year),
            notes=list(self.notes),
            statistics={name: figures[name] for name in self.return_columns},
        )

    def to_frame(self) -> pd.DataFrame:
        """A copy of the returns and signals, indexed by date, row number, or path and period."""
        index: pd.Index = pd.RangeIndex(self.first_row, self.first_row + len(self), name="period")
        if self.dates is not None:
            index = pd.DatetimeIndex(self.dates, name="date")
        if self.paths:
            index = path_index(self.paths, self.periods)
        return pd.DataFrame(self.returns, index, list(self.assets), copy=True)

    def locate(self, bound: str | int, pointer: str, past: bool) -> int:
        """The first row at `bound`, or the first one past it."""
        if self.dates is None:
            if not isinstance(bound, int):
                raise InvalidRequestError("This data has no dates; give a row number.", pointer)
            return min(max(bound - self.first_row + past, 0), len(self))
        try:
            if not _DATE_OR_LESS.fullmatch(str(bound)):
                raise ValueError
            edge = np.datetime64(str(bound)) + int(past)
        except ValueError:
            raise InvalidRequestError(
                f"{bound!r} is not a date; write 2001, 2001-07 or 2001-07-31.", pointer
            ) from None
        return int(np.searchsorted(self.dates, edge.astype("datetime64[D]")))


def path_index(paths: int, periods: int) -> pd.MultiIndex:
    """The path and the period of each row of a scenario set, both counted from 1."""
    levels = range(1, paths + 1), range(1, periods + 1)
    return pd.MultiIndex.from_product(levels, names=["path", "period"])


def require_size(periods: int, assets: int) -> None:
    """Refuses a table that is past the limits on its size."""
    if periods > MOST_PERIODS or assets > MOST_ASSETS or periods * assets > MOST_CELLS:
        raise InvalidDataError(
            f"The table has {periods:,} periods and {assets:,} assets; the limits are "
            f"{MOST_PERIODS:,} and {MOST_ASSETS:,}, and {MOST_CELLS:,} for their product."
        )
