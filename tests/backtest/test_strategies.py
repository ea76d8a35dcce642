import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import outpace
from outpace.backtest import distribution
from outpace.errors import InvalidRequestError
from tests.backtest.by_hand import RULES

MIX = {"stocks": 0.6, "bonds": 0.4}
QUICK = {"scenarios": {"train_paths": 500}, "training": {"steps": 20}}
RCNN = {
    "kind": "rcnn",
    "benchmark": MIX,
    "horizon_years": 3,
    "constraints": {"max_long": 1.3},
} | QUICK
DEEP = {
    "kind": "deep_portfolio",
    "index": "bonds",
    "sizes": [1],
    "market_map": {"type": "sparse_factors", "hidden": [1]},
}
VIEW = {"weights": {"bonds": 1, "stocks": -1}, "annual_return": 0.05}
ALLOCATORS = [
    {"type": "minimum_variance", "max_weight": 0.6},
    {"type": "markowitz", "max_long": 1.3},
    {"type": "black_litterman", "views": [VIEW]},
    {"type": "risk_parity"},
    {"type": "hrp"},
]
EVERY_KIND = [
    {"type": "constant", "weights": MIX},
    {"type": "buy_and_hold", "weights": MIX},
    {"type": "schedule", "weights": {"1999": MIX, "2011-05": {"bills": 1}}},
    {"type": "policy", "policy": "trained"},
    *ALLOCATORS,
    *({"type": "walk_forward", "allocator": each, "refits_per_year": 0.25} for each in ALLOCATORS),
    {
        "type": "walk_forward",
        "job": RCNN | {"signals": ["stocks"]},
        "window_years": 5,
        "refits_per_year": 0.25,
    },
    {"type": "walk_forward", "job": DEEP, "refits_per_year": 0.25},
    *RULES.values(),
]


@pytest.fixture
def policies(history, quick_job):
    quick_job |= {"costs": {"trading_bps": 20}, "signals": ["bonds"], "holdout_fraction": 0}
    return {"trained": outpace.run(quick_job, history[:150]).policy}


@pytest.mark.parametrize("strategy", EVERY_KIND, ids=lambda each: each["type"])
@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(known=st.integers(120, 238), lag=st.sampled_from([0, 2]))
def test_later_data_changes_no_earlier_weight(backtest, history, policies, strategy, known, lag):
    changed = history.copy()
    changed.iloc[known:] = np.random.default_rng(known).normal(0, 0.05, (240 - known, 3))
    request = {"select": {"start": "2010"}, "execution_lag": lag, "costs": {"trading_bps": 10}}
    one, other = (
        pd.DataFrame(backtest(strategy, each, policies, **request).weights)
        for each in (history, changed)
    )
    assert one[: known - 119].equals(other[: known - 119])
    np.testing.assert_allclose(one.sum(axis=1), 1)


def test_allocators_match_their_closed_forms(backtest, history):
    past = history[:120][["stocks", "bonds"]]
    covariance, ones = past.cov().to_numpy(), np.ones(2)

    def weights(kind, **rest):
        run = backtest({"type": kind, "assets": list(past), **rest}, select={"start": "2010"})
        return np.array([run.weights[name][0] for name in past])

    def best(means):
        tilt, safe = np.linalg.solve(covariance, means) / 3, np.linalg.solve(covariance, ones)
        return tilt + (1 - tilt.sum()) * safe / safe.sum()

    assert weights("minimum_variance") == pytest.approx(best(0 * ones), abs=1e-3)
    assert weights("markowitz", max_long=3) == pytest.approx(best(past.mean()), abs=1e-3)
    assert weights("risk_parity") == pytest.approx(
        1 / past.std() / (1 / past.std()).sum(), abs=1e-3
    )
    prior, pick = 3 * covariance @ ones / 2, np.array([-1, 1])
    blended = prior + covariance @ pick * (0.05 / 12 - pick @ prior) / (
        2 * pick @ covariance @ pick
    )
    assert weights("black_litterman", views=[VIEW], max_long=3) == pytest.approx(
        best(blended), abs=0.02
    )


