"""The stochastic control problem (2.5) on one stretch of history."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from outpace.arrays import Floats
from outpace.compute.streams import stream_key
from outpace.compute.tiles import LANES
from outpace.mandate.cash_flows import Funding
from outpace.mandate.costs import CostRates, read_costs
from outpace.mandate.limits import Polytope, read_limits
from outpace.mandate.objectives import Loss, build_loss
from outpace.policies.rcnn import SignalScaling
from outpace.rcnn.histories import History
from outpace.rcnn.plan import Plan
from outpace.rollout import calendar as calendars
from outpace.rollout.layout import Architecture
from outpace.rollout.passes import Rollout
from outpace.scenarios import regularisation
from outpace.scenarios.bootstrap import Bootstrap
from outpace.scenarios.diffusion import Market
from outpace.scenarios.paths import Paths
from outpace.scenarios.simulation import Simulation
from outpace.specs.base import Processor
from outpace.specs.data import Span
from outpace.specs.objectives import beta_of
from outpace.specs.scenarios import Parametric, Regularisation

Scenarios = Bootstrap | Simulation

_CHUNKS = {"cpu": (2**26, 2048), "cuda": (2**28, 2**17)}
"""The most bytes and paths drawn at once: to stay in the CPU's cache, or to fill a GPU."""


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

    Attributes:
        columns: The names of the scenarios' returns, of which the first are the assets.
        rollout: The fund as it is tested; `training_rollout` may leave out its costs.
        scenarios: The history or the model as it is; `training_scenarios` may doubt its means.
    """

    columns: tuple[str, ...]
    rollout: Rollout
    training_rollout: Rollout
    scenarios: Scenarios
    training_scenarios: Scenarios
    regularisation: Regularisation
    signal_scaling: SignalScaling
    limits: Polytope
    funding: Funding
    times: Floats
    loss: Loss
    trained_on: Span | None
    seed: int

    @classmethod
    def pose(cls, plan: Plan, history: History, block_size: float, device: Processor) -> "Problem":
        request, panel, architecture = plan.request, history.panel, plan.architecture
        benchmark_returns = panel.returns @ [plan.benchmark.get(name, 0.0) for name in panel.assets]
        columns = _residual_last(history, architecture, benchmark_returns)
        assets, scaling = columns[: architecture.assets], SignalScaling.of(history.signals.returns)
        scenarios, training, doubt = _scenarios(plan, history, columns, scaling, block_size)
        calendar = calendars.build(
            plan.times,
            plan.funding,
            beta_of(request.objective),
            benchmark_returns,
            panel.periods_per_year,
            architecture.features,
        )
        free = Rollout(architecture, calendar, CostRates(), plan.funding.opening)
        rollout = replace(free, costs=read_costs(request.costs, assets))
        return cls(
            columns=tuple(columns),
            rollout=rollout,
            training_rollout=free if request.training.ignore_costs else rollout,
            scenarios=replace(scenarios, device=device),
            training_scenarios=replace(training, device=device),
            regularisation=doubt,
            signal_scaling=scaling,
            limits=read_limits(request.constraints, assets),
            funding=plan.funding,
            times=plan.times,
            loss=build_loss(request.objective, plan.times, plan.funding.unit),
            trained_on=panel.span if isinstance(scenarios, Bootstrap) else None,
            seed=plan.seed,
        )

    @property
    def architecture(self) -> Architecture:
        return self.rollout.architecture

    @property
    def device(self) -> str:
        return self.scenarios.device

    @property
    def assets(self) -> tuple[str, ...]:
        return self.columns[: self.architecture.assets]

    def by_name(self, weights: Floats) -> dict[str, float]:
        return dict(sorted(zip(self.assets, weights.tolist(), strict=True)))

    def key(self, stream: Stream) -> int:
        return stream_key(self.seed, stream)

    def scenarios_from(self, history: History) -> Bootstrap:
        """The same way of drawing paths, on other rows."""
        assert isinstance(self.scenarios, Bootstrap), "A model has no other rows"
        return replace(
            self.scenarios, history=_table(history, list(self.columns), self.signal_scaling)
        )


def paths_within(scenarios: Scenarios, memory: int, most: int) -> int:
    """How many paths, up to `most`, fit in `memory` bytes; whole tiles, and at least two."""
    return min(most, max(memory // (scenarios.bytes_per_path * LANES), 2) * LANES)


def in_chunks(scenarios: Scenarios, key: int, count: int) -> Iterator[Paths]:
    """The first `count` paths of a stream, a bounded amount of memory at a time."""
    size = paths_within(scenarios, *_CHUNKS[scenarios.device])
    for first in range(0, count, size):
        yield scenarios.draw(key, min(size, count - first), first)


def _scenarios(
    plan: Plan, history: History, columns: list[str], scaling: SignalScaling, block_size: float
) -> tuple[Scenarios, Scenarios, Regularisation]:
    """Those for testing, those for training, and the regularisation that sets them apart."""
    request, assets, doubt = plan.request, plan.architecture.assets, Regularisation()
    benchmark = np.array([plan.benchmark.get(name, 0.0) for name in columns])
    if isinstance(request.scenarios, Parametric):
        market = Market.of(request.scenarios, columns, plan.times[1])
        model = Simulation(market, assets, benchmark, len(plan.times) - 1)
        return model, replace(model, mirrored=True), doubt
    if request.regularisation == "auto":
        doubt = regularisation.choose(assets, len(history) / history.panel.periods_per_year)
    elif request.regularisation != "none":
        doubt = request.regularisation
    table = _table(history, columns, scaling)
    resampled = Bootstrap(table, assets, benchmark, block_size, plan.dates)
    return resampled, regularisation.regularise(resampled, doubt), doubt


def _table(history: History, columns: list[str], scaling: SignalScaling) -> Floats:
    returns, signals = (
        history.panel.columns(columns).returns,
        scaling.apply(history.signals.returns),
    )
    return np.hstack([returns, signals], dtype=np.float32)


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
