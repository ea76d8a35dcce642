"""A trained policy on fresh paths: the figures of Tables 5.2 to 5.4 and Figures 5.1 and 5.2."""

from dataclasses import dataclass

import numpy as np

from outpace.data.panel import Panel
from outpace.errors import DivergedError
from outpace.metrics import annual_return, tail_mean
from outpace.progress import Progress
from outpace.rcnn.constant_mix import as_strategy
from outpace.rcnn.fans import FanSample
from outpace.rcnn.objectives import MONEY_POWER
from outpace.rcnn.problem import Problem, Stream, in_chunks
from outpace.rcnn.strategy import losses
from outpace.rcnn.training import Trained
from outpace.rollout.layout import Floats, Paths
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.rcnn_result import Evaluation

TIE = 1e-5
"""Wealth within this share of the benchmark's is level with it; float32 cannot tell more."""


@dataclass(frozen=True)
class Fit:
    """The policy and its rival, both fitted to `problem`."""

    problem: Problem
    trained: Trained
    constant_mix: Floats

    def compare(self, paths: Paths) -> tuple[Floats, Floats, Floats]:
        """The policy's wealth, the benchmark's, and each path's loss (3, paths).

        The losses are those of the policy, the benchmark and the constant mix.
        """
        wealth, benchmark = self.trained.strategy.run(paths)
        mix, _ = as_strategy(self.problem, self.constant_mix).run(paths)
        scores = [losses(self.problem.loss, each, benchmark) for each in (wealth, benchmark, mix)]
        if not np.isfinite(scores).all():
            raise DivergedError
        return wealth, benchmark, np.array(scores)


def evaluate(fit: Fit, history: Panel, request: RcnnRequest, progress: Progress) -> Evaluation:
    """Tests on paths drawn from `history`. Only five numbers a path stay in memory."""
    problem, count, money = fit.problem, request.scenarios.test_paths, request.initial_wealth
    scores, ends = np.empty((3, count), np.float32), np.empty((2, count), np.float32)
    sample, done = FanSample(problem, fit.trained.strategy, count), 0
    for paths in in_chunks(problem.scenarios_from(history), problem.key(Stream.TEST), count):
        chunk = slice(done, done + paths.count)
        wealth, benchmark, scores[:, chunk] = fit.compare(paths)
        ends[:, chunk] = wealth[-1], benchmark[-1]
        sample.add(wealth, benchmark)
        done += paths.count
        progress.report(done / count)

    final, benchmark_final = ends
    unit, years = money**MONEY_POWER, request.horizon_years
    objective, benchmark_objective, mix_objective = unit * scores.mean(axis=1, dtype=np.float64)
    return Evaluation(
        objective=objective,
        objective_stderr=unit * scores[0].std(ddof=1, dtype=np.float64) / count**0.5,
        benchmark_objective=benchmark_objective,
        constant_mix_objective=mix_objective,
        constant_mix_weights=problem.by_name(fit.constant_mix),
        median_annual_return=float(annual_return(np.median(final), years)),
        benchmark_median_annual_return=float(annual_return(np.median(benchmark_final), years)),
        terminal_wealth_cvar_1pct=money * tail_mean(final, 0.01),
        benchmark_terminal_wealth_cvar_1pct=money * tail_mean(benchmark_final, 0.01),
        information_ratio=_information_ratio(final, benchmark_final),
        outperformance_probability=float(np.mean(final > benchmark_final * (1 + TIE))),
        ruin_probability=float(np.mean(final == 0)),
        trained_on=problem.trained_on,
        tested_on=history.span,
        block_size=problem.scenarios.block_size,
        training_curve=(unit * fit.trained.curve).tolist(),
        quantiles=sample.quantiles(money),
    )


def _information_ratio(final: Floats, benchmark_final: Floats) -> float | None:
    """Equation 5.1; undefined where the lead does not vary."""
    lead = final.astype(np.float64) - benchmark_final
    spread = lead.std(ddof=1)
    return float(lead.mean() / spread) if spread > TIE * benchmark_final.mean() else None
