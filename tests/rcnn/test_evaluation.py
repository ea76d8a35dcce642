"""Reported figures against closed forms and a plain simulation."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import minimize

import outpace
from outpace.mandate.objectives import build_loss
from outpace.metrics import annual_return, tail_mean
from outpace.rollout.autograd import roll_out
from outpace.specs.objectives import Cumulative
from tests.oracles import paper
from tests.rollout.cases import as_paths, make_case


@pytest.mark.parametrize("kind", ["cumulative_shortfall", "cumulative_deviation"])
def test_objectives_and_their_gradients_match_the_paper(kind):
    case = make_case(0, assets=3, hidden=[4], max_long=1.3, steps=8, paths=30, volatility=0.05)
    theta = torch.tensor(case.parameters, requires_grad=True)
    fund = roll_out(theta, case.rollout, as_paths(case.returns))
    loss = build_loss(Cumulative(type=kind, beta=0.03), np.arange(9) / 12, 1)
    both_sides = kind.endswith("deviation")
    for each in fund.holding_the_benchmark, fund:
        found = loss(each)
        expected = paper.cumulative_loss(each.wealth, each.benchmark, 0.03, 1 / 12, both_sides)
        torch.testing.assert_close(found, expected)
    totals = found.square().sum(), expected.square().sum()
    torch.testing.assert_close(
        *(torch.autograd.grad(each, theta, retain_graph=True) for each in totals)
    )


def test_cvar_between_order_statistics():
    returns = np.array([0.01] * 18 + [-0.10, -0.06])
    assert tail_mean(returns, 0.10) == pytest.approx(-0.08)
    assert tail_mean(returns, 0.075) == pytest.approx(-0.08667, abs=1e-5)


def test_annualising():
    assert annual_return(1.006**26, 26 / 52) == pytest.approx(0.3649, abs=1e-4)


def mix_objective(history, weights, benchmark, beta, steps):
    """A constant mix's deviation objective over independent months, in closed form."""
    own, target = 1 + history @ weights, np.exp(beta / 12) * (1 + history @ benchmark)
    k = np.arange(1, steps + 1)
    moments = np.mean(own**2) ** k - 2 * np.mean(own * target) ** k + np.mean(target**2) ** k
    return 100**2 * moments.sum() / 12


@pytest.mark.parametrize(("beta", "max_long"), [(0.01, 1), (0.1, 1), (0.01, 1.3), (0.1, 1.3)])
def test_the_rivals_match_their_closed_forms(history, quick_job, beta, max_long):
    quick_job |= {
        "objective": {"type": "cumulative_deviation", "beta": beta},
        "constraints": {"max_long": max_long},
        "scenarios": {"block_size": 1, "test_paths": 400_000},
        "regularisation": "none",
        "holdout_fraction": 0,
    }
    found = outpace.run(quick_job, history).result.resampled

    def exact(weights):
        return mix_objective(history.to_numpy(), weights, [0.6, 0.4, 0], beta, 24)

    limits = [{"type": "eq", "fun": lambda w: w.sum() - 1}]
    limits += [
        {"type": "ineq", "fun": lambda w, s=s: max_long - w @ s} for s in product([0, 1], repeat=3)
    ]
    best = minimize(exact, np.full(3, 1 / 3), constraints=limits, method="COBYQA")
    weights = np.array([found.constant_mix_weights[name] for name in history])
    assert weights.sum() == pytest.approx(1, abs=1e-12)
    assert weights.clip(0).sum() <= max_long + 1e-12
    assert exact(weights) == pytest.approx(best.fun, rel=0.002)
    assert found.constant_mix_objective == pytest.approx(exact(weights), rel=0.005)
    assert found.benchmark_objective == pytest.approx(exact([0.6, 0.4, 0]), rel=0.005)


def test_the_figures_are_those_of_stepping_through_the_live_policy(history, quick_job):
    """Quarterly on monthly data, so weights drift in between."""
    paths, scenarios = 20_000, {"block_size": 1, "test_paths": 200_000}
    quick_job |= {"rebalances_per_year": 4, "scenarios": scenarios, "holdout_fraction": 0}
    outcome = outpace.run(quick_job, history)
    random, names = np.random.default_rng(1), sorted(history)
    wealth, benchmark, loss = np.full(paths, 100.0), np.full(paths, 100.0), np.zeros(paths)
    for step in range(8):
        states = pd.DataFrame({"time": step / 4, "wealth": wealth, "benchmark_wealth": benchmark})
        answer = outcome.policy.allocate({"states": states.to_dict("records")})
        weights = np.array([[each.weights[name] for name in names] for each in answer.allocations])
        growth = (1 + history[names].to_numpy()[random.integers(240, size=(3, paths))]).prod(axis=0)
        wealth, benchmark = wealth * (weights * growth).sum(1), benchmark * (growth @ [0, 0.4, 0.6])
        loss += np.minimum(wealth - np.exp(0.02 * (step + 1) / 4) * benchmark, 0) ** 2 / 4

    found, lead = outcome.result.resampled, wealth - benchmark
    assert found.objective == pytest.approx(loss.mean(), abs=4 * loss.std() / paths**0.5)
    assert found.objective_stderr == pytest.approx(loss.std() / 200_000**0.5, rel=0.1)
    assert found.median_annual_return == pytest.approx(
        np.median(wealth / 100) ** 0.5 - 1, abs=0.003
    )
    assert found.terminal_wealth_cvar_1pct == pytest.approx(np.sort(wealth)[:200].mean(), rel=0.03)
    assert found.information_ratio == pytest.approx(lead.mean() / lead.std(), abs=0.03)
    assert found.outperformance_probability == pytest.approx(np.mean(lead > 0), abs=0.015)
    fans = found.quantiles
    assert fans.times == [step / 4 for step in range(9)]
    assert fans.wealth.p80[-1] == pytest.approx(np.quantile(wealth, 0.8), rel=0.01)
    assert fans.wealth_ratio.p20[-1] == pytest.approx(
        np.quantile(wealth / benchmark, 0.2), abs=0.003
    )
    assert fans.weights["stocks"].p50[-1] == pytest.approx(np.median(weights[:, 2]), abs=0.01)
    assert fans.weights["stocks"].p05[0] == pytest.approx(
        outcome.result.opening_weights["stocks"], abs=1e-5
    )


def test_ruin_is_counted(history, quick_job):
    history.loc["2005-01-31", "stocks"] = -1
    quick_job |= {"data": {"assets": ["stocks"]}, "benchmark": {"bills": 1}, "holdout_fraction": 0}
    quick_job["scenarios"] = {"block_size": 1, "test_paths": 50_000}
    result = outpace.run(quick_job, history).result
    assert result.resampled.ruin_probability == pytest.approx(1 - (239 / 240) ** 24, abs=0.005)
    assert result.resampled.terminal_wealth_cvar_1pct == 0
    assert any("runs out of money" in warning for warning in result.warnings)


def test_undefined_figures_are_null(history, quick_job):
    quick_job |= {
        "data": {"assets": ["stocks"]},
        "benchmark": {"stocks": 1},
        "objective": {"beta": 0},
    }
    result = outpace.run(quick_job, history).result
    assert result.resampled.objective == 0
    assert result.resampled.information_ratio is None
    assert result.resampled.outperformance_probability == 0
    assert result.holdout.gain_over_benchmark.estimate is None
    assert result.verdict.status == "no_clear_gain"


def test_an_overflow_is_an_error_and_not_a_result(history, quick_job):
    with pytest.raises(outpace.OutpaceError, match="overflowed"):
        outpace.run(quick_job, history + 1e3, unit="decimal")
