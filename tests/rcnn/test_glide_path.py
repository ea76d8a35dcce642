"""The policy that sees time alone, and the chance of reaching a goal."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import outpace
from outpace.report import render

GBM = {"type": "gbm", "assets": {"stock": {"mu": 0.07, "sigma": 0.2}, "bond": {"mu": 0.02}}}
MODEL = {
    "kind": "rcnn",
    "horizon_years": 10,
    "rebalances_per_year": 2,
    "scenarios": GBM | {"train_paths": 50_000, "test_paths": 20_000},
    "training": {"steps": 200},
    "glide_path": True,
    "seed": 1,
}
SAVER = MODEL | {"initial_wealth": 20, "cash_flows": {"per_year": 10}}


def test_with_one_payment_and_power_utility_it_is_mertons_fraction_and_gives_up_nothing():
    glide = outpace.run(MODEL | {"objective": {"type": "power_utility"}}).result.glide_path
    assert glide.times == [*range(10), 9.5]
    assert glide.weights["stock"] == pytest.approx([0.05 / (3 * 0.2**2)] * 11, abs=0.04)
    assert abs(glide.gives_up.worth_bps) < 1
    assert glide.goal is glide.bands is None


def test_a_savers_glide_path_falls_and_lies_between_the_policy_and_the_mix():
    outcome = outpace.run(SAVER | {"objective": {"type": "terminal_shortfall", "target": 150}})
    glide, full = outcome.result.glide_path, outcome.result.resampled
    assert glide.weights["stock"][0] > 2 * glide.weights["stock"][-1]
    assert full.objective < glide.objective < full.constant_mix_objective
    assert glide.gives_up.estimate == pytest.approx(1 - full.objective / glide.objective)
    assert glide.gives_up.low < glide.gives_up.estimate < glide.gives_up.high
    assert (full.goal.target, full.goal.paid_in, full.goal.paid_out) == (150, 120, 0)

    fee = {"costs": {"management_bps": glide.gives_up.worth_bps}, "glide_path": False}
    charged = outpace.run(outcome.request.model_dump() | fee).result.resampled
    assert charged.objective == pytest.approx(glide.objective, rel=0.05)

    html = render(outcome.request, outcome.result, outcome.policies)
    assert all(each in html for each in ("A glide path", "Reaches 150", "120 is paid in", "Target"))


def test_the_chance_of_a_goal_is_the_lognormal_one():
    fixed = {"benchmark": {"stock": 1}, "constraints": {"min_weight": {"stock": 1}}}
    aim = {"objective": {"type": "terminal_shortfall", "target": 150}, "training": {"steps": 20}}
    result = outpace.run(MODEL | fixed | aim).result
    goal, centre, spread = result.resampled.goal, 10 * (0.07 - 0.02), 0.2 * 10**0.5
    reached, near = norm.sf(np.log([1.5, 0.95 * 1.5]), centre, spread)
    edge = (np.log(1.5) - centre) / spread
    put = 150 * norm.cdf(edge) - 100 * np.exp(0.7) * norm.cdf(edge - spread)
    for odds in goal.policy, goal.benchmark, goal.constant_mix, result.glide_path.goal:
        assert odds.probability == pytest.approx(reached, abs=0.01)
        assert odds.probability_within_5pct == pytest.approx(near, abs=0.01)
        assert odds.mean_shortfall == pytest.approx(put, rel=0.03)


def test_the_stored_glide_path_needs_only_the_time_and_can_be_backtested(history, quick_job):
    quick_job |= {"glide_path": True, "signals": ["bills"], "costs": {"trading_bps": 10}}
    outcome = outpace.run(quick_job | {"holdout_fraction": 0}, history)
    glide = outcome.result.glide_path
    policy = outpace.load_policy(outcome.policies[glide.policy].to_bytes())
    answers = policy.allocate({"states": [{"time": each} for each in glide.times]}).allocations
    assert not any(each.outside_training for each in answers)
    request = {"kind": "backtest", "strategies": {"it": {"type": "policy", "policy": "p"}}}
    tested = outpace.run(request, history, policies={"p": policy}).result.strategies["it"]
    for name, weights in glide.weights.items():
        assert [each.weights[name] for each in answers] == pytest.approx(weights)
        assert np.take(tested.weights[name], [0, 12, 23]) == pytest.approx(weights)


def test_a_scenario_set_has_a_budget_a_goal_and_a_glide_path_too(quick_job):
    returns = np.random.default_rng(0).normal([0.008, 0.003], [0.045, 0.01], (300 * 24, 2))
    table = pd.DataFrame(returns, columns=["stocks", "bonds"]).assign(path=np.arange(7200) // 24)
    data = outpace.read(table, values="returns", periods_per_year=12, path_column="path")
    quick_job |= {"scenarios": {"type": "paths"}, "constraints": {"max_turnover": 0.05}}
    quick_job |= {"objective": {"type": "terminal_shortfall", "target": 112}, "glide_path": True}
    result = outpace.run(quick_job, data).result
    assert result.resampled.turnover == pytest.approx(0.05, rel=0.05)
    assert result.glide_path.turnover < 0.05
    assert result.glide_path.goal.probability * 210 == pytest.approx(
        round(result.glide_path.goal.probability * 210)
    ), "Each of the 210 training paths counts once"


def test_a_glide_path_keeps_to_the_turnover_budget(history, quick_job):
    quick_job |= {"glide_path": True, "holdout_fraction": 0, "constraints": {"max_turnover": 0.03}}
    outcome = outpace.run(quick_job | {"scenarios": {"test_paths": 8000}}, history)
    assert outcome.result.glide_path.turnover < 0.0315
    assert "outside its band" in render(outcome.request, outcome.result, outcome.policies)
