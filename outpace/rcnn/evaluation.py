"""A trained policy on fresh paths: the figures of Tables 5.2 to 5.4 and Figures 5.1 and 5.2."""

import numpy as np
import torch
from torch import Tensor

from outpace.arrays import Floats
from outpace.compute.launch import on_device
from outpace.errors import DivergedError
from outpace.mandate.fund import Fund
from outpace.mandate.objectives import Loss
from outpace.metrics import annual_return, tail_mean
from outpace.progress import Progress
from outpace.rcnn.goal import goal
from outpace.rcnn.network import PolicyNetwork
from outpace.rcnn.path_sample import MOST_PATHS, PathSample
from outpace.rcnn.problem import ControlProblem, Stream
from outpace.rcnn.training import Fit
from outpace.rollout.cash_flow import wealth_after_flows
from outpace.rollout.layout import YEARS
from outpace.scenarios.paths import Paths
from outpace.scenarios.source import ScenarioSource
from outpace.specs.rcnn_result import Evaluation

TIE = 1e-5
"""Wealth within this share of the benchmark's is level with it; float32 cannot tell more."""


def compare(
    loss: Loss, policy: PolicyNetwork, mix: PolicyNetwork, paths: Paths
) -> tuple[list[Fund], Floats]:
    """The funds of the policy, the benchmark and the constant mix, and their measures by path."""
    fund = policy.run(paths)
    funds = [fund, fund.holding_the_benchmark, mix.run(paths)]
    measures = np.array([loss.measures(each) for each in funds])
    if not np.isfinite(measures).all():
        raise DivergedError
    return funds, measures


def evaluate(fit: Fit, source: ScenarioSource, progress: Progress) -> Evaluation:
    """Tests the fit on fresh paths from `source`.

    Paths are processed in chunks; only eight summary figures are kept for each.
    """
    problem, count = fit.problem, source.paths or fit.problem.plan.request.scenarios.test_paths
    measures, ends, rates = (np.empty((rows, count), np.float32) for rows in (3, 3, 2))
    sample, mix, done = PathSample(problem, fit.network, count), fit.mix_network, 0
    for paths in problem.in_chunks(source.sampler(problem.layout), problem.key(Stream.TEST), count):
        chunk = slice(done, done + paths.count)
        funds, measures[:, chunk] = compare(problem.loss, fit.network, mix, paths)
        ends[:, chunk] = [each.final.cpu().numpy() for each in funds]
        rates[:, chunk] = [_yearly_returns(problem, each.wealth) for each in funds[:2]]
        sample.add(paths, funds[0])
        done += paths.count
        progress.report(done / count)

    (final, benchmark_final, mix_final), money, unit = (
        ends,
        problem.funding.unit,
        problem.objective_unit,
    )
    own, held, mixed = (problem.loss.scores(each) for each in measures)
    bands = mix.by_date([0]) if fit.mix_has_bands else None
    limited = problem.rollout.max_turnover is not None
    return Evaluation(
        objective=unit * own.mean(),
        objective_stderr=unit * own.std(ddof=1) / count**0.5,
        benchmark_objective=unit * held.mean(),
        constant_mix_objective=unit * mixed.mean(),
        constant_mix_weights=problem.by_name(bands.aims[:, 0] if bands else fit.constant_mix),
        constant_mix_bands=problem.by_name(bands.widths[:, 0]) if bands else None,
        constant_mix_turnover=turnover_in_test(problem, mix, source) if limited else None,
        median_annual_return=float(np.median(rates[0])),
        benchmark_median_annual_return=float(np.median(rates[1])),
        terminal_wealth_cvar_1pct=money * tail_mean(final, 0.01),
        benchmark_terminal_wealth_cvar_1pct=money * tail_mean(benchmark_final, 0.01),
        constant_mix_terminal_wealth_cvar_1pct=money * tail_mean(mix_final, 0.01),
        information_ratio=_information_ratio(final, benchmark_final),
        outperformance_probability=float(np.mean(final > benchmark_final * (1 + TIE))),
        ruin_probability=float(np.mean(final == 0)),
        benchmark_ruin_probability=float(np.mean(benchmark_final == 0)),
        mean_terminal_wealth=money * final.mean(dtype=np.float64),
        turnover=sample.turnover,
        cost_drag=sample.cost_drag,
        drift=sample.drift(),
        trained_on=problem.source.span,
        tested_on=source.span,
        block_size=source.block_size,
        regularisation=problem.training.regularisation,
        believed=problem.training.believed,
        training_curve=(unit * fit.curve).tolist(),
        quantiles=sample.quantiles(),
        goal=goal(problem, final, benchmark_final, mix_final),
    )


def turnover_in_test(
    problem: ControlProblem, network: PolicyNetwork, source: ScenarioSource
) -> float:
    """A rival's turnover, on the first of the test paths."""
    count = min(source.paths or problem.plan.request.scenarios.test_paths, MOST_PATHS)
    sampler, key = source.sampler(problem.layout), problem.key(Stream.TEST)
    return network.turnover(problem.in_chunks(sampler, key, count))


def _yearly_returns(problem: ControlProblem, wealth: Tensor) -> Floats:
    """Each path's time-weighted return, over the steps in which it had money."""
    if not problem.funding.flows.any():
        return annual_return((wealth[-1] / wealth[0]).cpu().numpy(), problem.times[-1])
    calendar, wealth = problem.rollout.calendar[:-1], wealth.cpu()
    cash = torch.from_numpy(wealth_after_flows(calendar, wealth[:-1].numpy()))
    growth = torch.where(cash > 0, wealth[1:] / cash, 1).prod(0)
    years = on_device(calendar, "cpu")[:, YEARS] @ (cash > 0).float()
    return annual_return(growth.numpy(), years.numpy())


def _information_ratio(final: Floats, benchmark_final: Floats) -> float | None:
    """Equation 5.1; undefined where the lead does not vary."""
    lead = final.astype(np.float64) - benchmark_final
    spread = lead.std(ddof=1)
    return float(lead.mean() / spread) if spread > TIE * benchmark_final.mean() else None
