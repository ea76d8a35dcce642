"""The stochastic control problem (2.5) on one source of scenarios."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise
from typing import TypeVar, cast

import numpy as np

from outpace.arrays import Floats
from outpace.compute.streams import stream_key
from outpace.compute.tiles import LANES
from outpace.mandate.cash_flows import Funding
from outpace.mandate.costs import CostRates, read_costs
from outpace.mandate.limits import Polytope, read_limits
from outpace.mandate.objectives import Loss, build_loss
from outpace.rcnn.plan import Plan
from outpace.rollout import calendar as calendars
from outpace.rollout.layout import Architecture
from outpace.rollout.passes import Rollout
from outpace.scenarios.bootstrap import Bootstrap, Bootstraps
from outpace.scenarios.history import History
from outpace.scenarios.paths import Paths
from outpace.scenarios.signals import SignalScaling
from outpace.scenarios.source import PathLayout, Sampler, ScenarioSource, TrainingScenarios
from outpace.specs.base import Processor
from outpace.specs.objectives import beta_of

_CHUNKS = {"cpu": (2**26, 2048), "cuda": (2**28, 2**17)}
"""The most bytes and paths drawn at once: to stay in the CPU's cache, or to fill a GPU."""
_GROUP_BYTES = {"cpu": 2**23, "cuda": 2**30}

Item = TypeVar("Item")


class Stream(IntEnum):
    """The separate random streams that one seed gives."""

    STARTS = 0
    TRAINING = 1
    SELECTION = 2
    TEST = 3
    HISTORIES = 4
    GAINS = 5
    REFITS = 6


@dataclass(frozen=True)
class ControlProblem:
    """What one policy is trained to solve. All that is estimated here comes from `source` alone.

    Attributes:
        rollout: The fund as it is tested; `training_rollout` may leave out its costs.
    """

    plan: Plan
    source: ScenarioSource
    layout: PathLayout
    rollout: Rollout
    training_rollout: Rollout
    training: TrainingScenarios
    limits: Polytope
    loss: Loss

    @classmethod
    def of(cls, plan: Plan, source: ScenarioSource, device: Processor) -> "ControlProblem":
        """The plan's problem on `source`, which is the plan's own or a part of it."""
        request, sample, architecture = plan.request, source.sample, plan.architecture
        panel = sample.panel
        benchmark_returns = panel.returns @ [plan.benchmark.get(name, 0.0) for name in panel.assets]
        columns = _residual_last(sample, architecture, benchmark_returns)
        assets, scaling = columns[: architecture.assets], SignalScaling.of(sample.signals.returns)
        benchmark = np.array([plan.benchmark.get(name, 0.0) for name in columns])
        layout = PathLayout(
            columns, len(assets), benchmark, plan.dates, plan.times, scaling, device
        )
        calendar = calendars.build(
            plan.times,
            plan.funding,
            beta_of(request.objective),
            benchmark_returns,
            panel.periods_per_year,
            architecture.features,
        )
        held = np.array([(request.initial_weights or {}).get(name, 0.0) for name in assets])
        budget = request.constraints.max_turnover
        free = Rollout(architecture, calendar, CostRates(), plan.funding.opening, held, budget)
        rollout = replace(free, costs=read_costs(request.costs, assets))
        return cls(
            plan,
            source,
            layout,
            rollout,
            free if request.training.ignore_costs else rollout,
            source.for_training(layout, request.regularisation),
            read_limits(request.constraints, assets),
            build_loss(request.objective, plan.times, plan.funding.unit),
        )

    def on(self, source: ScenarioSource) -> "ControlProblem":
        """The same problem on a redrawn history, with the network's inputs scaled as they are."""
        training = source.for_training(self.layout, self.plan.request.regularisation)
        return replace(self, source=source, training=training)

    @property
    def architecture(self) -> Architecture:
        return self.plan.architecture

    @property
    def funding(self) -> Funding:
        return self.plan.funding

    @property
    def times(self) -> Floats:
        return self.plan.times

    @property
    def device(self) -> str:
        return self.layout.device

    @property
    def assets(self) -> list[str]:
        return self.layout.columns[: self.layout.assets]

    @property
    def objective_unit(self) -> float:
        """The factor that converts the loss to the user's unit of money."""
        return float(self.funding.unit**self.loss.money_power)

    def by_name(self, weights: Floats) -> dict[str, float]:
        """Weights in the network's order, keyed and sorted by asset."""
        return dict(sorted(zip(self.assets, weights.tolist(), strict=True)))

    def key(self, stream: Stream) -> int:
        """The key of one of the job's random streams."""
        return stream_key(self.plan.seed, stream)

    def in_chunks(self, sampler: Sampler, key: int, count: int) -> Iterator[Paths]:
        """The first `count` paths of a stream, a bounded amount of memory at a time."""
        size = paths_within(sampler, *_CHUNKS[self.device])
        for first in range(0, count, size):
            yield sampler.draw(key, min(size, count - first), first)


def together(samplers: Sequence[Sampler]) -> Sampler:
    """One sampler with a set of paths from each. Only histories come several to a job."""
    return samplers[0] if len(samplers) == 1 else Bootstraps(cast(Sequence[Bootstrap], samplers))


def in_groups(items: Sequence[Item], bytes_each: int, device: str) -> list[Sequence[Item]]:
    """Runs of `items`, as long as suits one launch when each has `bytes_each` of paths."""
    groups = min(-(-len(items) * bytes_each // _GROUP_BYTES[device]), len(items))
    edges = [len(items) * each // groups for each in range(groups + 1)]
    return [items[start:stop] for start, stop in pairwise(edges)]


def paths_within(sampler: Sampler, memory: int, most: int) -> int:
    """How many paths, up to `most`, fit in `memory` bytes; whole tiles, and at least two."""
    return min(most, max(memory // (sampler.bytes_per_path * LANES), 2) * LANES)


def _residual_last(
    history: History, architecture: Architecture, benchmark_returns: Floats
) -> list[str]:
    """Column order that gives the extension mapping (3.6) the asset closest to the benchmark.

    That asset takes up whatever the others leave, with no bound of its own. Were it one that the
    policy shorts, training could run deep into the flat region of the scaling mapping and stall.
    """
    columns, assets = list(history.panel.assets), architecture.assets
    if architecture.region is None:
        distance = (history.panel.returns[:, :assets] - benchmark_returns[:, None]).std(axis=0)
        columns.insert(assets - 1, columns.pop(int(np.argmin(distance))))
    return columns
