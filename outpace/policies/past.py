"""The returns that come with a request for weights: a data set, or `past_returns`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from outpace.arrays import Floats
from outpace.data.dates import same_frequency
from outpace.data.frames import from_frame
from outpace.data.panel import Panel
from outpace.data.samples import SAMPLES
from outpace.errors import InvalidRequestError, NotFoundError, name_some
from outpace.policies.protocols import Returns
from outpace.scenarios.signals import Signals
from outpace.specs.data import ReadOptions
from outpace.specs.policies import AllocationRequest, RcnnTerms

_DAYS_A_YEAR = 365.25
_LONGEST_CLOSURE = 12
"""In days. Daily data may pause this long without a row being missing."""


def read_past(asked: AllocationRequest, data: Returns, terms: RcnnTerms) -> Panel | None:
    """The rows up to now, oldest first; None if the request has no returns."""
    if data is None and asked.dataset is not None:
        if asked.dataset not in SAMPLES:
            raise NotFoundError(
                f"Pass the returns as data, or name a sample: {name_some(SAMPLES)}."
            )
        data = SAMPLES[asked.dataset].panel()
    if data is None:
        panel = _from_lists(asked, terms.periods_per_year) if asked.past_returns else None
    elif asked.past_returns is not None:
        raise InvalidRequestError("Give a data set or past_returns, not both.", "/past_returns")
    elif isinstance(data, Panel):
        panel = data
    else:
        numbered = pd.api.types.is_integer_dtype(data.index)
        options = ReadOptions(
            values="returns",
            signals=[name for name in terms.signals if name in data],
            periods_per_year=terms.periods_per_year if numbered else None,
        )
        panel = from_frame(data, options)
    if panel is None:
        return None
    _require_frequency(panel.periods_per_year, terms)
    end = asked.mandate.end if asked.mandate else None
    return panel if end is None else panel.rows(0, panel.locate(end, "/mandate/end", past=True))


def _from_lists(asked: AllocationRequest, frequency: float) -> Panel:
    """Lists all end now, so one that is shorter has gaps at its start."""
    past = asked.past_returns or {}
    rows = max(map(len, past.values()))
    columns = [
        np.pad(each, (rows - len(each), 0), constant_values=np.nan) for each in past.values()
    ]
    dates = None if asked.past_dates is None else np.array(asked.past_dates, "datetime64[D]")
    if dates is not None and (len(dates) != rows or (np.diff(dates).astype(int) <= 0).any()):
        raise InvalidRequestError(
            f"Give one date for each of the {rows} past returns, oldest first.", "/past_dates"
        )
    return Panel(np.transpose(columns), tuple(past), dates, frequency)


def _require_frequency(frequency: float, terms: RcnnTerms) -> None:
    """A model has no frequency of its own, so any that can be traded often enough will do."""
    if terms.trained_on is None and frequency >= terms.rebalances_per_year:
        return
    if not same_frequency(frequency, terms.periods_per_year):
        raise InvalidRequestError(
            f"The policy was trained on {terms.periods_per_year:g} periods a year, and this data "
            f"has {frequency:g}.",
            "/dataset",
        )


def first_row(past: Panel, start: str | int) -> int:
    """The row of a mandate's first return. Refuses returns that do not cover the time since."""
    pointer = "/mandate/start"
    if past.dates is None:
        if not isinstance(start, int) or not 0 <= start - past.first_row <= len(past):
            raise InvalidRequestError(
                "These returns have no dates. Give past_dates, or as the start the number of the "
                f"mandate's first return, from {past.first_row} to {past.first_row + len(past)}.",
                pointer,
            )
        return start - past.first_row
    past.locate(start, pointer, past=False)  # Refuses what is not a date.
    began, period = np.datetime64(str(start)), _DAYS_A_YEAR / past.periods_per_year
    if np.datetime_data(began.dtype)[0] == "D":
        # A month's return may be dated by any of its days, so take the nearest turn of a month.
        began = (began + 15).astype("datetime64[M]") if period > 27 else began + 1
    began = began.astype("datetime64[D]")
    row = int(np.searchsorted(past.dates, began))
    if row == len(past) and not (
        row and began - past.dates[-1] <= int(max(period + 1, _LONGEST_CLOSURE))
    ):
        raise InvalidRequestError("The returns end well before the mandate's start.", pointer)
    gaps = np.diff(past.dates[row:], prepend=began).astype(int)
    # The first return ends within one period of the start, and later ones may lie unevenly.
    missing = gaps > np.maximum(period * np.where(np.arange(len(gaps)), 1.5, 1), _LONGEST_CLOSURE)
    if missing.any():
        raise InvalidRequestError(
            f"Returns are missing after the start and before {past.dates[row + missing.argmax()]}, "
            f"at {past.periods_per_year:g} periods a year.",
            pointer,
        )
    if len(gaps) > 1 and np.median(gaps[1:]) < period / 2:
        raise InvalidRequestError(
            f"These dates lie too close for {past.periods_per_year:g} periods a year.",
            "/past_dates",
        )
    return row


def latest_signals(signals: Signals, past: Panel, pointer: str) -> dict[str, float]:
    """Those of the policy's signals that `past` gives for the coming period."""
    known = replace(signals, columns=[name for name in signals.columns if name in past.assets])
    known = known if known.columns else replace(known, lag=0)
    return dict(zip(known.names, signals_since(known, past, len(past), pointer)[0], strict=True))


def signals_since(signals: Signals, past: Panel, row: int, pointer: str) -> Floats:
    """(rows, signals): what was known before each period from `row` on, and the coming one."""
    needed = [*signals.columns, *(signals.assets if signals.built_in else [])]
    require_rows(past, needed, row - signals.reach(past.periods_per_year), pointer)
    return signals.before(past, row, len(past) + 1)


def require_rows(past: Panel, names: Sequence[str], row: int, pointer: str) -> None:
    """Refuses `past` unless these columns are complete from `row` on, which may be before it."""
    columns = dict(zip(past.assets, past.returns.T, strict=True))
    short = [
        name
        for name in dict.fromkeys(names)
        if name not in columns or row < 0 or np.isnan(columns[name][row:]).any()
    ]
    if short and row < len(past):
        raise InvalidRequestError(
            f"Give the last {len(past) - row} returns, oldest first, of {name_some(short)}.",
            pointer,
        )
