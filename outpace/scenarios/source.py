"""What training asks of any source of scenarios."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np

from outpace.arrays import Floats, Integers
from outpace.scenarios.history import History
from outpace.scenarios.signals import SignalScaling
from outpace.specs.data import Span
from outpace.specs.scenarios import Believed, Regularisation, RegularisationSetting, Scenarios

if TYPE_CHECKING:
    from outpace.scenarios.paths import Paths


@dataclass(frozen=True)
class PathLayout:
    """The form in which a job wants its paths.

    Attributes:
        columns: The names of the returns. The first `assets` of them may be held.
        benchmark: Its weight in each column. It rebalances when the portfolio does.
        dates: Periods elapsed at each rebalancing date and at the horizon, starting from 0.
        times: The same dates, in years.
        device: Where the paths are drawn and kept.
    """

    columns: list[str]
    assets: int
    benchmark: Floats
    dates: Integers
    times: Floats
    signal_scaling: SignalScaling
    device: str

    def steps(self, returns: Floats, signals: Floats) -> Floats:
        """(paths, steps, assets + 1 + signals), from the returns of `columns` in each period.

        Both arguments are (paths, periods, columns). A step has the signals of its first period.
        """
        starts = self.dates[:-1]
        returns = np.multiply.reduceat(1 + returns, starts, axis=1) - 1
        known = self.signal_scaling.apply(signals[:, starts])
        return np.dstack([returns[..., : self.assets], returns @ self.benchmark, known])


class Sampler(Protocol):
    """Draws paths in one layout."""

    @property
    def bytes_per_path(self) -> int: ...

    def draw(self, key: int, count: int, first: int = 0) -> "Paths":
        """Paths `first` to `first + count` of the random stream `key`."""


@dataclass(frozen=True)
class TrainingScenarios:
    """`believed` is given where `regularisation` was chosen from the evidence."""

    sampler: Sampler
    regularisation: Regularisation = field(default_factory=Regularisation)
    believed: Believed | None = None


class ScenarioSource(Protocol):
    """Where paths come from. Only its samplers load torch, so a request is checked without it."""

    @property
    def sample(self) -> History:
        """Typical returns and signals, by which the network's inputs are scaled."""

    @property
    def span(self) -> Span | None:
        """The history behind it; None for a model or a scenario set, as is `block_size`."""

    @property
    def block_size(self) -> float | None: ...

    @property
    def paths(self) -> int | None:
        """How many paths it has; None if it can draw any number."""

    def sampler(self, layout: PathLayout) -> Sampler:
        """Draws the test paths."""

    def for_training(self, layout: PathLayout, setting: RegularisationSetting) -> TrainingScenarios:
        """The training paths, and the regularisation that sets them apart."""

    def split(self, fraction: float) -> tuple["Split | str", Scenarios]:
        """The holdout, or the reason against one; and its settings with the defaults filled in."""


@runtime_checkable
class RedrawableSource(ScenarioSource, Protocol):
    """A source that is estimated from one history, which might have turned out otherwise."""

    def estimated_sampler(self, layout: PathLayout) -> Sampler:
        """The history's means and its signals' effects in full, without its chance patterns."""

    def believed_samplers(
        self, layout: PathLayout, key: int, numbers: Sequence[int]
    ) -> list[Sampler]:
        """The same, shrunk to what the evidence supports: with other paths for each number.

        Each also has its own draw of the error in any stated returns.
        """

    def redraw(
        self, layout: PathLayout, key: int, numbers: Sequence[int]
    ) -> list["RedrawableSource"]:
        """Other histories of the same length, drawn from what is believed. `numbers` is a run."""


@dataclass(frozen=True)
class Split:
    """A source cut in two for the holdout: train on `earlier`, and test on `later`.

    A scenario set is cut between its paths, and its `earlier` is the job's own source.
    """

    earlier: ScenarioSource
    later: ScenarioSource
