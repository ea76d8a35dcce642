"""What training asks of any source of scenarios."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from outpace.arrays import Floats, Integers
from outpace.scenarios.history import History
from outpace.scenarios.signals import SignalScaling
from outpace.specs.data import Span
from outpace.specs.scenarios import Regularisation, RegularisationSetting, Scenarios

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


class Sampler(Protocol):
    """Draws paths in one layout."""

    @property
    def bytes_per_path(self) -> int: ...

    def draw(self, key: int, count: int, first: int = 0) -> "Paths":
        """Paths `first` to `first + count` of the random stream `key`."""


class ScenarioSource(Protocol):
    """Where paths come from. Only its samplers load torch, so a request is checked without it."""

    @property
    def sample(self) -> History:
        """Typical returns and signals, by which the network's inputs are scaled."""

    @property
    def span(self) -> Span | None:
        """The periods of data behind it; None for a model, as is `block_size`."""

    @property
    def block_size(self) -> float | None: ...

    def sampler(self, layout: PathLayout) -> Sampler:
        """Draws the test paths."""

    def training_sampler(
        self, layout: PathLayout, setting: RegularisationSetting
    ) -> tuple[Sampler, Regularisation]:
        """Draws the training paths; and the regularisation that sets them apart."""

    def split(self, fraction: float) -> tuple["Split | str", Scenarios]:
        """The holdout, or the reason against one; and its settings with the defaults filled in."""

    def redraw(self, layout: PathLayout, key: int, count: int) -> list[Sampler]:
        """Samplers of `count` other histories that might have happened instead."""


@dataclass(frozen=True)
class Split:
    """A source cut in two for the holdout: train on `earlier`, and test on `later`."""

    earlier: ScenarioSource
    later: ScenarioSource
