"""The rows and columns of a data set that an `rcnn` job uses."""

from dataclasses import dataclass, replace

from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.scenarios.signals import Signals
from outpace.specs.data import DataSelection

FEWEST_PERIODS = 12


@dataclass(frozen=True)
class History:
    """Returns, and on each of their rows the signals (rows, signals) that were known before it.

    `latest_signals` are those for the period after the job's last, and `made_by` says how they
    all come from the data set.
    """

    panel: Panel
    signals: Panel
    latest_signals: dict[str, float]
    made_by: Signals

    def __len__(self) -> int:
        return len(self.panel)

    def rows(self, start: int, stop: int) -> "History":
        """The rows from `start` to `stop`, with their signals."""
        return replace(
            self, panel=self.panel.rows(start, stop), signals=self.signals.rows(start, stop)
        )


def select_history(
    data: DataSelection, panel: Panel, columns: list[str], signals: Signals
) -> History:
    """The selected rows of `columns`, with their signals.

    Signals are lagged here, before any resampling, so a join of two blocks cannot leak one.
    """
    panel.require_columns(signals.columns, "/signals")
    chosen = panel.between(data.start, data.end)
    start = max(chosen.first_row - panel.first_row, signals.reach(panel.periods_per_year))
    stop = max(chosen.first_row - panel.first_row + len(chosen), start)
    history = panel.rows(start, stop).columns(columns)
    if len(history) < FEWEST_PERIODS:
        raise InvalidRequestError(
            f"The selected history has {len(history)} periods; resampling needs at least "
            f"{FEWEST_PERIODS}.",
            "/data",
        )
    history.require_no_gaps()
    known, names = signals.before(panel, start, stop + 1), tuple(signals.names)
    latest = dict(zip(names, known[-1].tolist(), strict=True))
    lagged = Panel(known[:-1].astype(float), names, None, panel.periods_per_year)
    return History(history, lagged, latest, signals)