def test_a_rolling_refit_uses_its_window_and_the_start_is_filled_in(history):
    strategy = {
        "type": "walk_forward",
        "allocator": {"type": "risk_parity", "assets": list(MIX)},
        "window_years": 4,
    }
    outcome = outpace.run({"kind": "backtest", "strategies": {"it": strategy}}, history)
    assert outcome.request.data.start == "2004-01-31"
    inverse = 1 / history["2006":"2009"][list(MIX)].std()
    assert outcome.result.strategies["it"].weights["stocks"][72:84] == pytest.approx(
        [inverse["stocks"] / inverse.sum()] * 12, abs=1e-3
    )
    assert outpace.run(outcome.request, history).result == outcome.result


@pytest.mark.parametrize("lag", [0, 2])
def test_a_schedule_trades_after_its_date_and_the_lag(backtest, lag):
    strategy = {
        "type": "schedule",
        "weights": {"1999-12-31": {"stocks": 1}, "2000-05-31": {"bills": 1}},
    }
    run = backtest(strategy, rebalances_per_year=1, execution_lag=lag)
    assert run.weights["bills"][:12] == [0] * (5 + lag) + [1] * (7 - lag)


def test_a_stored_policy_reports_its_two_parts_and_its_mandates(history, policies):
    request = {"kind": "backtest", "strategies": {"it": {"type": "policy", "policy": "trained"}}}
    result = outpace.run(request, history, policies=policies).result
    run = result.strategies["it"]
    assert (run.in_sample.span.end, run.out_of_sample.span.start) == ("2012-06-30", "2012-07-31")
    parts = (1 + run.in_sample.total_return) * (1 + run.out_of_sample.total_return)
    assert parts == pytest.approx(1 + run.metrics.total_return)
    assert "149 of these 239 periods" in result.warnings[0]
    assert "10 mandates" in result.warnings[1]
    later = outpace.run(request | {"data": {"start": "2013"}}, history, policies=policies).result
    assert later.strategies["it"].in_sample is None


def test_a_new_mandate_starts_level_with_its_benchmark(backtest, history, quick_job):
    policies = {"p": outpace.run(quick_job, history).policy}
    whole, second = (
        backtest({"type": "policy", "policy": "p"}, policies=policies, select={"start": each})
        for each in ("2000", "2002")
    )
    assert whole.weights["stocks"][24:] == pytest.approx(second.weights["stocks"], abs=1e-9)


def test_a_refit_keeps_the_mandates_clock_and_gap(backtest, history):
    run = backtest(
        {"type": "walk_forward", "job": RCNN | {"seed": 3}}, select={"start": "2010", "end": "2011"}
    )
    refit = outpace.run(RCNN | {"seed": 3, "holdout_fraction": 0}, history[:"2010"]).policy
    benchmark = 100 * (1 + history.loc["2010"][list(MIX)] @ pd.Series(MIX)).prod()
    state = {"time": 1, "wealth": run.wealth[12], "benchmark_wealth": benchmark}
    expected = refit.allocate({"states": [state]}).allocations[0].weights
    assert {name: series[12] for name, series in run.weights.items()} == pytest.approx(expected)


@pytest.mark.parametrize(
    "strategy", [EVERY_KIND[0], EVERY_KIND[2], EVERY_KIND[3]], ids=lambda each: each["type"]
)
def test_rolling_windows_are_backtests_of_their_own(backtest, history, policies, strategy):
    costs, mode = {"trading_bps": 10}, {"type": "rolling", "horizon_years": 2}
    found = backtest(
        strategy, policies=policies, costs=costs, mode=mode, select={"start": "2010", "end": "2012"}
    ).distribution
    spans = [
        {"start": str(history.index[row].date()), "end": str(history.index[row + 23].date())}
        for row in range(120, 133)
    ]
    singles = [backtest(strategy, policies=policies, costs=costs, select=span) for span in spans]
    assert found.paths == 13
    assert found.wealth.p20[-1] == pytest.approx(
        np.quantile([each.wealth[-1] for each in singles], 0.2), rel=1e-5
    )
    assert found.max_drawdown.p50 == pytest.approx(
        np.median([each.metrics.max_drawdown for each in singles])
    )


