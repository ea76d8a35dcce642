"""Stress tests: episodes, other assumptions and scenario sets, in one backtest."""

import numpy as np
import pandas as pd
import pytest

import outpace
from outpace.backtest import distribution
from outpace.client.frames import figures
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.jobs.running import prepare
from outpace.jobs.source import Source
from outpace.specs.backtest import BacktestRequest
from tests.backtest.by_hand import ASSETS, RULES, follow
from tests.backtest.test_rules import MIX, SAME_TERMS, TERMS, ends_as
from tests.report.reading import Reading

POLICY = {"type": "policy", "policy": "trained"}
STOCKS = {"type": "constant", "weights": {"stocks": 1}}
SHORT = {"type": "bootstrap", "horizon_years": 2, "paths": 200}


def scenario_set(paths=40, periods=24, frequency=12, assets=ASSETS):
    returns = np.random.default_rng(5).normal(0.004, 0.03, (paths * periods, len(assets)))
    return Panel(returns, tuple(assets), None, frequency, paths=paths)


def run(data, strategies, policies=None, sets=None, select=None, **request):
    request = {
        "kind": "backtest",
        "strategies": strategies,
        "data": select or {},
        "seed": 1,
    } | request
    return outpace.run(request, data, policies=policies, scenario_sets=sets)


@pytest.fixture
def policies(history, quick_job):
    """Trained on 2003 to 2010."""
    quick_job |= {
        "holdout_fraction": 0,
        "signals": ["bonds"],
        "data": {"start": "2003", "end": "2010"},
    }
    return {"trained": outpace.run(quick_job, history).policy}


@pytest.mark.parametrize(
    ("name", "given", "start", "end"),
    [
        ("2002", {}, "2002", "2002"),
        ("2013-14", {}, "2013", "2014"),
        ("2018-2019", {"type": "episode"}, "2018", "2019"),
        ("A crash", {"start": "2011-08", "end": "2012-02"}, "2011-08", "2012-02"),
    ],
)
def test_an_episode_is_the_backtest_of_those_dates(history, policies, name, given, start, end):
    strategies, terms = RULES | {"policy": POLICY}, TERMS | {"benchmark": MIX}
    tested = {"start": "2012", "end": "2016"}
    found = run(history, strategies, policies, None, tested, stress={name: given}, **terms).result
    alone = run(history, strategies, policies, None, {"start": start, "end": end}, **terms).result
    test = found.stress[name]
    assert test.span == alone.benchmark.metrics.span
    for strategy, own in alone.strategies.items():
        row = test.strategies[strategy]
        assert (row.total_return.p05, row.max_drawdown.p95, row.final_wealth.p50) == pytest.approx(
            (own.metrics.total_return, own.metrics.max_drawdown, own.wealth[-1])
        )
        assert row.outperformance_probability == (own.wealth[-1] > alone.benchmark.wealth[-1])
        assert (row.annual_return is None) == (name == "A crash")
    plain = run(history, strategies, policies, None, tested, **terms).result
    assert plain.strategies == found.strategies


def test_it_says_which_tests_a_strategy_has_seen_and_which_it_cannot_take(history, policies):
    strategies = {
        "policy": POLICY,
        "once": {"type": "minimum_variance"},
        "refitted": {"type": "walk_forward", "allocator": {"type": "hrp"}, "refits_per_year": 0.25},
        "target": RULES["target"],
    }
    stress = {name: {} for name in ("2000", "2002", "2008", "2010-2013", "2015")}
    stress |= {"resampled": SHORT, "yearly": {"type": "paths", "dataset": "set"}}
    sets = {"set": scenario_set(frequency=1)}
    outcome = run(history, strategies, policies, sets, {"start": "2009"}, stress=stress)
    tests = outcome.result.stress
    seen = figures(outcome.result, "stress")["in_training"].unstack()
    assert seen["policy"].dropna().to_dict() == pytest.approx(
        {"2002": 0, "2008": 1, "2010-2013": 0.25, "2015": 0, "resampled": 2 / 11}
    )
    assert seen["once"][["2008", "2015", "resampled"]].tolist() == [1, 0, 0]
    assert {name: sorted(each.left_out) for name, each in tests.items() if each.left_out} == {
        "2000": ["policy", "refitted", "target"],
        "2002": ["refitted"],
        "2008": ["refitted"],
        "resampled": ["refitted"],
        "yearly": ["policy", "refitted"],
    }
    warnings = " ".join(outcome.result.warnings)
    assert "policy: 2008 lies inside the years that it was trained on" in warnings
    assert "policy: 2010-2013 lies partly inside" in warnings
    reading = Reading.of(outcome)
    assert len(reading.rows("Stress tests")) == 7 * 5
    for words in "Inside its training years", "Not run. The policy was trained on 12 periods":
        assert words in reading.html


