"""A strategy on many paths: rolling windows, or resampled ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outpace.arrays import Floats, Integers
from outpace.backtest.engine import Simulation
from outpace.backtest.metrics import period_returns
from outpace.metrics import LEVELS, annual_return, chart_dates, drawdown_series, fan
from outpace.specs.backtest_result import Distribution, Spread

_CHUNK_CELLS = 2**17
"""Paths times periods that are run at once. More would fall out of the cache."""
_FEWEST_PATHS = 512


@dataclass(frozen=True)
class OtherPaths:
    """`rows(first, count)` gives those paths' rows of the data, (count, periods)."""

    count: int
    periods: int
    rows: Callable[[int, int], Integers]


@dataclass(frozen=True)
class PathSummaries:
    """What is kept of each path. `wealth` is (times, paths), and `unit` the first sum invested."""

    times: Floats
    wealth: Floats
    annual_return: Floats
    max_drawdown: Floats
    unit: float

    @classmethod
    def along(
        cls,
        paths: OtherPaths,
        run: Callable[[Integers], Simulation],
        opening: float,
        frequency: float,
    ) -> "PathSummaries":
        """`run` takes the rows of some of the paths."""
        count, periods = paths.count, paths.periods
        dates, size = chart_dates(periods), max(_CHUNK_CELLS // periods, _FEWEST_PATHS)
        wealth, (yearly, deepest), unit = np.empty((len(dates), count)), np.empty((2, count)), 0.0
        for first in range(0, count, size):
            done = run(paths.rows(first, min(size, count - first)))
            chunk = slice(first, first + size)
            entries, returns = done.entries, period_returns(done.measured)
            wealth[:, chunk] = np.insert(entries.wealth, 0, opening, axis=1)[:, dates].T
            years = (done.measured.cash > 0).sum(axis=1) / frequency
            yearly[chunk] = annual_return((1 + returns).prod(axis=1), years)
            deepest[chunk] = drawdown_series(returns).max(axis=1)
            unit = unit or entries.cash[0, done.first_purchase]
        return cls(dates / frequency, wealth, yearly, deepest, unit)

    def distribution(self, benchmark: "PathSummaries | None") -> Distribution:
        """The quantiles across paths, and the chance of ending above `benchmark`."""
        final = self.wealth[-1]
        ahead = np.mean(final > benchmark.wealth[-1] * (1 + 1e-12)) if benchmark else None
        return Distribution(
            paths=len(final),
            times=self.times.tolist(),
            wealth=fan((each / self.unit for each in self.wealth), self.unit),
            annual_return=_spread(self.annual_return),
            max_drawdown=_spread(self.max_drawdown),
            ruin_probability=np.mean(final == 0),
            outperformance_probability=ahead,
        )


def _spread(figures: Floats) -> Spread:
    levels = np.quantile(figures, LEVELS).tolist()
    return Spread(**dict(zip(Spread.model_fields, levels, strict=True)))
