"""Stated returns and volatilities, from the paths that they give to the verdict."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import outpace
from outpace.data.samples import us_factors
from outpace.errors import InvalidRequestError
from outpace.jobs import rcnn
from outpace.jobs.source import Source
from outpace.rcnn.problem import ControlProblem
from outpace.scenarios.assumptions import adjustment_for
from outpace.scenarios.paths import untile
from outpace.specs.assumptions import Assumptions
from outpace.specs.parsing import parse
from outpace.specs.rcnn import RcnnRequest
from tests.market_data import compounded
from tests.oracles.dynamic_programme import optimum
from tests.report.reading import Reading

FACTORS = us_factors()[["market", "small", "bills"]]
JOB = {"kind": "rcnn", "benchmark": {"market": 0.7, "bills": 0.3}, "seed": 1}
VIEW = {"annual_returns": {"market": 0.04, "small": 0.09}, "volatilities": {"market": 0.15}}


def planned(job, frame=None):
    panel = None if frame is None else outpace.read(frame, values="returns")
    return rcnn.plan(parse(RcnnRequest, job), Source(lambda _: panel, None))


def simulated(plan, source=None, training=False, paths=30_000):
    """Each held asset's returns, (steps, paths)."""
    problem = ControlProblem.of(plan, source or plan.source, "cpu")
    sampler = problem.training.sampler if training else problem.source.sampler(problem.layout)
    drawn = untile(sampler.draw(1, paths).returns.numpy(), paths).astype(float)
    return {name: drawn[:, at] for at, name in enumerate(problem.assets)}


def growth(returns):
    return np.expm1(12 * np.log1p(returns).mean())


def laid_on(frame, **stated):
    panel = outpace.read(frame, values="returns")
    adjustment = adjustment_for(panel, Assumptions(**stated), panel.assets)
    return replace(panel, returns=adjustment.apply(panel.returns)).to_frame()


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"regularisation": "none"},
        {"regularisation": {"shrinkage": 1, "mean_noise": 2}},
    ],
)
def test_a_stated_compound_return_is_simulated_and_never_shrunk(changes):
    plan = planned(JOB | changes | {"assumptions": VIEW, "horizon_years": 30}, FACTORS)
    parts = (None, True), (None, False), (plan.holdout.earlier, True), (plan.holdout.later, False)
    for source, training in parts:
        paths = simulated(plan, source, training, 16_000)
        assert growth(paths["market"]) == pytest.approx(0.04, abs=5e-4 + 4e-4)  # Sampling error.
        assert growth(paths["small"]) == pytest.approx(0.09, abs=5e-4 + 8e-4)
        assert paths["market"].std() * 12**0.5 == pytest.approx(0.15, rel=0.01)


def test_signals_move_returns_around_the_stated_mean():
    job = JOB | {"assumptions": VIEW, "built_in_signals": ["trend", "volatility"]}
    plan = planned(job | {"horizon_years": 30}, FACTORS)
    tested, trained = (simulated(plan, training=each)["market"] for each in (False, True))
    assert growth(tested) == pytest.approx(0.04, abs=5e-4)
    assert 12 * trained.mean() == pytest.approx(12 * tested.mean(), abs=7e-4)


def test_the_median_return_in_a_result_is_the_stated_one():
    job = JOB | {"assumptions": VIEW, "benchmark": {"market": 1}, "holdout_fraction": 0}
    job |= {"horizon_years": 30, "rebalances_per_year": 1, "training": {"steps": 20}}
    found = outpace.run(job, FACTORS).result.resampled
    assert found.benchmark_median_annual_return == pytest.approx(0.04, abs=5e-4)


@pytest.mark.parametrize("regularisation", ["auto", "none"])
def test_the_policy_reaches_the_optimum_for_the_shifted_returns(regularisation):
    history, stated = compounded(FACTORS, 3), {"market": 0.05, "small": 0.045, "bills": 0.02}
    logs = np.log1p(history)
    shifted = np.expm1(logs - logs.mean() + np.log1p(pd.Series(stated)) / 4)
    job = JOB | {
        "assumptions": {"annual_returns": stated},
        "initial_wealth": 100,
        "constraints": {"max_long": 1.3},
        "objective": {"beta": 0.01},
        "scenarios": {"block_size": 1, "test_paths": 1_000_000},
        "horizon_years": 10,
        "regularisation": regularisation,
        "holdout_fraction": 0,
    }
    found = outpace.run(job, history, periods_per_year=4).result.resampled
    assert found.objective == pytest.approx(optimum(shifted, job, 4), rel=0.01)


