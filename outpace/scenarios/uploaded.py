"""The source that uses a scenario set: the user's own paths, some to train on and some to test."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from outpace.arrays import Floats, Integers
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.scenarios.assumptions import Adjustment, adjustment_for
from outpace.scenarios.history import History
from outpace.scenarios.signals import Signals
from outpace.scenarios.source import PathLayout, Split, TrainingScenarios
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.scenarios import RegularisationSetting, UploadedPaths

if TYPE_CHECKING:
    from outpace.scenarios.stored_paths import StoredPaths

FEWEST_PATHS = 10
FEWEST_HOLDOUT_PATHS = 30
"""On each side of the holdout. An interval from fewer would mean little."""

_SAMPLE_FIGURES, _CHUNK_FIGURES = 2**19, 2**20


@dataclass(frozen=True)
class JobPaths:
    """Reads paths of a scenario set as a job sees them.

    Attributes:
        columns: The job's columns of returns, to which `adjustment` applies its assumptions.
        start: The periods at the start of each path that only feed its signals.
        periods: Those that follow, up to the horizon.
    """

    data: Panel
    columns: list[str]
    signals: Signals
    adjustment: Adjustment | None
    start: int
    periods: int

    def read(self, paths: Integers) -> tuple[Floats, Floats]:
        """The returns, and the signals known before them: each (paths, periods, columns)."""
        data, signals = self.data, self.signals
        names = [*dict.fromkeys([*self.columns, *signals.columns])]
        rows = data.by_path[paths, : self.start + self.periods][..., data.places(names)]
        if self.adjustment:
            rows[..., : len(self.columns)] = self.adjustment.apply(rows[..., : len(self.columns)])
        returns = rows[:, self.start :, : len(self.columns)]
        if not signals.names:
            return returns, returns[..., :0]
        reach = signals.reach(data.periods_per_year)
        if self.start < reach:
            opening = [data.opening_signals.get(name, 0) for name in names]
            rows = np.insert(rows, 0, opening, axis=1)
        # End to end, the first `reach` rows of a path read the path before it, and are dropped.
        joined = Panel(rows.reshape(-1, len(names)), tuple(names), None, data.periods_per_year)
        known = np.pad(signals.before(joined, reach, len(joined)), [(reach, 0), (0, 0)])
        return returns, known.reshape(len(paths), -1, len(signals.names))[:, reach:]

    def in_chunks(self, paths: Integers) -> Iterator[tuple[Floats, Floats]]:
        """The same, a bounded amount of memory at a time."""
        size = _CHUNK_FIGURES // self.data.by_path[0].size + 1
        return (self.read(paths[first : first + size]) for first in range(0, len(paths), size))

    def sample(self, paths: Integers) -> History:
        """The first few of `paths`, end to end. Its latest signals are those that they start at."""
        returns, known = self.read(paths[: _SAMPLE_FIGURES // self.data.by_path[0].size + 1])
        rate, names = self.data.periods_per_year, self.signals.names
        returns_by_row, known_by_row = (
            np.concatenate(each, dtype=float) for each in (returns, known)
        )
        return History(
            Panel(returns_by_row, tuple(self.columns), None, rate, self.data.remarks),
            Panel(known_by_row, tuple(names), None, rate),
            dict(zip(names, known[:, 0].mean(axis=0).tolist(), strict=True)),
            self.signals,
        )


@dataclass(frozen=True)
class UploadedSource:
    """A `ScenarioSource` of the paths numbered `chosen`. Those that are `held_out` test it."""

    settings: UploadedPaths
    reader: JobPaths
    sample: History
    chosen: Integers
    held_out: Integers
    _kept: list[tuple[PathLayout, "StoredPaths"]] = field(default_factory=list, init=False)

    span = None
    block_size = None

    @classmethod
    def open(
        cls, request: RcnnRequest, data: Panel
    ) -> tuple[Panel, Callable[[History], "UploadedSource"]]:
        """A table that stands in for the set while the job is planned, and the source's maker."""
        if data.paths < FEWEST_PATHS:
            raise InvalidRequestError(
                f"The scenario set has {data.paths} paths; training needs at least {FEWEST_PATHS}.",
                "/data/dataset",
            )
        start, periods = _periods_used(request, data)

        def make(history: History) -> UploadedSource:
            assert isinstance(request.scenarios, UploadedPaths)
            columns, stated = list(history.panel.assets), request.assumptions
            adjustment = adjustment_for(data, stated, columns) if stated else None
            reader = JobPaths(data, columns, history.made_by, adjustment, start, periods)
            chosen, held_out = _cut(data.paths, request.holdout_fraction)
            return cls(request.scenarios, reader, reader.sample(chosen), chosen, held_out)

        return replace(data.rows(0, start + periods + 16), paths=0), make

    @property
    def paths(self) -> int:
        return len(self.chosen)

    def sampler(self, layout: PathLayout) -> "StoredPaths":
        """Training and every test share the one for a layout, since it may take hundreds of MB."""
        if not self._kept or self._kept[0][0] is not layout:
            self._kept[:] = [(layout, self._stored(layout))]
        return self._kept[0][1]

    def _stored(self, layout: PathLayout) -> "StoredPaths":
        from outpace.scenarios.stored_paths import StoredPaths

        order = [self.reader.columns.index(name) for name in layout.columns]
        chunks = self.reader.in_chunks(self.chosen)
        steps = (layout.steps(returns[..., order], signals) for returns, signals in chunks)
        return StoredPaths.of(steps, self.paths, layout.device)

    def for_training(self, layout: PathLayout, setting: RegularisationSetting) -> TrainingScenarios:
        from outpace.scenarios.stored_paths import SplicedPaths

        stored = self.sampler(layout)
        return TrainingScenarios(
            SplicedPaths.of(stored, layout.dates) if setting == "auto" else stored
        )

    def split(self, fraction: float) -> tuple[Split | str, UploadedPaths]:
        """The paths were cut when the source was made, so that the policy never sees the rest."""
        if len(self.held_out):
            rest = replace(self, chosen=self.held_out, held_out=self.held_out[:0])
            return Split(self, rest), self.settings
        too_few = (
            f"The scenario set is too small for a holdout: it has {self.paths:,} paths, and each "
            f"part needs {FEWEST_HOLDOUT_PATHS}"
        )
        return too_few if fraction else "The holdout is turned off", self.settings


def _periods_used(request: RcnnRequest, data: Panel) -> tuple[int, int]:
    """How many of a path's periods only feed its signals, and how many the horizon takes."""
    signals, rate, length = Signals.of(request), data.periods_per_year, data.periods
    start, periods = signals.reach(rate), max(round(request.horizon_years * rate), 1)
    if start == 1 and not signals.built_in and set(signals.columns) <= set(data.opening_signals):
        start = 0
    if start + periods > length:
        used = f", of which the signals need the first {start}" if start else ""
        raise InvalidRequestError(
            f"Each path has {length:,} periods{used}, so the horizon can be at most "
            f"{max(length - start, 0) / rate:.4g} years.",
            "/horizon_years",
        )
    return start, periods


def _cut(paths: int, fraction: float) -> tuple[Integers, Integers]:
    """The numbers of the training paths and the test paths; none of the second if either is few.

    A file may be sorted by outcome, so they are shuffled. No seed changes that, so every job on a
    set holds out the same paths.
    """
    order, held = np.random.default_rng(0).permutation(paths), round(fraction * paths)
    held = held if min(held, paths - held) >= FEWEST_HOLDOUT_PATHS else 0
    return order[: paths - held], order[paths - held :]
