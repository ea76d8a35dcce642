"""A strategy on a set of paths, of which only a few figures are kept for each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outpace.arrays import Floats
from outpace.backtest.engine import Accounts
from outpace.backtest.metrics import period_returns
from outpace.backtest.path_sets import PathChunk, PathSet
from outpace.metrics import LEVELS, annual_return, chart_dates, drawdown_series, fan
from outpace.specs.backtest_result import Distribution, Spread, StressOutcome

_CHUNK_CELLS = 2**17
"""Paths times periods that are run at once. More would fall out of the cache."""
_FEWEST_PATHS = 512
"""Shares the cost of asking a rule at each date among enough paths."""
_MOST_CHUNK_RETURNS = 2**24


def chunk_size(paths: PathSet, assets: int) -> int:
    """How many of the paths are run at once."""
    most = max(_MOST_CHUNK_RETURNS // (paths.periods * assets), 1)
    return min(max(_CHUNK_CELLS // paths.periods, _FEWEST_PATHS), most)


@dataclass(frozen=True)
class PathSummaries:
    """What is kept of each path. `wealth` is (times, paths), and `unit` the first sum invested.

    `outside` is the share of decisions at states that training never saw.
    """

    times: Floats
    wealth: Floats
    growth: Floats
    annual_return: Floats
    max_drawdown: Floats
    unit: float
    outside: float

    @classmethod
    def along(
        cls, paths: PathSet, run: Callable[[PathChunk], Accounts], size: int, over_time: bool
    ) -> "PathSummaries":
        """`run` is given `size` paths at a time. Unless `over_time`, only final wealth is kept."""
        count, frequency = paths.count, paths.frequency
        dates = chart_dates(paths.periods) if over_time else np.array([paths.periods])
        wealth, (growth, years, deepest) = np.empty((len(dates), count)), np.empty((3, count))
        unit = outside = 0.0
        for first in range(0, count, size):
            done = run(paths.draw(first, min(size, count - first)))
            chunk, timetable = slice(first, first + size), done.timetable
            entries, returns = done.entries, period_returns(done.measured)
            opened = np.insert(entries.wealth, 0, timetable.initial_wealth, axis=1)
            wealth[:, chunk] = opened[:, dates].T
            years[chunk] = (done.measured.cash > 0).sum(axis=1) / frequency
            growth[chunk] = (1 + returns).prod(axis=1)
            deepest[chunk] = drawdown_series(returns).max(axis=1)
            unit = unit or entries.cash[0, timetable.first_purchase]
            outside += done.outside / (count * len(timetable.trades))
        with np.errstate(over="ignore"):
            yearly = annual_return(growth, years)
        return cls(dates / frequency, wealth, growth, yearly, deepest, unit, outside)

    def _ahead_of(self, benchmark: "PathSummaries | None") -> float | None:
        if benchmark is None:
            return None
        return float(np.mean(self.wealth[-1] > benchmark.wealth[-1] * (1 + 1e-12)))

    def stress_outcome(
        self, benchmark: "PathSummaries | None", in_training: float | None
    ) -> StressOutcome:
        """A row of the stress table."""
        return StressOutcome(
            total_return=_spread(self.growth - 1),
            # A calendar year of daily data may have a few days fewer than the usual.
            annual_return=_spread(self.annual_return) if self.times[-1] > 0.95 else None,
            max_drawdown=_spread(self.max_drawdown),
            final_wealth=_spread(self.wealth[-1]),
            ruin_probability=np.mean(self.wealth[-1] == 0),
            outperformance_probability=self._ahead_of(benchmark),
            in_training=in_training,
            outside_training=self.outside,
        )

    def distribution(self, benchmark: "PathSummaries | None") -> Distribution:
        """The quantiles across paths, and the chance of ending above `benchmark`."""
        final = self.wealth[-1]
        return Distribution(
            paths=len(final),
            times=self.times.tolist(),
            wealth=fan((each / self.unit for each in self.wealth), self.unit),
            annual_return=_spread(self.annual_return),
            max_drawdown=_spread(self.max_drawdown),
            ruin_probability=np.mean(final == 0),
            outperformance_probability=self._ahead_of(benchmark),
        )


def _spread(figures: Floats) -> Spread:
    levels = np.quantile(figures, LEVELS).tolist()
    return Spread(**dict(zip(Spread.model_fields, levels, strict=True)))