def test_tails_correlations_and_serial_dependence_are_kept():
    before, after = np.log1p(FACTORS), np.log1p(laid_on(FACTORS, **VIEW))
    np.testing.assert_allclose(after.corr(), before.corr(), atol=1e-12)
    np.testing.assert_allclose(stats.kurtosis(after), stats.kurtosis(before))
    assert after["market"].autocorr() == pytest.approx(before["market"].autocorr())


def test_an_arithmetic_return_is_a_years_mean():
    laid = laid_on(FACTORS, annual_returns={"market": 0.07}, basis="arithmetic")
    assert (1 + laid["market"].mean()) ** 12 == pytest.approx(1.07)


@pytest.fixture
def twins():
    noise = np.random.default_rng(0).normal(0, 0.001, len(FACTORS))
    return FACTORS.assign(fund=FACTORS["market"] + noise - noise.mean())


@pytest.mark.parametrize("held", [["market", "fund", "bills"], ["fund", "bills"]])
def test_stating_stocks_alone_opens_no_gap_to_their_twin(twins, held):
    view = {"annual_returns": {"market": 0.03}, "volatilities": {"market": 0.12}}
    job = JOB | {"assumptions": view, "data": {"assets": held}, "benchmark": {"fund": 1}}
    paths = simulated(planned(job, twins), training=True)
    assert growth(paths["fund"]) == pytest.approx(0.03, abs=1e-3)
    assert paths["fund"].std() * 12**0.5 == pytest.approx(0.12, rel=0.01)
    assert growth(paths["bills"]) == pytest.approx(growth(FACTORS["bills"]), abs=1e-3)


def test_restating_cash_moves_the_level_of_all_returns():
    laid = laid_on(FACTORS, annual_returns={"bills": 0.01})
    np.testing.assert_allclose((laid - FACTORS).mean(), (laid - FACTORS)["bills"].mean())


def test_a_near_arbitrage_is_pointed_out(twins, quick_job):
    view = {"annual_returns": {"market": 0.03}, "others": "unchanged"}
    job = quick_job | JOB | {"assumptions": view, "holdout_fraction": 0}
    result = outpace.run(job, twins).result
    assert result.assumed.assets["fund"].compound_return == pytest.approx(growth(twins["fund"]))
    assert "put fund" in result.warnings[-1]
    assert "nearly an arbitrage" in result.warnings[-1]


def test_a_standard_error_spreads_the_training_paths_and_widens_the_verdict(history, quick_job):
    sure = {"annual_returns": {"stocks": 0.08, "bonds": 0.02, "bills": 0.01}}
    unsure = sure | {"standard_errors": {"stocks": 0.03}}
    spreads, widths = [], []
    for view in sure, unsure:
        job = quick_job | {"assumptions": view}
        paths = simulated(planned(job | {"horizon_years": 20}, history), training=True, paths=9999)
        spreads.append((12 * paths["stocks"].mean(axis=0)).var())
        result = outpace.run(job, history).result
        gain = result.expected_gain.over_benchmark
        widths.append(gain.worth_bps_high - gain.worth_bps_low)
    assert (spreads[1] - spreads[0]) ** 0.5 == pytest.approx(0.03, rel=0.05)
    assert widths[1] > 3 * widths[0]
    assert "allows for their standard errors" in result.verdict.summary


def test_the_verdict_and_the_report_say_what_is_assumed(history, quick_job):
    view = {"annual_returns": {"stocks": 0.15}}
    job = quick_job | {"assumptions": view, "cash_flows": {"per_year": -5}}
    job |= {"benchmark": {"index": 0.6, "bonds": 0.4}}
    history["index"] = history["stocks"]
    outcome = outpace.run(job, history, benchmarks=["index"])
    result, reading = outcome.result, Reading.of(outcome)
    assert result.opening_weights["stocks"] > 0.6
    assert result.verdict.summary.startswith("On your assumptions: ")
    assert "Nothing here tests the assumptions" in result.verdict.summary
    assert result.assumed.worth_bps_on_history < 0 < result.expected_gain.over_benchmark.worth_bps
    assert "no stated return" in result.warnings[-1]
    rows = {row[0]: row[1:3] for row in reading.rows("What is assumed")}
    assert rows["stocks"] == ["Stated", "15.0%"]
    assert rows["index"] == ["Implied by the stated ones", "15.0%"]
    assert reading.rows("The evidence", 1)[0] == ["The returns that you stated", "100%"]
    assert "assuming compound returns" in dict(reading.report.terms)["Scenarios"]
    assert outpace.run(outcome.request, history, benchmarks=["index"]).result == result


