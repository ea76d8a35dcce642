"""A checked history of returns."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from outpace.errors import InvalidRequestError, name_some
from outpace.specs.data import DatasetSummary, ReturnsTable, Span

Dates = NDArray[np.datetime64]

_DATE_OR_LESS = re.compile(r"\d{4}(-\d\d){0,2}")


@dataclass(frozen=True, eq=False)
class Panel:
    """Simple decimal returns, (periods, assets), oldest first. NaN marks a gap.

    An undated panel names its rows by number; `first_row` is the number of its first. Those of
    `assets` that are named in `signals` hold other figures, which are not returns.
    """

    returns: NDArray[np.float64]
    assets: tuple[str, ...]
    dates: Dates | None
    periods_per_year: float
    notes: tuple[str, ...] = ()
    first_row: int = 1
    signals: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.returns)

    @property
    def span(self) -> Span:
        return Span(start=self.label(0), end=self.label(len(self) - 1), periods=len(self))

    @property
    def holdable(self) -> list[str]:
        return [name for name in self.assets if name not in self.signals]

    def label(self, row: int) -> str | int:
        return self.first_row + int(row) if self.dates is None else str(self.dates[row])

    def rows(self, start: int, stop: int) -> "Panel":
        dates = None if self.dates is None else self.dates[start:stop]
        first_row = self.first_row + start
        return replace(self, returns=self.returns[start:stop], dates=dates, first_row=first_row)

    def columns(self, names: Sequence[str]) -> "Panel":
        position = {name: column for column, name in enumerate(self.assets)}
        chosen = np.ascontiguousarray(self.returns[:, [position[name] for name in names]])
        return replace(self, returns=chosen, assets=tuple(names))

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

    def require_columns(self, names: Iterable[str], pointer: str) -> None:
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
        self.require_columns(names, pointer)
        if wrong := [name for name in names if name in self.signals]:
            raise InvalidRequestError(
                f"These are signals, not returns: {name_some(wrong)}.", pointer
            )

    def require_no_gaps(self) -> None:
        if gaps := self.describe_gaps():
            raise InvalidRequestError(
                f"Returns are missing: {gaps}. Narrow data.start and data.end, or leave those "
                "columns out of the job.",
                "/data",
            )

    def describe_gaps(self) -> str:
        missing = np.isnan(self.returns)
        described = []
        for column in np.flatnonzero(missing.any(axis=0)):
            rows = np.flatnonzero(missing[:, column])
            first, last = self.label(rows[0]), self.label(rows[-1])
            where = f"at {first}" if len(rows) == 1 else f"{len(rows)} from {first} to {last}"
            described.append(f"{self.assets[column]} ({where})")
        return name_some(described)

    def summary(self) -> DatasetSummary:
        return DatasetSummary(
            assets=self.holdable,
            signals=list(self.signals),
            periods=len(self),
            start=None if self.dates is None else str(self.dates[0]),
            end=None if self.dates is None else str(self.dates[-1]),
            periods_per_year=self.periods_per_year,
            notes=list(self.notes),
        )

    def table(self) -> ReturnsTable:
        cells = self.returns.astype(object)
        cells[np.isnan(self.returns)] = None
        return ReturnsTable(
            dates=None if self.dates is None else self.dates.astype(str).tolist(),
            returns=dict(zip(self.assets, cells.T.tolist(), strict=True)),
        )

    def to_bytes(self) -> bytes:
        """The stored form: safetensors of `returns`, `days` since 1970 if dated, and `header`."""
        header = {"assets": self.assets, "periods_per_year": self.periods_per_year}
        text = json.dumps(header | {"notes": self.notes, "signals": self.signals}).encode()
        tensors: dict[str, NDArray[Any]] = {
            "returns": np.ascontiguousarray(self.returns),
            "header": np.frombuffer(text, np.uint8),
        }
        days = {} if self.dates is None else {"days": self.dates.astype(np.int64)}
        return safetensors.numpy.save(tensors | days)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Panel":
        tensors = safetensors.numpy.load(content)
        header = json.loads(tensors["header"].tobytes())
        dates = tensors["days"].astype("datetime64[D]") if "days" in tensors else None
        assets, notes, signals = (tuple(header[name]) for name in ("assets", "notes", "signals"))
        return cls(tensors["returns"], assets, dates, header["periods_per_year"], notes, 1, signals)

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
