"""Sources that simulate a model of the market, and have no history."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from outpace.data.panel import Panel
from outpace.scenarios.diffusion import Market
from outpace.scenarios.history import History
from outpace.scenarios.source import PathLayout, Sampler, TrainingScenarios
from outpace.specs.scenarios import Parametric, RegularisationSetting, Scenarios

if TYPE_CHECKING:
    from outpace.scenarios.simulation import Simulation

SAMPLE_ROWS = 4096


class ModelSource(ABC):
    """What every model has in common: its means are given, and it has no years to hold out."""

    settings: Any
    span = None
    block_size = None
    paths = None

    @abstractmethod
    def sampler(self, layout: PathLayout) -> Sampler: ...

    def for_training(self, layout: PathLayout, setting: RegularisationSetting) -> TrainingScenarios:
        return TrainingScenarios(self.sampler(layout))

    def split(self, fraction: float) -> tuple[str, Scenarios]:
        return "The scenarios come from a model, and there is no history to hold out", self.settings


@dataclass(frozen=True)
class ParametricSource(ModelSource):
    """A `ScenarioSource` for geometric Brownian motions and jump diffusions.

    `model` is `settings` with any assumptions put in.
    """

    settings: Parametric
    model: Parametric
    sample: History

    @staticmethod
    def simulated_panel(settings: Parametric, frequency: float) -> Panel:
        """A long run of the model, which stands in for a data set while the job is planned."""
        names = sorted(settings.assets)
        market = Market.of(settings, names, 1 / frequency)
        returns = market.returns(np.random.default_rng(0), SAMPLE_ROWS, 1)[:, :, 0]
        return Panel(returns.astype(np.float64), tuple(names), None, frequency)

    def sampler(self, layout: PathLayout) -> "Simulation":
        from outpace.scenarios.simulation import Simulation

        market, steps = Market.of(self.model, layout.columns, layout.times[1]), len(layout.times)
        return Simulation(market, layout.assets, layout.benchmark, steps - 1, device=layout.device)

    def for_training(self, layout: PathLayout, setting: RegularisationSetting) -> TrainingScenarios:
        return TrainingScenarios(replace(self.sampler(layout), mirrored=True))
