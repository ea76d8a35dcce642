"""The stochastic control problem (2.5) on one stretch of history."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from outpace.data.panel import Panel
from outpace.rcnn import calendar as calendars
from outpace.rcnn.objectives import Loss, build_loss
from outpace.rcnn.plan import Plan
from outpace.rollout.layout import LANES, Architecture, Floats, Paths
from outpace.scenarios.bootstrap import Bootstrap, stream_key
from outpace.specs.data import Span

_CHUNK_PATHS = 2048
_CHUNK_BYTES = 2**26


class Stream(IntEnum):
    """The separate random streams that one seed gives."""

    STARTS = 0
    TRAINING = 1
    SELECTION = 2
    TEST = 3
    HISTORIES = 4


@dataclass(frozen=True)
class Problem:
    """Everything here that is fitted comes from the rows of `trained_on` alone.

    `columns` names the columns of the scenarios, of which the first are the assets.
    """

    columns: tuple[str, ...]
    architecture: Architecture
    scenarios: Bootstrap
    times: Floats
    calendar: Floats
    loss: Loss
    trained_on: Span
    seed: int

    @classmethod
    def pose(cls, plan: Plan, history: Panel, block_size: float) -> "Problem":
        request = plan.request
        benchmark = np.array([request.benchmark.get(name, 0.0) for name in history.assets])
        benchmark_returns = history.returns @ benchmark
        order = _residual_last(history, plan.assets, benchmark_returns)
        returns = np.ascontiguousarray(history.returns[:, order], np.float32)
        times = request.horizon_years * plan.dates / plan.dates[-1]
        hidden, beta = tuple(request.network.hidden), request.objective.beta
        return cls(
            columns=tuple(history.assets[column] for column in order),
            architecture=Architecture.of_policy(plan.assets, hidden, request.constraints.max_long),
            scenarios=Bootstrap(returns, plan.assets, benchmark[order], block_size, plan.dates),
            times=times,
            calendar=calendars.build(times, beta, benchmark_returns, history.periods_per_year),
            loss=build_loss(request.objective, times),
            trained_on=history.span,
            seed=plan.seed,
        )

    @property
    def assets(self) -> tuple[str, ...]:
        return self.columns[: self.architecture.assets]

    @property
    def benchmark_as_held(self) -> Floats:
        """Feasible weights near the benchmark: its long positions in the assets, rescaled."""
        return long_part(self.scenarios.benchmark[: self.architecture.assets])

    def by_name(self, weights: Floats) -> dict[str, float]:
        return dict(sorted(zip(self.assets, weights.tolist(), strict=True)))

    def key(self, stream: Stream) -> int:
        return stream_key(self.seed, stream)

    def scenarios_from(self, history: Panel) -> Bootstrap:
        """The same way of drawing paths, on other rows."""
        returns = history.columns(self.columns).returns.astype(np.float32)
        return replace(self.scenarios, history=returns)


def long_part(weights: Floats) -> Floats:
    """The positive `weights`, scaled to sum to 1; equal shares if there are none."""
    longs = np.maximum(weights, 0)
    return np.asarray(longs / longs.sum()) if longs.any() else np.full(len(longs), 1 / len(longs))


def paths_within(scenarios: Bootstrap, memory: int, most: int) -> int:
    """How many paths, up to `most`, fit in `memory` bytes; whole tiles, and at least two."""
    return min(most, max(memory // (scenarios.bytes_per_path * LANES), 2) * LANES)


def in_chunks(scenarios: Bootstrap, key: int, count: int) -> Iterator[Paths]:
    """The first `count` paths of a stream, a bounded amount of memory at a time."""
    size = paths_within(scenarios, _CHUNK_BYTES, _CHUNK_PATHS)
    for first in range(0, count, size):
        yield scenarios.draw(key, min(size, count - first), first)


def _residual_last(history: Panel, assets: int, benchmark_returns: Floats) -> list[int]:
    """Column order that gives the extension mapping (3.6) the asset closest to the benchmark.

    That asset takes up whatever the others leave, with no bound of its own. Were it one that the
    policy shorts, training could run deep into the flat region of the scaling mapping and stall.
    """
    distance = (history.returns[:, :assets] - benchmark_returns[:, None]).std(axis=0)
    order = list(range(len(history.assets)))
    order.insert(assets - 1, order.pop(int(np.argmin(distance))))
    return order