def test_the_holdouts_policy_does_not_depend_on_the_later_years(history, quick_job):
    job = quick_job | {"assumptions": {"annual_returns": {"stocks": 0.05}}, "refits": 0}
    job |= {"built_in_signals": ["trend"]}
    other = pd.concat([history[:200], history[200:] - 0.02])
    first, second = (outpace.run(job, each).result.holdout for each in (history, other))
    assert first.training_curve == second.training_curve


def test_signals_follow_the_new_returns_except_for_todays(history, quick_job):
    job = quick_job | {"built_in_signals": ["trend"]}
    view = {"annual_returns": dict.fromkeys(history, -0.1)}
    plain, assumed = (
        planned(job | {"assumptions": v}, history).source.sample for v in (None, view)
    )
    assert assumed.signals.returns.mean() == pytest.approx(-0.1, abs=0.01)
    assert assumed.latest_signals == plain.latest_signals


def test_a_sweep_varies_an_assumption(history, quick_job):
    vary = {"assumptions.annual_returns.stocks": [0, 0.1]}
    job = quick_job | {"holdout_fraction": 0}
    outcome = outpace.run({"kind": "sweep", "job": job, "vary": vary}, history)
    low, high = (run.resampled.benchmark_median_annual_return for run in outcome.result.runs)
    assert high - low == pytest.approx(0.06, abs=0.01)
    assert "its own assumptions" in outcome.result.warnings[-1]
    assert Reading.of(outcome).rows("Every run")[1][0] == "return of stocks 10%"


def test_a_walk_forward_lays_them_on_each_window(history, quick_job):
    def stocks_held(expected):
        job = quick_job | {"assumptions": {"annual_returns": {"stocks": expected}}}
        job |= {"data": {"assets": ["stocks", "bonds"]}}
        strategy = {"type": "walk_forward", "job": job, "refits_per_year": 0.5}
        test = {"kind": "backtest", "data": {"start": "2016"}, "strategies": {"a": strategy}}
        return np.mean(outpace.run(test, history).result.strategies["a"].weights["stocks"])

    assert stocks_held(-0.1) < 0.6 < stocks_held(0.15)


def test_a_total_loss_has_an_arithmetic_mean_but_no_compound_one(history):
    history.iloc[100, 0] = -1
    stated = {"annual_returns": {"stocks": 0.05}, "volatilities": {"stocks": 0.3}}
    with pytest.raises(InvalidRequestError, match="Use basis: arithmetic"):
        laid_on(history, **stated)
    stocks = laid_on(history, **stated, basis="arithmetic")["stocks"]
    assert (stocks.min(), (1 + stocks.mean()) ** 12) == pytest.approx((-1, 1.05))


JUMPS = {"rate": 0.5, "p_up": 0.3, "eta_up": 8, "eta_down": 6}


@pytest.mark.parametrize("basis", ["compound", "arithmetic"])
@pytest.mark.parametrize("jumps", [None, JUMPS])
def test_a_model_takes_both_bases(basis, jumps):
    assets = {"market": {"jumps": jumps}, "bills": {"mu": 0.01}}
    model = {"type": "jump_diffusion" if jumps else "gbm", "assets": assets}
    view = {"annual_returns": {"market": 0.07}, "volatilities": {"market": 0.16}, "basis": basis}
    job = JOB | {"scenarios": model, "assumptions": view, "rebalances_per_year": 1}
    years = simulated(planned(job), paths=200_000)["market"]
    logs = np.log1p(years)
    found = np.expm1(logs.mean()) if basis == "compound" else years.mean()
    assert (found, logs.std()) == pytest.approx((0.07, 0.16), abs=5e-4)


@pytest.mark.parametrize(
    ("view", "cause"),
    [
        ({}, "State annual_returns or volatilities"),
        ({"annual_returns": {"stock": 0.05}}, "Did you mean 'stocks'"),
        ({"annual_returns": {"stocks": 6.5}}, "less than or equal to 1"),
        ({"annual_returns": {"vix": 0.05}}, "signals, not returns"),
        ({"volatilities": {"cash": 0.1}}, "cannot be stretched"),
        ({"volatilities": {"stocks": 0.1}, "standard_errors": {"stocks": 0.01}}, "needs an annual"),
    ],
)
def test_a_fault_is_named(history, quick_job, view, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        outpace.run(
            quick_job | {"assumptions": view}, history.assign(cash=0.001, vix=20), signals=["vix"]
        )


def test_a_model_needs_a_mean_for_each_asset():
    with pytest.raises(InvalidRequestError, match="Give market a mu, or a return"):
        planned(JOB | {"scenarios": {"type": "gbm", "assets": {"market": {}, "bills": {"mu": 0}}}})
