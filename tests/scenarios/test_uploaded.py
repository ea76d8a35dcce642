"""Training and testing on a scenario set."""

from dataclasses import replace

import numpy as np
import pytest

import outpace
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.jobs import rcnn
from outpace.jobs.source import Source
from outpace.progress import Progress
from outpace.rcnn.gains import objectives
from outpace.rcnn.problem import ControlProblem
from outpace.rcnn.training import train
from outpace.scenarios.paths import untile
from outpace.scenarios.stored_paths import SplicedPaths, StoredPaths
from outpace.specs.parsing import parse
from outpace.specs.rcnn import RcnnRequest
from tests.report.reading import Reading
from tests.scenarios.test_assumptions import planned, simulated

MU, SIGMA, RATE = 0.08, 0.2, 0.02
JOB = {
    "kind": "rcnn",
    "scenarios": {"type": "paths"},
    "benchmark": {"stocks": 0.5, "bills": 0.5},
    "horizon_years": 5,
    "seed": 1,
}
QUICK = JOB | {"training": {"steps": 40}}


def as_set(returns, names=("stocks", "bills"), rate=4, **more):
    return Panel(returns.reshape(-1, len(names)), names, None, rate, paths=len(returns), **more)


def brownian(paths, seed=0, quarters=20):
    shocks = np.random.default_rng(seed).standard_normal((paths, quarters))
    stocks = np.expm1((MU - SIGMA**2 / 2) / 4 + SIGMA / 2 * shocks)
    return np.dstack([stocks, np.full_like(stocks, np.expm1(RATE / 4))])


def problem_on(panel, job=JOB):
    plan = rcnn.plan(parse(RcnnRequest, job), Source(lambda _: panel, None))
    return ControlProblem.of(plan, plan.source, "cpu")


def test_paths_of_a_geometric_brownian_motion_give_mertons_fraction():
    frame = as_set(brownian(20_000)).to_frame()
    panel = outpace.read(frame, values="returns", path_column="path", periods_per_year=4)
    result = outpace.run(JOB | {"objective": {"type": "power_utility", "gamma": 3}}, panel).result
    merton = (MU - RATE) / (3 * SIGMA**2)
    weights = result.holdout.quantiles.weights["stocks"]
    assert result.holdout.constant_mix_weights["stocks"] == pytest.approx(merton, abs=0.015)
    np.testing.assert_allclose([weights.p20, weights.p50, weights.p80], merton, atol=0.05)
    assert np.mean(weights.p50) == pytest.approx(merton, abs=0.015)
    assert result.verdict.status != "clear_gain", "The optimum is a constant mix"


def test_outpaces_own_paths_give_the_bootstrap_jobs_objective(history, quick_job):
    job = quick_job | {"regularisation": "none", "holdout_fraction": 0, "training": {"steps": 400}}
    job |= {"scenarios": {"block_size": 3}}
    own = outpace.run(job, history).result.resampled
    paths = simulated(planned(job, history), paths=20_000)
    panel = as_set(np.transpose([*paths.values()]), tuple(paths), 12)
    job |= {"scenarios": {"type": "paths"}, "regularisation": "auto", "holdout_fraction": 0.3}
    found = outpace.run(job, panel).result.holdout
    error = np.hypot(own.objective_stderr, found.objective_stderr)
    assert abs(found.objective - own.objective) < 2 * error < 0.1 * own.objective


def test_few_paths_are_not_learnt_by_heart():
    job = JOB | {"holdout_fraction": 0, "training": {"steps": 300}}
    few, truth = as_set(brownian(200)), problem_on(as_set(brownian(30_000, 1)), job)

    def true_objective(problem):
        (fit,) = train([problem], Progress(None))
        paths = truth.source.sampler(problem.layout)
        return objectives(problem, *fit.repeated(1), [paths], 30_000)[0, 0]

    best = true_objective(truth)
    assert true_objective(problem_on(few, job)) < 1.03 * best
    assert true_objective(problem_on(few, job | {"regularisation": "none"})) > 1.1 * best


def test_spliced_paths_are_runs_of_the_stored_ones_near_their_own_time():
    places = np.arange(50 * 40, dtype=float).reshape(50, 40, 1)
    sampler = SplicedPaths(StoredPaths.of([places], 50, "cpu"), 8, 3)
    drawn = untile(sampler.draw(5, 40_000).returns.numpy(), 40_000)[:, 0]
    paths, times = np.divmod(drawn, 40)
    assert np.abs(times - np.arange(40)[:, None]).max() == 3
    assert np.mean(np.diff(drawn[:36], axis=0) != 1) == pytest.approx(1 / 8, abs=0.003)
    np.testing.assert_allclose(np.bincount(paths.astype(int).ravel()), 32_000, rtol=0.06)
    assert (untile(sampler.draw(5, 9, 100).returns.numpy(), 9)[:, 0] == drawn[:, 100:109]).all()


