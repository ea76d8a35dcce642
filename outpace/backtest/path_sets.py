"""The paths of returns that strategies are run on: the history, parts of it, or simulations."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from outpace.arrays import Floats, Integers
from outpace.compute.streams import stream_key
from outpace.data.panel import Panel
from outpace.scenarios import assumptions as assuming
from outpace.scenarios.blocks import resample_rows
from outpace.specs.assumptions import Assumptions


@dataclass(frozen=True)
class PathChunk:
    """Some paths of a set: `rows` (paths, periods) are rows of `panel`.

    Attributes:
        typical: Only for simulated paths, which have no past of their own: the rows that a first
            period is drawn from. On other paths, the rows before the first are the past.
        signals_from: Where the paths' rows were copied to be changed, the paths before that.
    """

    panel: Panel
    rows: Integers
    typical: Panel | None = None
    signals_from: "PathChunk | None" = None


@dataclass(frozen=True, eq=False)
class PathSet:
    """`count` paths of `periods` each. `draw(first, count)` gives some of them.

    Attributes:
        panel: The rows that the paths are made of, which begin at `start`, after any earlier ones.
            In a scenario set, `start` counts within each path.
        is_history: Whether each path is a run of the history, in the order in which it came.
        in_test: Whether it is also within the tested dates, where every strategy has a rule.
    """

    panel: Panel
    start: int
    count: int
    periods: int
    draw: Callable[[int, int], PathChunk]
    is_history: bool = False
    in_test: bool = False

    @property
    def sample(self) -> Panel:
        """The rows that the paths are made of; all of a scenario set."""
        return self.panel if self.panel.paths else self.panel.rows(self.start, len(self.panel))

    @property
    def frequency(self) -> float:
        """Periods a year."""
        return self.panel.periods_per_year


def history(panel: Panel, starts: Integers, periods: int, in_test: bool = True) -> PathSet:
    """The runs of `periods` rows that begin at each of `starts`."""

    def draw(first: int, count: int) -> PathChunk:
        return PathChunk(panel, starts[first : first + count, None] + np.arange(periods))

    return PathSet(panel, int(starts[0]), len(starts), periods, draw, True, in_test)


def resampled(
    panel: Panel, start: int, paths: int, periods: int, block_size: float, seed: int
) -> PathSet:
    """The stationary bootstrap of the rows from `start` on. One seed always picks the same rows."""
    sample, key = panel.rows(start, len(panel)), stream_key(seed, 0)

    def draw(first: int, count: int) -> PathChunk:
        rows = resample_rows(len(sample), block_size, key, count, periods, first)
        return PathChunk(panel, start + rows, sample)

    return PathSet(panel, start, paths, periods, draw)


def scenario_set(panel: Panel, start: int, periods: int) -> PathSet:
    """`periods` rows of each path of a scenario set, after its first `start`."""
    length, flat = panel.periods, replace(panel, paths=0)
    typical = replace(flat, returns=panel.by_path[:, start])

    def draw(first: int, count: int) -> PathChunk:
        rows = length * np.arange(count)[:, None] + start + np.arange(periods)
        return PathChunk(flat.rows(first * length, (first + count) * length), rows, typical)

    return PathSet(panel, start, panel.paths, periods, draw)


def assumed(
    paths: PathSet, given: Assumptions, columns: list[str], signals: Collection[str], seed: int
) -> PathSet:
    """The same paths, with `columns` changed to meet the assumptions. Only `signals` stay too.

    Where a stated return has a standard error, each path has its own error in the means.
    """
    adjustment = assuming.adjustment_for(paths.sample, given, columns)
    loadings = _error_loadings(paths, given, columns) if given.standard_errors else None
    normals = np.random.default_rng(seed).standard_normal((paths.count, len(given.standard_errors)))
    kept = [*columns, *sorted(set(signals).intersection(paths.panel.assets) - set(columns))]

    def adjusted(panel: Panel) -> Panel:
        panel = panel.columns(kept)
        own, others = np.hsplit(panel.returns, [len(columns)])
        return replace(panel, returns=np.hstack([adjustment.apply(own), others]))

    def draw(first: int, count: int) -> PathChunk:
        drawn = paths.draw(first, count)
        drawn = PathChunk(
            adjusted(drawn.panel), drawn.rows, drawn.typical and adjusted(drawn.typical)
        )
        if loadings is None:
            return drawn
        own = drawn.panel.columns(columns)
        errors = normals[first : first + count, None, : loadings.shape[1]] @ loadings.T
        returns = np.maximum(own.returns[drawn.rows] + errors, -1)
        panel = replace(own, returns=returns.reshape(-1, len(columns)), dates=None)
        return PathChunk(panel, np.arange(len(panel)).reshape(count, -1), drawn.typical, drawn)

    return replace(paths, draw=draw)


def _error_loadings(paths: PathSet, given: Assumptions, columns: list[str]) -> Floats:
    """(columns, stated errors): times normals, it gives a draw of the error in each mean."""
    sample = paths.sample
    names = [*columns, *assuming.guides(sample, given, columns)]
    covariance = assuming.covariance_of([sample.returns[:, at] for at in sample.places(names)])
    return assuming.error_loadings(covariance, names, paths.frequency, given)[: len(columns)]
