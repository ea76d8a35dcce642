"""A strategy on many paths: rolling windows, or resampled ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outpace.backtest.engine import Run
from outpace.backtest.metrics import drawdown_series, period_returns
from outpace.metrics import LEVELS, annual_return, chart_dates, fan
from outpace.rollout.layout import Floats
from outpace.rollout.ledger import Integers
from outpace.specs.backtest_result import Distribution, Spread

_CHUNK_CELLS = 2**17
"""Paths times periods that are run at once. More would fall out of the cache."""
_FEWEST_PATHS = 512


@dataclass(frozen=True)
class Outcomes:
    """What is kept of each path. `wealth` is (times, paths), and `unit` the first sum invested."""

    times: Floats
    wealth: Floats
    annual_return: Floats
    max_drawdown: Floats
    unit: float

    @classmethod
    def along(
        cls, paths: Integers, run: Callable[[Integers], Run], opening: float, frequency: float
    ) -> "Outcomes":
        """`paths` holds a row of the data for each path and period, and `run` runs some of them."""
        count, periods = paths.shape
        dates, size = chart_dates(periods), max(_CHUNK_CELLS // periods, _FEWEST_PATHS)
        wealth, (yearly, deepest), unit = np.empty((len(dates), count)), np.empty((2, count)), 0.0
        for chunk in (slice(first, first + size) for first in range(0, count, size)):
            done = run(paths[chunk])
            entries, returns = done.entries, period_returns(done.entries)
            wealth[:, chunk] = np.insert(entries.wealth, 0, opening, axis=1)[:, dates].T
            years = (entries.cash > 0).sum(axis=1) / frequency
            yearly[chunk] = annual_return((1 + returns).prod(axis=1), years)
            deepest[chunk] = drawdown_series(returns).max(axis=1)
            unit = unit or entries.cash[0, done.first_purchase]
        return cls(dates / frequency, wealth, yearly, deepest, unit)

    def distribution(self, benchmark: "Outcomes | None") -> Distribution:
        final = self.wealth[-1]
        ahead = np.mean(final > benchmark.wealth[-1] * (1 + 1e-12)) if benchmark else None
        return Distribution(
            paths=len(final),
            times=self.times.tolist(),
            wealth=fan(self.wealth / self.unit, self.unit),
            annual_return=_spread(self.annual_return),
            max_drawdown=_spread(self.max_drawdown),
            ruin_probability=np.mean(final == 0),
            outperformance_probability=ahead,
        )


def _spread(figures: Floats) -> Spread:
    levels = np.quantile(figures, LEVELS).tolist()
    return Spread(**dict(zip(Spread.model_fields, levels, strict=True)))