def test_bootstrap_paths_agree_with_the_training_jobs_test(backtest, history, quick_job):
    quick_job["scenarios"] = {"block_size": 3, "test_paths": 50_000}
    outcome = outpace.run(quick_job | {"holdout_fraction": 0}, history)
    mode = {"type": "bootstrap", "horizon_years": 2, "paths": 20_000, "block_size": 3}
    strategy, expected = (
        {"type": "policy", "policy": outcome.result.policy},
        outcome.result.resampled,
    )
    found = backtest(strategy, policies=outcome.policies, mode=mode, benchmark=MIX).distribution
    assert found.annual_return.p50 == pytest.approx(expected.median_annual_return, abs=0.003)
    assert found.wealth.p05[-1] == pytest.approx(expected.quantiles.wealth.p05[-1], rel=0.01)
    assert found.outperformance_probability == pytest.approx(
        expected.outperformance_probability, abs=0.015
    )


@pytest.mark.parametrize(
    ("strategy", "changes", "cause"),
    [
        ({"type": "constant", "weights": {"gold": 1}}, {}, "no column 'gold'"),
        (
            {"type": "constant", "weights": {"stocks": 2}},
            {},
            "/strategies/it/weights: Weights must sum to 1",
        ),
        (EVERY_KIND[0], {"rebalances_per_year": 52}, "only 12 periods a year"),
        (EVERY_KIND[0], {"select": {"assets": ["stocks"]}}, "may be held: bonds"),
        ({"type": "schedule", "weights": {"2005": MIX}}, {}, "no weights are dated before"),
        (EVERY_KIND[2], {"mode": {"type": "bootstrap"}}, "would see the future"),
        (EVERY_KIND[0], {"mode": {"type": "rolling", "horizon_years": 20}}, "fewer than two"),
        ({"type": "policy", "policy": "other"}, {}, "Pass the policy 'other'"),
        (EVERY_KIND[3] | {"rebalances_per_year": 4}, {}, "trade 12 times a year"),
        (EVERY_KIND[3], {"select": {"start": "2000"}}, "signals need 1 period"),
        ({"type": "hrp"}, {"select": {"start": "2001"}}, "needs 24 periods before"),
        (
            {
                "type": "walk_forward",
                "job": RCNN | {"initial_wealth": 0, "cash_flows": {"per_year": 1}},
            },
            {},
            "after its 3 years",
        ),
        ({"type": "walk_forward"}, {}, "either allocator or job"),
        ({"type": "walk_forward", "job": DEEP | {"sizes": [1, 2]}}, {}, "exactly one size"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(backtest, policies, strategy, changes, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        backtest(strategy, policies=policies, **changes)


def test_a_policy_refuses_other_data(backtest, history, policies):
    strategy = {"type": "policy", "policy": "trained"}
    with pytest.raises(
        InvalidRequestError, match="trained on 12 periods a year, and this data has 52"
    ):
        backtest(strategy, history.reset_index(drop=True), policies, 52)
    with pytest.raises(InvalidRequestError, match="no column 'bills'"):
        backtest(strategy, history[["stocks", "bonds"]], policies)


@pytest.mark.parametrize("mode", ["rolling", "bootstrap"])
def test_paths_in_chunks_are_those_run_at_once(backtest, mode, monkeypatch):
    changes = {"mode": {"type": mode, "horizon_years": 2}, "benchmark": {"stocks": 1}, "seed": 1}
    monkeypatch.setattr(distribution, "_CHUNK_CELLS", 2**40)
    whole = backtest(EVERY_KIND[0], **changes).distribution
    monkeypatch.setattr(distribution, "_CHUNK_CELLS", 0)
    monkeypatch.setattr(distribution, "_FEWEST_PATHS", 70)
    assert whole.paths > 140
    assert backtest(EVERY_KIND[0], **changes).distribution == whole
