"""Paths from a library user's own simulator."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from outpace.arrays import Floats
from outpace.compute.tiles import LANES
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError, require_among, require_function
from outpace.scenarios.history import History
from outpace.scenarios.models import SAMPLE_ROWS, ModelSource
from outpace.scenarios.source import PathLayout
from outpace.specs.scenarios import CustomScenarios

if TYPE_CHECKING:
    from torch import Tensor

    from outpace.scenarios.paths import Paths

_POINTER = "/scenarios/simulate"


@dataclass(frozen=True)
class CustomSource(ModelSource):
    """A `ScenarioSource` around the request's `simulate`."""

    settings: CustomScenarios
    signal_lag: int
    sample: History

    @staticmethod
    def simulated_panel(settings: CustomScenarios, years: float, signals: list[str]) -> Panel:
        """Some paths laid end to end, which stand in for a data set while the job is planned."""
        require_function(settings.simulate, _POINTER)
        require_among(signals, settings.columns, "scenarios.columns", "/signals")
        periods = max(round(years * settings.periods_per_year), 1)
        paths = -(-SAMPLE_ROWS // periods)
        rows = _simulate(settings, signals, np.random.default_rng(0), paths, periods)
        return Panel(
            rows.reshape(paths * periods, -1).astype(np.float64),
            tuple(settings.columns),
            None,
            settings.periods_per_year,
            signals=tuple(signals),
        )

    def sampler(self, layout: PathLayout) -> "CustomSampler":
        return CustomSampler(self, layout)


@dataclass(frozen=True)
class CustomSampler:
    """Compounds the simulator's periods to the rebalancing dates, and lags its signals."""

    source: CustomSource
    layout: PathLayout

    @property
    def bytes_per_path(self) -> int:
        return 8 * int(self.layout.dates[-1]) * len(self.source.settings.columns)

    def draw(self, key: int, count: int, first: int = 0) -> "Paths":
        """Paths `first` to `first + count` of the random stream `key`."""
        from outpace.scenarios.paths import draw_in_groups, group_size

        size = group_size(self.bytes_per_path)
        return draw_in_groups(partial(self._draw_group, key, size), size, count, first)

    def _draw_group(self, key: int, size: int, group: int) -> "Tensor":
        from outpace.compute.launch import on_device

        settings, layout = self.source.settings, self.layout
        signals = list(self.source.sample.signals.assets)
        lag, place = self.source.signal_lag if signals else 0, settings.columns.index
        random = np.random.default_rng([key, group])
        rows = _simulate(settings, signals, random, size, layout.dates[-1] + lag)
        returns = rows[:, lag:, [place(name) for name in layout.columns]]
        steps = layout.steps(returns, rows[..., [place(name) for name in signals]])
        tiles = steps.reshape(-1, LANES, *steps.shape[1:]).transpose(0, 2, 3, 1)
        return on_device(tiles, layout.device)


def _simulate(
    settings: CustomScenarios,
    signals: list[str],
    random: np.random.Generator,
    paths: int,
    periods: int,
) -> Floats:
    assert callable(settings.simulate)
    rows = np.asarray(settings.simulate(random, paths, int(periods)), np.float64)
    if rows.shape != (shape := (paths, int(periods), len(settings.columns))):
        raise InvalidRequestError(
            f"simulate must give (paths, periods, columns), here {shape}; it gave {rows.shape}.",
            _POINTER,
        )
    lowest = rows.min(axis=(0, 1))[[name not in signals for name in settings.columns]]
    if not np.isfinite(rows).all() or (lowest < -1).any():
        raise InvalidRequestError(
            "simulate must give finite numbers, and simple returns of -1 or more.", _POINTER
        )
    return rows
