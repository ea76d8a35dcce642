"""Quantiles over time, from a bounded sample of the test paths."""

import numpy as np

from outpace.rcnn.problem import Problem
from outpace.rcnn.strategy import Strategy
from outpace.rollout.cpu import allocate
from outpace.rollout.layout import Floats
from outpace.specs.rcnn_result import Fan, Quantiles

MOST_PATHS = 20_000
MOST_DATES = 401

_LEVELS = np.array([int(name.removeprefix("p")) / 100 for name in Fan.model_fields])


class FanSample:
    """Keeps the wealth of the first paths, on evenly spaced dates if there are very many."""

    def __init__(self, problem: Problem, strategy: Strategy, paths: int) -> None:
        self._problem, self._strategy = problem, strategy
        last = len(problem.times) - 1
        self._dates = np.append(np.arange(0, last, -(-last // (MOST_DATES - 1))), last)
        self._kept = np.empty((2, len(self._dates), min(paths, MOST_PATHS)), np.float32)
        self._filled = 0

    def add(self, wealth: Floats, benchmark: Floats) -> None:
        room = self._kept[:, :, self._filled : self._filled + wealth.shape[1]]
        taken = room.shape[2]
        room[0], room[1] = wealth[self._dates, :taken], benchmark[self._dates, :taken]
        self._filled += taken

    def quantiles(self, money: float) -> Quantiles:
        wealth, benchmark = self._kept
        by_date = [self._weights(row) for row in range(len(self._dates) - 1)]
        weights = zip(self._problem.assets, np.stack(by_date, axis=1), strict=True)
        return Quantiles(
            paths=self._filled,
            times=self._problem.times[self._dates].tolist(),
            wealth=_fan(money * _quantiles(wealth)),
            benchmark_wealth=_fan(money * _quantiles(benchmark)),
            wealth_ratio=_fan(_quantiles(wealth / np.maximum(benchmark, 1e-12))),
            weights=dict(sorted((name, _fan(series)) for name, series in weights)),
        )

    def _weights(self, row: int) -> Floats:
        strategy, (wealth, benchmark) = self._strategy, self._kept[:, row]
        date = strategy.calendar[None, self._dates[row]]
        _, weights = allocate(strategy.architecture, strategy.parameters, date, wealth, benchmark)
        return _quantiles(weights * (wealth > 0))  # A ruined fund holds nothing.


def _quantiles(values: Floats) -> Floats:
    """(rows, paths) to (rows, levels). As `np.quantile`, which is several times slower."""
    ordered, position = np.sort(values, axis=1), _LEVELS * (values.shape[1] - 1)
    below = position.astype(int)
    lower, upper = ordered[:, below].astype(np.float64), ordered[:, below + 1]
    return np.asarray((lower + (upper - lower) * (position - below)).round(6))


def _fan(series: Floats) -> Fan:
    return Fan(**dict(zip(Fan.model_fields, series.T.tolist(), strict=True)))
