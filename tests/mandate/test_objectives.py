"""Each objective against an answer that is known some other way."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize_scalar

import outpace
from outpace.data.samples import us_factors
from tests.market_data import PENSION_JOB, PENSION_OPTIMUM, compounded, paper_variant
from tests.oracles.dynamic_programme import optimum

MU, SIGMA, RATE = 0.08, 0.2, 0.02


def on_two_assets(objective, **changes):
    assets = {"stock": {"mu": MU, "sigma": SIGMA}, "bond": {"mu": RATE}}
    scenarios = {"type": "gbm", "assets": assets, "test_paths": 1_000_000}
    return outpace.run(
        {"kind": "rcnn", "scenarios": scenarios, "objective": objective, "seed": 1} | changes
    )


def test_pension_saving():
    outcome = outpace.run(PENSION_JOB)
    assert outcome.result.resampled.objective == pytest.approx(PENSION_OPTIMUM, rel=0.01)
    assert outcome.result.verdict.status == "not_tested"
    states = [{"time": 25, "wealth": wealth} for wealth in (300, 700)]
    behind, nearly_there = outcome.policy.allocate({"states": states}).allocations
    assert behind.weights["stock"] > 0.95 > 0.2 > nearly_there.weights["stock"]


@pytest.mark.parametrize(("gamma", "max_long"), [(4, 1), (2, 1), (1, 2)])
def test_power_utility_holds_mertons_fraction(gamma, max_long):
    found = on_two_assets(
        {"type": "power_utility", "gamma": gamma}, constraints={"max_long": max_long}
    ).result.resampled
    fraction, fan = (MU - RATE) / (gamma * SIGMA**2), found.quantiles.weights["stock"]
    np.testing.assert_allclose([fan.p20, fan.p50, fan.p80], fraction, atol=0.02)
    assert found.constant_mix_weights["stock"] == pytest.approx(fraction, abs=0.02)
    assert -found.objective == pytest.approx(
        100 * np.exp(10 * (RATE + fraction * (MU - RATE) / 2)), rel=0.003
    )


def test_mean_variance_matches_li_and_ng():
    """Their closed form has no limits, so the cap is loose and the aversion high."""
    objective = {"type": "mean_variance", "risk_aversion": 5}
    found = on_two_assets(
        objective, horizon_years=3, rebalances_per_year=4, constraints={"max_long": 3}
    )
    premium = np.exp(MU / 4) - np.exp(RATE / 4)
    squared_sharpe = premium**2 / (np.exp(MU / 2) * np.expm1(SIGMA**2 / 4))
    gain = ((1 + squared_sharpe) ** 12 - 1) / (4 * 5)
    assert -found.result.resampled.objective / 100 - np.exp(3 * RATE) == pytest.approx(
        gain, rel=0.02
    )


def test_a_margin_over_the_benchmark_gives_the_best_information_ratio():
    """The lead over the benchmark is itself a fund, so Li and Ng's bound holds for it."""
    objective = {"type": "terminal_deviation", "margin": 10}
    terms = {"benchmark": {"stock": 0.5, "bond": 0.5}, "constraints": {"max_long": 3}}
    found = on_two_assets(objective, horizon_years=3, rebalances_per_year=4, **terms)
    premium = np.exp(MU / 4) - np.exp(RATE / 4)
    squared_sharpe = premium**2 / (np.exp(MU / 2) * np.expm1(SIGMA**2 / 4))
    best = ((1 + squared_sharpe) ** 12 - 1) ** 0.5
    assert found.result.resampled.information_ratio == pytest.approx(best, rel=0.01)


def test_mean_cvar_matches_one_period_by_hand():
    objective = {"type": "mean_cvar", "tail": 0.1, "tail_weight": 0.5}
    assets = {"a": {"mu": 0.1, "sigma": 0.2}, "b": {"mu": 0.04, "sigma": 0.1}}
    scenarios = {"type": "gbm", "assets": assets, "test_paths": 1_000_000}
    result = on_two_assets(
        objective, scenarios=scenarios, horizon_years=1, rebalances_per_year=1
    ).result
    normals = stats.norm.ppf(stats.qmc.Sobol(2, seed=0).random(2**17))
    growth = 100 * np.exp([0.08, 0.035] + normals * [0.2, 0.1])

    def exact(share):
        final = np.sort(growth @ [share, 1 - share])
        return -(final.mean() + final[: len(final) // 10].mean()) / 2

    best = minimize_scalar(exact, bounds=(0, 1))
    assert result.opening_weights["a"] == pytest.approx(best.x, abs=0.02)
    assert result.resampled.objective == pytest.approx(
        best.fun, abs=4 * result.resampled.objective_stderr
    )


@pytest.mark.parametrize("kind", ["terminal_shortfall", "terminal_deviation"])
def test_terminal_objectives_match_dynamic_programming(kind):
    history = compounded(us_factors(), 3)
    request = paper_variant(0.02, 1.3, 1, test_paths=1_000_000) | {
        "objective": {"type": kind, "beta": 0.02}
    }
    request |= {
        "benchmark": {"market": 0.7, "bills": 0.3},
        "horizon_years": 5,
        "rebalances_per_year": 4,
    }
    found = outpace.run(request, history, periods_per_year=4).result.resampled
    assert found.objective == pytest.approx(optimum(history, request, 4), rel=0.015)


def test_a_fixed_target_is_a_benchmark_that_never_moves():
    history = compounded(us_factors(), 12).assign(flat=0.0)
    request = paper_variant(np.log(2) / 10, 1.3, 1, test_paths=1_000_000)
    request |= {"data": {"assets": ["market", "value", "bills"]}, "rebalances_per_year": 1}
    twin = request | {
        "benchmark": {"flat": 1},
        "objective": request["objective"] | {"type": "terminal_deviation"},
    }
    request |= {"benchmark": None, "objective": {"type": "terminal_deviation", "target": 200}}
    found = outpace.run(request, history, periods_per_year=1).result.resampled
    assert found.objective == pytest.approx(optimum(history, twin, 1), rel=0.015)


@pytest.mark.parametrize("kind", ["mean_variance", "mean_cvar", "power_utility"])
def test_an_objective_below_zero_has_a_holdout_and_no_unit(history, quick_job, kind):
    quick_job |= {"objective": {"type": kind}, "benchmark": None}
    small, large = (
        outpace.run(quick_job | {"initial_wealth": each}, history).result for each in (1, 1e9)
    )
    assert large.opening_weights == small.opening_weights
    assert large.holdout.objective == pytest.approx(1e9 * small.holdout.objective)
    gain, holdout = small.holdout.gain_over_benchmark, small.holdout
    assert gain.estimate == pytest.approx(holdout.objective / holdout.benchmark_objective - 1)
    assert gain.low < gain.estimate < gain.high
