"""The rows and columns that an `rcnn` job resamples, and their split for the holdout."""

import math
from dataclasses import dataclass, replace

from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.scenarios.block_size import estimate_block_size
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.scenarios import Resampled

FEWEST_PERIODS = 12

# Each side of a holdout needs all three, or an interval from resampling it would mean little.
FEWEST_HOLDOUT_YEARS = 1
FEWEST_HOLDOUT_PERIODS = 36
FEWEST_HOLDOUT_BLOCKS = 8


@dataclass(frozen=True)
class History:
    """Returns, and on each of their rows the signals (rows, signals) that were known before it.

    `latest_signals` are those for the period after the job's last.
    """

    panel: Panel
    signals: Panel
    latest_signals: dict[str, float]

    def __len__(self) -> int:
        return len(self.panel)

    def rows(self, start: int, stop: int) -> "History":
        return replace(
            self, panel=self.panel.rows(start, stop), signals=self.signals.rows(start, stop)
        )


@dataclass(frozen=True)
class Split:
    earlier: History
    later: History
    block_size: float


def select(request: RcnnRequest, panel: Panel, columns: list[str]) -> History:
    """Signals are lagged here, before any resampling, so a join of two blocks cannot leak one."""
    names, lag = sorted(request.signals or []), request.signal_lag if request.signals else 0
    panel.require_columns(names, "/signals")
    chosen = panel.between(request.data.start, request.data.end)
    start = max(chosen.first_row - panel.first_row, lag)
    stop = max(chosen.first_row - panel.first_row + len(chosen), start)
    history = panel.rows(start, stop).columns(columns)
    if len(history) < FEWEST_PERIODS:
        raise InvalidRequestError(
            f"The selected history has {len(history)} periods; resampling needs at least "
            f"{FEWEST_PERIODS}.",
            "/data",
        )
    signals = panel.rows(start - lag, stop - lag + 1).columns(names)
    history.require_no_gaps()
    signals.require_no_gaps()
    latest = dict(zip(names, signals.returns[-1].tolist(), strict=True))
    return History(history, signals.rows(0, len(history)), latest)


def block_size_for(history: History, given: float | None) -> float:
    block_size = given or estimate_block_size(history.panel.returns)
    if block_size > len(history):
        raise InvalidRequestError(
            f"block_size counts periods, and the history has only {len(history)}.",
            "/scenarios/block_size",
        )
    return block_size


def split(
    history: History, scenarios: Resampled, fraction: float
) -> tuple[Split | str, float | None]:
    """The holdout or the reason against one, and the block size that goes with it."""
    block_size = scenarios.holdout_block_size or scenarios.block_size
    if fraction == 0:
        return "The holdout is turned off", block_size
    cut = len(history) - round(fraction * len(history))
    earlier, later = history.rows(0, cut), history.rows(cut, len(history))
    fewest = max(FEWEST_HOLDOUT_PERIODS, FEWEST_HOLDOUT_YEARS * history.panel.periods_per_year)
    if min(len(earlier), len(later)) >= fewest:
        block_size = block_size or estimate_block_size(earlier.panel.returns)
        fewest = max(fewest, FEWEST_HOLDOUT_BLOCKS * block_size)
        if min(len(earlier), len(later)) >= fewest:
            return Split(earlier, later, block_size), block_size
    reason = (
        f"The history is too short for a holdout: it splits into {len(earlier)} and {len(later)} "
        f"periods, and each part needs {math.ceil(fewest)}"
    )
    return reason, block_size
