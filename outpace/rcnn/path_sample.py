"""The figures that need whole paths, from a bounded sample of the test paths."""

import numpy as np

from outpace.arrays import Floats
from outpace.mandate.fund import Fund
from outpace.metrics import chart_dates, fan
from outpace.rcnn.network import PolicyNetwork
from outpace.rcnn.problem import ControlProblem
from outpace.scenarios.paths import Paths
from outpace.specs.rcnn_result import Drift, Quantiles

MOST_PATHS = 20_000

_MOST_NUMBERS = 2**25
_DRIFT_PATHS = 2000
_PAST_A_LIMIT = 1e-5


class PathSample:
    """Keeps the first paths, on evenly spaced dates if there are very many."""

    def __init__(self, problem: ControlProblem, network: PolicyNetwork, paths: int) -> None:
        self._problem, self._network = problem, network
        last, assets = len(problem.times) - 1, len(problem.assets)
        self._dates = chart_dates(last)
        room = max(_MOST_NUMBERS // (len(self._dates) * (assets + 2)), 100)
        paths = min(paths, MOST_PATHS, room)
        self._money = np.empty((2, len(self._dates), paths), np.float32)
        self._weights = np.empty((len(self._dates) - 1, assets, paths), np.float32)
        self._excesses: list[Floats] = []
        self._filled, self._traded, self._paid, self._years = 0, 0.0, 0.0, 0.0

    def add(self, paths: Paths, fund: Fund) -> None:
        """Takes paths from this chunk until the sample is full."""
        taken = min(paths.count, self._money.shape[2] - self._filled)
        if not taken:
            return
        network, part = self._network, slice(self._filled, self._filled + taken)
        recording = network.rollout.recording(network.parameters, paths.first(taken))
        wealth, benchmark = (
            each[:, :taken].cpu().numpy() for each in (fund.wealth, fund.benchmark)
        )
        self._money[:, :, part] = wealth[self._dates], benchmark[self._dates]
        weights = recording.read("weights")
        for row, date in enumerate(self._dates[:-1]):
            self._weights[row, :, part] = weights[date]
        from_cash = not self._problem.plan.request.initial_weights
        counted = slice(self._problem.funding.first_funded + from_cash, None)
        self._traded += recording.read("traded")[counted].sum(dtype=float)
        self._paid += recording.read("paid").sum(dtype=float)
        self._years += np.diff(self._problem.times) @ (weights.max(axis=1) > 0).sum(axis=1)
        if self._filled < _DRIFT_PATHS:
            excess = np.array(
                [self._problem.limits.excess(each) for each in recording.read("drifted")]
            )
            self._excesses.append(excess[wealth[1:] > 0])
        self._filled += taken

    @property
    def turnover(self) -> float:
        return self._traded / self._years

    @property
    def cost_drag(self) -> float:
        return self._paid / self._years

    def drift(self) -> Drift:
        """How often, and how far, prices carried the weights past a limit."""
        excesses = np.concatenate([*self._excesses, [0]])
        excesses[excesses < _PAST_A_LIMIT] = 0
        return Drift(breach_share=np.mean(excesses > 0), p99_excess=np.quantile(excesses, 0.99))

    def quantiles(self) -> Quantiles:
        """Wealth and weights over time, in the user's money."""
        (wealth, benchmark), money = self._money, self._problem.funding.unit
        ratio = (wealth + 1e-12) / (benchmark + 1e-12)  # 1 where neither has any money.
        weights = {name: self._weights[:, at] for at, name in enumerate(self._problem.assets)}
        ends = np.percentile(self._money[:, -1].astype(float), range(1, 100), axis=1).round(6)
        own_end, benchmark_end = (money * ends).T.tolist()
        return Quantiles(
            paths=self._filled,
            times=self._problem.times[self._dates].tolist(),
            wealth=fan(wealth, money),
            benchmark_wealth=fan(benchmark, money),
            wealth_ratio=fan(ratio),
            weights={name: fan(weights[name]) for name in sorted(weights)},
            terminal_wealth=own_end,
            benchmark_terminal_wealth=benchmark_end,
        )
