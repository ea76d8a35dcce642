"""Markets whose truth is known. Each can be simulated for as long, and as often, as wanted."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from outpace.data.samples import us_factors
from tests import market_data

PERSISTENCE = 0.9
STOCKS = "cap_weight", "equal_weight"


@dataclass(frozen=True)
class World:
    """Independent draws from `rows`, changed by the other fields.

    Attributes:
        signals: How many AR(1) series of variance 1 come with the returns.
        effects: What each asset gains for each unit of the first signal's last value.
        clustering: The log of the returns' scale follows that signal by this factor.
        observed: Whether the signals are given to the job.
        autocorrelation: Of every asset's return, at lag 1.
        earlier: The rows behind the first half of a history, if they are not those of the future.
    """

    rows: pd.DataFrame
    benchmark: dict[str, float]
    frequency: int = 12
    signals: int = 0
    effects: dict[str, float] = field(default_factory=dict)
    clustering: float = 0
    observed: bool = True
    autocorrelation: float = 0
    earlier: pd.DataFrame | None = None
    changes: dict = field(default_factory=dict)

    @property
    def signal_names(self):
        return [f"signal {number + 1}" for number in range(self.signals * self.observed)]

    @property
    def columns(self):
        return [*self.rows, *self.signal_names]

    @property
    def job(self):
        return {
            "kind": "rcnn",
            "benchmark": self.benchmark,
            "constraints": {"max_long": 1.3},
            "objective": {"beta": 0.02},
            "rebalances_per_year": self.frequency,
            "signals": self.signal_names or None,
        } | self.changes

    def simulate(self, random, paths, periods):
        """(paths, periods, columns). The same seed gives the same shocks, whatever the signals."""
        rows = self.rows.to_numpy(np.float32)
        means = rows.mean(axis=0)
        shocks = (rows - means)[random.integers(len(rows), size=(paths, periods))]
        shocks = _persistent(shocks, self.autocorrelation)
        if not self.signals:
            return means + shocks
        drawn = random.standard_normal((self.signals, paths, periods + 1), np.float32)
        signals = _persistent(drawn.transpose(1, 2, 0), PERSISTENCE)
        first = signals[:, :-1, :1]
        effects = np.array([self.effects.get(name, 0) for name in self.rows], np.float32)
        scale = np.exp(self.clustering * first - self.clustering**2)
        returns = np.maximum(means + effects * first + scale * shocks, -0.95)
        return np.dstack([returns, signals[:, 1:, : len(self.signal_names)]])

    def history(self, years, seed):
        periods, random = years * self.frequency, np.random.default_rng([years, seed])
        drawn = self.simulate(random, 1, periods)[0]
        if self.earlier is not None:
            half = periods // 2
            drawn[:half] = replace(self, rows=self.earlier).simulate(random, 1, half)[0]
        return pd.DataFrame(drawn.astype(float), columns=self.columns)


def _persistent(shocks, persistence):
    """An AR(1) series along the second axis, with the variance of `shocks` from its start."""
    if not persistence:
        return shocks
    scaled = shocks * np.sqrt(1 - persistence**2)
    scaled[:, 0] = shocks[:, 0]
    return lfilter([1], [1, -persistence], scaled, axis=1).astype(np.float32)


def _levelled(rows, mean):
    return rows - rows.mean() + mean


def _us(**changes):
    rows = market_data.read(market_data.US_MONTHLY)
    return World(rows, {"cap_weight": 0.6, "tbond_10y": 0.4}, **changes)


def _no_premia(**changes):
    world = _us(**changes)
    return replace(world, rows=_levelled(world.rows, 0.003))


def _industries(first, count, mean=None):
    weeks = market_data.read("ff49_weekly_returns.csv")
    rows = market_data.compounded(weeks[[f"S{first + each}" for each in range(count)]], 4)
    rows = rows if mean is None else _levelled(rows, mean)
    return World(rows, dict.fromkeys(rows, 1 / count), 13)


def _factors(**changes):
    return World(us_factors(), {"market": 0.7, "bills": 0.3}, **changes)


_REAL = dict.fromkeys(STOCKS, 0.006)
_BLOCKS = {"scenarios": {"block_size": 6}}

DEVELOPED_ON: dict[str, Callable[[], World]] = {
    "premia": _us,
    "no premia": _no_premia,
    "1 useless signal": lambda: _us(signals=1),
    "3 useless signals": lambda: _us(signals=3),
    "a real signal": lambda: _us(signals=1, effects=_REAL),
    "a real and 2 useless": lambda: _us(signals=3, effects=_REAL),
    "premia, blocks of 6": lambda: _us(changes=_BLOCKS),
    "autocorrelation": lambda: _us(autocorrelation=0.15),
    "12 industries": lambda: _industries(1, 12),
}
"""The priors in `outpace.scenarios.beliefs` were chosen on these, from other histories."""

_VALUE = {"market": 0.005, "small": 0.005, "value": 0.008}

UNSEEN: dict[str, Callable[[], World]] = {
    "factors": _factors,
    "factors, 3 useless signals": lambda: _factors(signals=3),
    "factors, a real and 2 useless": lambda: _factors(signals=3, effects=_VALUE),
    "clustered volatility": lambda: _us(signals=1, clustering=0.35, observed=False),
    "a signal of volatility": lambda: _us(signals=1, clustering=0.35),
    "trading costs": lambda: _us(changes={"costs": {"trading_bps": 20}}),
    "long-only": lambda: _us(changes={"constraints": {}, "objective": {"beta": 0.01}}),
    "a premium that ends": lambda: _no_premia(earlier=_us().rows),
    "12 other industries": lambda: _industries(25, 12),
    "49 industries": lambda: _industries(1, 49),
}

FOR_VERDICTS: dict[str, Callable[[], World]] = {
    "premia": _us,
    "no premia": _no_premia,
    "no premia, 3 useless signals": lambda: _no_premia(signals=3),
    "no premia, 20 assets": lambda: _industries(1, 20, mean=0.003),
    "a premium that ends": UNSEEN["a premium that ends"],
}