def test_the_policy_never_sees_the_test_paths_and_the_verdict_rests_on_them():
    returns = brownian(1000)
    first = outpace.run(QUICK, as_set(returns))
    returns[problem_on(as_set(returns)).source.held_out, :, 0] -= 0.05
    second = outpace.run(QUICK, as_set(returns))
    assert first.policy.to_bytes() == second.policy.to_bytes()
    assert first.result.resampled == second.result.resampled
    assert first.result.holdout.gain_over_benchmark.worth_bps_low > 0
    assert second.result.verdict.status == "worse"
    reading = Reading.of(first)
    assert "Trained on 700 paths and tested on the other 300" in reading.verdict.detail
    assert "Test paths: out of sample" in reading.charts("Against the benchmark")
    assert dict(reading.report.terms)["Scenarios"] == "Your own paths, spliced for training"


def test_the_test_paths_are_compounded_as_they_were_uploaded():
    returns, job = brownian(100), QUICK | {"rebalances_per_year": 1, "horizon_years": 3}
    outcome = outpace.run(job | {"holdout_fraction": 0}, as_set(returns))
    years = np.prod(1 + returns[:, :12].reshape(100, 3, 4, 2), axis=2)
    ends = 100 * years.mean(axis=2).prod(axis=1)
    found = outcome.result.resampled.quantiles
    assert (found.paths, outcome.result.verdict.status) == (100, "not_tested")
    assert found.benchmark_wealth.p50[-1] == pytest.approx(np.median(ends), rel=1e-5)
    assert "In sample" in Reading.of(outcome).report.basis


@pytest.mark.parametrize(("opening", "start"), [({}, 1), ({"x": -1.0}, 0)])
def test_a_signal_comes_from_the_period_before_on_the_same_path(opening, start):
    places = np.arange(40 * 21.0).reshape(40, 21, 1)
    rows = np.dstack([places / 1e4, 0 * places, places])
    panel = as_set(rows, ("stocks", "bills", "x"), signals=("x",), opening_signals=opening)
    returns, known = problem_on(panel, JOB | {"signals": ["x"]}).source.reader.read(
        np.array([3, 9])
    )
    np.testing.assert_allclose(returns[:, 0, 1] * 1e4, [63 + start, 189 + start])
    np.testing.assert_allclose(known[:, 1:, 0], returns[:, 1:, 1] * 1e4 - 1)
    assert known[:, 0, 0].tolist() == ([63, 189] if start else [-1, -1])


def test_a_trend_comes_from_each_paths_own_first_year():
    returns = brownian(40, quarters=24)
    reader = problem_on(as_set(returns), JOB | {"built_in_signals": ["trend"]}).source.reader
    trends = reader.read(np.arange(40))[1][:, 0, 0]
    np.testing.assert_allclose(trends, np.prod(1 + returns[:, :4].mean(axis=2), axis=1) - 1)


def test_assumptions_are_laid_on_the_paths():
    view = {"annual_returns": {"stocks": 0.03}, "volatilities": {"stocks": 0.1}}
    job = QUICK | {"assumptions": view, "benchmark": {"stocks": 1}}
    result = outpace.run(job, as_set(brownian(4000))).result
    assert result.resampled.benchmark_median_annual_return == pytest.approx(0.03, abs=0.002)
    assert result.assumed.assets["stocks"].volatility == pytest.approx(0.1)


def test_a_live_fund_with_a_goal_and_a_glide_path_runs_on_a_set():
    job = QUICK | {
        "objective": {"type": "terminal_shortfall", "target": 150},
        "initial_weights": {"stocks": 0.9, "bills": 0.1},
        "cash_flows": {"per_year": 4},
        "costs": {"trading_bps": 10},
        "glide_path": True,
    }
    returns = brownian(200)
    returns[::10, 7, 0] = -1
    outcome = outpace.run(job, as_set(returns))
    result = outcome.result
    assert result.holdout.quantiles.paths == result.scenario_set.test_paths == 60
    assert result.glide_path.objective < result.resampled.benchmark_objective
    assert ["Test paths: out of sample"] in Reading.of(outcome).rows("The goal")


def test_too_few_paths_for_a_holdout_are_not_tested():
    verdict = outpace.run(QUICK, as_set(brownian(60))).result.verdict
    assert (verdict.status, "each part needs 30" in verdict.summary) == ("not_tested", True)


@pytest.mark.parametrize(
    ("paths", "changes", "cause"),
    [
        (0, {}, "the data is one history"),
        (5, {}, "needs at least 10"),
        (40, {"horizon_years": 10}, "at most 5 years"),
        (40, {"built_in_signals": ["trend"]}, "signals need the first 4.*at most 4 years"),
        (40, {"data": {"start": 3}}, "leave out start and end"),
        (40, {"refits": 8}, "Only a history can be redrawn"),
        (40, {"regularisation": {"shrinkage": 1}}, "Only a history's means"),
    ],
)
def test_a_fault_is_named(paths, changes, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        outpace.run(JOB | changes, replace(as_set(brownian(paths or 9)), paths=paths))
