"""The rows and columns of a data set that an `rcnn` job uses."""

from dataclasses import dataclass, replace

from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.specs.rcnn import RcnnRequest

FEWEST_PERIODS = 12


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


def select_history(request: RcnnRequest, panel: Panel, columns: list[str]) -> History:
    """The request's rows of `columns`, with its signals.

    Signals are lagged here, before any resampling, so a join of two blocks cannot leak one.
    """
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