def test_an_allocator_is_fitted_once_and_then_resampled(history):
    terms = {"select": {"start": "2010"}, "mode": SHORT | {"block_size": 2}}
    fitted = run(history, {"it": {"type": "risk_parity"}}, **terms).result.strategies["it"]
    same = {"type": "constant", "weights": {name: each[0] for name, each in fitted.weights.items()}}
    held = run(history, {"it": same}, **terms).result.strategies["it"]
    assert fitted.distribution.wealth.p20 == pytest.approx(held.distribution.wealth.p20)


def test_resampled_paths_meet_the_assumptions_and_the_history_keeps_its_own(history):
    mode = {"type": "bootstrap", "horizon_years": 30, "paths": 4000, "block_size": 1}
    stated = {"annual_returns": {"stocks": 0.03}, "volatilities": {"stocks": 0.05}}
    doubted = stated | {"standard_errors": {"stocks": 0.02}}
    stress = {"same": mode | {"assumptions": stated}, "doubted": mode | {"assumptions": doubted}}
    outcome = run(history, {"it": STOCKS}, mode=stress["same"], stress=stress)
    own = outcome.result.strategies["it"]
    same, wider = (each.strategies["it"].annual_return for each in outcome.result.stress.values())
    assert own.metrics.total_return == pytest.approx((1 + history["stocks"]).prod() - 1)
    assert own.distribution.annual_return == same
    assert same.p50 == pytest.approx(0.03, abs=5e-4)
    spreads = [(each.p95 - each.p05) / 3.29 / 1.03 for each in (same, wider)]
    assert spreads == pytest.approx([0.05 / 30**0.5, np.hypot(0.05 / 30**0.5, 0.02)], rel=0.05)
    assert "assuming compound returns of 3% for stocks" in Reading.of(outcome).html


@pytest.mark.parametrize("name", ["glide", "bands", "cppi"])
def test_a_scenario_set_is_run_path_by_path(history, name):
    paths, strategies = scenario_set(), {"it": RULES[name]}
    finals = [follow(RULES[name], each[:18], **SAME_TERMS)[-1] for each in paths.by_path]
    mode = {"type": "paths", "horizon_years": 1.5}
    alone = run(paths, strategies, mode=mode, **TERMS).result
    ends_as(alone.strategies["it"].distribution, finals)
    assert alone.is_example
    assert alone.strategies["it"].wealth[-1] == pytest.approx(finals[0], rel=1e-5)

    mode["dataset"] = "set"
    beside = run(history, strategies, None, {"set": paths}, mode=mode, stress={"s": mode}, **TERMS)
    assert beside.result.strategies["it"].distribution == alone.strategies["it"].distribution
    row = beside.result.stress["s"].strategies["it"]
    assert row.final_wealth.p50 == pytest.approx(np.median(finals), rel=1e-5)
    assert "The scenario set's 1.5-year paths" in Reading.of(beside).sections


def test_a_policy_reads_its_signals_within_each_path(policies):
    paths = scenario_set(paths=6, periods=13)
    outcome = run(paths, {"it": POLICY}, policies, mode={"type": "paths"}, benchmark=MIX)
    each_alone = [
        run(Panel(each, paths.assets, None, 12), {"it": POLICY}, policies).result.strategies["it"]
        for each in paths.by_path
    ]
    found = outcome.result.strategies["it"].distribution
    ends_as(found, [each.wealth[-1] for each in each_alone])
    reading = Reading.of(outcome)
    assert f"on {found.outperformance_probability:.0%} of the paths" in reading.verdict.headline
    assert "Performance" not in reading.sections
    assert figures(outcome.result).loc["it", "annual_return.p50"] == found.annual_return.p50


def test_chunks_and_a_rerun_of_the_filled_request_change_nothing(history, policies, monkeypatch):
    doubted = {"annual_returns": {"stocks": 0.03}, "standard_errors": {"stocks": 0.02}}
    stress = {"2008": {}, "doubted": SHORT | {"assumptions": doubted}}
    stress["set"] = {"type": "paths", "dataset": "set", "assumptions": doubted}
    given = {"policies": policies, "scenario_sets": {"set": scenario_set(paths=100)}}
    strategies = {"policy": POLICY, "target": RULES["target"], "cppi": RULES["cppi"]}
    whole = run(history, strategies, *given.values(), stress=stress, seed=None, **TERMS)
    monkeypatch.setattr(distribution, "_CHUNK_CELLS", 0)
    monkeypatch.setattr(distribution, "_FEWEST_PATHS", 70)
    again = outpace.run(whole.request.model_dump(mode="json"), history, **given)
    pd.testing.assert_frame_equal(*(figures(each.result, "stress") for each in (whole, again)))
    assert again.request == whole.request


