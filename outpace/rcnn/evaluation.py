"""A trained policy on fresh paths: the figures of Tables 5.2 to 5.4 and Figures 5.1 and 5.2."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from outpace.arrays import Floats
from outpace.compute.launch import on_device
from outpace.errors import DivergedError
from outpace.metrics import annual_return, tail_mean
from outpace.progress import Progress
from outpace.rcnn.constant_mix import holding_constant
from outpace.rcnn.histories import History
from outpace.rcnn.path_sample import PathSample
from outpace.rcnn.problem import Problem, Stream, in_chunks
from outpace.rcnn.strategy import Strategy
from outpace.rcnn.training import Trained
from outpace.rollout.autograd import Fund
from outpace.rollout.layout import FLOW, RUIN_LEVEL, YEARS
from outpace.scenarios.bootstrap import Bootstrap
from outpace.scenarios.paths import Paths
from outpace.specs.rcnn_result import Evaluation

TIE = 1e-5
"""Wealth within this share of the benchmark's is level with it; float32 cannot tell more."""


@dataclass(frozen=True)
class Fit:
    """The policy and its rival, both fitted to `problem`."""

    problem: Problem
    trained: Trained
    constant_mix: Floats

    @cached_property
    def _mix(self) -> Strategy:
        weights = on_device(self.constant_mix, self.problem.device)
        return Strategy(holding_constant(self.problem.rollout), weights)

    def compare(self, paths: Paths) -> tuple[Fund, Floats]:
        """The policy's fund, and the loss's measure of each path (3, paths).

        The measures are those of the policy, the benchmark and the constant mix.
        """
        fund = self.trained.strategy.run(paths)
        rivals = fund, fund.holding_the_benchmark, self._mix.run(paths)
        measures = np.array([self.problem.loss.measures(each) for each in rivals])
        if not np.isfinite(measures).all():
            raise DivergedError
        return fund, measures

    @property
    def objective_unit(self) -> float:
        return float(self.problem.funding.unit**self.problem.loss.money_power)


def evaluate(fit: Fit, later: History | None, count: int, progress: Progress) -> Evaluation:
    """Tests on `count` fresh paths, drawn from `later` if given. A path leaves seven numbers."""
    problem = fit.problem
    scenarios = problem.scenarios_from(later) if later else problem.scenarios
    measures, ends, rates = (np.empty((rows, count), np.float32) for rows in (3, 2, 2))
    sample, done = PathSample(problem, fit.trained.strategy, count), 0
    for paths in in_chunks(scenarios, problem.key(Stream.TEST), count):
        chunk = slice(done, done + paths.count)
        fund, measures[:, chunk] = fit.compare(paths)
        for row, wealth in enumerate([fund.wealth, fund.benchmark]):
            ends[row, chunk] = wealth[-1].cpu().numpy()
            rates[row, chunk] = _yearly_returns(problem, wealth)
        sample.add(paths, fund)
        done += paths.count
        progress.report(done / count)

    (final, benchmark_final), money, unit = ends, problem.funding.unit, fit.objective_unit
    own, held, mixed = (problem.loss.scores(each) for each in measures)
    return Evaluation(
        objective=unit * own.mean(),
        objective_stderr=unit * own.std(ddof=1) / count**0.5,
        benchmark_objective=unit * held.mean(),
        constant_mix_objective=unit * mixed.mean(),
        constant_mix_weights=problem.by_name(fit.constant_mix),
        median_annual_return=float(np.median(rates[0])),
        benchmark_median_annual_return=float(np.median(rates[1])),
        terminal_wealth_cvar_1pct=money * tail_mean(final, 0.01),
        benchmark_terminal_wealth_cvar_1pct=money * tail_mean(benchmark_final, 0.01),
        information_ratio=_information_ratio(final, benchmark_final),
        outperformance_probability=float(np.mean(final > benchmark_final * (1 + TIE))),
        ruin_probability=float(np.mean(final == 0)),
        benchmark_ruin_probability=float(np.mean(benchmark_final == 0)),
        mean_terminal_wealth=money * final.mean(dtype=np.float64),
        turnover=sample.turnover,
        cost_drag=sample.cost_drag,
        drift=sample.drift(),
        trained_on=problem.trained_on,
        tested_on=later.panel.span if later else problem.trained_on,
        block_size=scenarios.block_size if isinstance(scenarios, Bootstrap) else None,
        regularisation=problem.regularisation,
        training_curve=(unit * fit.trained.curve).tolist(),
        quantiles=sample.quantiles(),
    )


def _yearly_returns(problem: Problem, wealth: Tensor) -> Floats:
    """Each path's time-weighted return, over the steps in which it had money."""
    if not problem.funding.flows.any():
        return annual_return((wealth[-1] / wealth[0]).cpu().numpy(), problem.times[-1])
    calendar = on_device(problem.rollout.calendar[:-1], problem.device)
    cash = wealth[:-1] + calendar[:, FLOW, None]
    invested = (wealth[:-1] > calendar[:, RUIN_LEVEL, None]) & (cash > 0)
    growth = torch.where(invested, wealth[1:] / cash, 1).prod(0)
    years = calendar[:, YEARS] @ invested.float()
    return annual_return(growth.cpu().numpy(), years.cpu().numpy())


def _information_ratio(final: Floats, benchmark_final: Floats) -> float | None:
    """Equation 5.1; undefined where the lead does not vary."""
    lead = final.astype(np.float64) - benchmark_final
    spread = lead.std(ddof=1)
    return float(lead.mean() / spread) if spread > TIE * benchmark_final.mean() else None