def test_a_payment_comes_only_on_the_paths_that_reach_it(history):
    flows = {"schedule": [{"time": 25, "amount": 50}]}
    stress = {"2008": {}, "long": SHORT | {"horizon_years": 30, "block_size": 1}}
    result = run(history * 0, {"it": STOCKS}, cash_flows=flows, stress=stress).result
    finals = [each.strategies["it"].final_wealth.p50 for each in result.stress.values()]
    assert [result.strategies["it"].wealth[-1], *finals] == pytest.approx([100, 100, 150])


def test_the_estimate_of_work_counts_stress_tests_and_rules():
    source = Source(lambda _: Panel(np.zeros((600, 3)), tuple(ASSETS), None, 252), None)

    def seconds(strategy, tests):
        stress = {str(at): {"type": "bootstrap", "block_size": 1} for at in range(tests)}
        request = BacktestRequest(kind="backtest", strategies={"it": strategy}, stress=stress)
        return prepare(request, source).core_seconds

    assert seconds(STOCKS, 10) == pytest.approx(10 * seconds(STOCKS, 1), rel=0.01)
    assert seconds(RULES["cppi"], 1) > 2 * seconds(STOCKS, 1)


@pytest.mark.parametrize(
    ("name", "given", "cause"),
    [
        ("A crash", {}, "Give start and end"),
        ("2008-09", {}, "Give start and end"),
        ("1973-74", {}, "from 1973 to 1974, and the data only from 2000-01-31"),
        ("2019-20", {}, "to 2019-12-31"),
        ("2001", {}, "Returns are missing: stocks"),
        ("x", {"start": "2009", "end": "2008"}, "No period lies between"),
        ("x", {"start": "March", "end": "2008"}, "not a date"),
        ("x", SHORT | {"assumptions": {"annual_returns": {"gold": 0.1}}}, "no column 'gold'"),
        ("x", SHORT | {"horizon_years": 100, "paths": 100_000}, "at most 20,000,000"),
        ("x", SHORT | {"paths": 1}, "/stress/x/paths"),
        ("x", {"type": "paths"}, "needs a scenario set"),
        ("x", {"type": "paths", "dataset": "other"}, "Pass 'other' in `scenario_sets`"),
        ("x", {"type": "paths", "dataset": "gold"}, "no column 'stocks'"),
        ("x", {"type": "paths", "dataset": "set", "horizon_years": 3}, "last only 2 years"),
    ],
)
def test_a_bad_stress_test_is_refused_by_name(history, name, given, cause):
    history.iloc[14, 0] = np.nan
    sets = {"set": scenario_set(), "gold": scenario_set(assets=["gold"])}
    with pytest.raises(InvalidRequestError, match=cause) as refusal:
        run(history, {"it": STOCKS}, None, sets, {"gaps": "trim_dates"}, stress={name: given})
    assert refusal.value.problem.errors[0].pointer.startswith(f"/stress/{name}")


@pytest.mark.parametrize(
    ("strategy", "changes", "cause"),
    [
        ({"type": "hrp"}, {}, "Strategy it: It needs a history"),
        (STOCKS, {"stress": {"2008": {}}}, "Stress test 2008: It needs a history"),
        (STOCKS, {"mode": {}}, "not one history"),
    ],
)
def test_what_needs_a_history_is_refused_on_a_scenario_set(strategy, changes, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        run(scenario_set(), {"it": strategy}, **{"mode": {"type": "paths"}} | changes)


def test_the_clients_figures_reach_the_period_that_is_fair_to_all(history, policies):
    result = run(history, {"it": POLICY, "benchmark": STOCKS}, policies, benchmark=MIX).result
    fair = figures(result, "common_period")
    assert fair.index.tolist() == ["it", "benchmark", "benchmark"]
    assert set(fair["span.start"]) == {"2011-01-31"}
    assert fair["sharpe"].iloc[0] == result.strategies["it"].common_period.sharpe
    assert figures(result, "in_sample").index.tolist() == ["it"]
    plain = run(history, {"it": STOCKS}).result
    pd.testing.assert_frame_equal(figures(plain, "common_period"), figures(plain))
    with pytest.raises(InvalidRequestError, match="has no stress"):
        figures(plain, "stress")


def test_it_warns_of_hindsight_and_of_a_scenario_set_that_a_policy_may_know(history, quick_job):
    quick_job |= {"holdout_fraction": 0, "training": {"steps": 20}}
    job = quick_job | {"assumptions": {"annual_returns": {"stocks": 0.05}}}
    walk = {"it": {"type": "walk_forward", "job": job}}
    assert "not known then" in run(history, walk, select={"start": "2019"}).result.warnings[0]

    paths = scenario_set(paths=400)
    policies = {"trained": outpace.run(quick_job | {"scenarios": {"type": "paths"}}, paths).policy}
    stress = {"own": {"type": "paths", "dataset": "set"}}
    result = run(history, {"it": POLICY}, policies, {"set": paths}, stress=stress).result
    assert result.stress["own"].strategies["it"].in_training is None
    assert "it: if it was trained on this scenario set, these paths flatter it." in result.warnings
