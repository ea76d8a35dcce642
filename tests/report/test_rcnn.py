import numpy as np
import pytest

import outpace
from tests.report.reading import Reading, drawn, shown

MODEL = {"type": "gbm", "assets": {"stocks": {"mu": 0.08, "sigma": 0.2}, "bonds": {"mu": 0.02}}}
FEW_PATHS = {"train_paths": 2000, "test_paths": 1000}
UNTESTED = {"holdout_fraction": 0}


def test_it_leads_with_the_expected_gain_and_sets_both_tests_beside_it(history, quick_job):
    outcome = outpace.run(quick_job, history)
    result, reading = outcome.result, Reading.of(outcome)
    assert result.verdict.summary.startswith(reading.verdict.headline)
    assert "2014-01 to 2019-12" in reading.verdict.detail
    expected = result.expected_gain.over_benchmark.worth_bps
    assert reading.tiles["Gain over the benchmark"] == f"{expected:.0f} bp a year"
    assert len(reading.rows("The evidence")) >= 4
    assert result.verdict.summary not in reading.report.warnings
    median = shown(reading.tiles["Median annual return"])
    assert median == pytest.approx(result.holdout.median_annual_return, abs=5e-4)
    objectives = [
        each
        for test in (result.holdout, result.resampled)
        for each in (test.objective, test.benchmark_objective)
    ]
    row = reading.rows("Against the benchmark")[0]
    assert [shown(each) for each in row[1:]] == pytest.approx(objectives, rel=5e-3)
    holdout, resampled = reading.charts("Against the benchmark").values()
    assert drawn(holdout, "Median").tolist() == result.holdout.quantiles.wealth_ratio.p50
    assert drawn(resampled, "Target")[-1] == pytest.approx(np.exp(0.02 * 2))
    assert holdout.y == resampled.y
    ends = drawn(reading.charts("Terminal wealth")[holdout.title], "Policy", "x")
    assert ends[49] == pytest.approx(result.holdout.quantiles.wealth.p50[-1])


@pytest.mark.parametrize("flows", [{}, {"initial_wealth": 0, "cash_flows": {"per_year": 120}}])
def test_the_heat_map_shows_what_the_policy_answers(history, quick_job, flows):
    outcome = outpace.run(quick_job | UNTESTED | flows, history)
    chart = Reading.of(outcome).charts("How it reacts")["Weight in stocks"]
    ratios, weights, date = drawn(chart, ""), drawn(chart, "", "z"), 12
    benchmark = outcome.result.resampled.quantiles.benchmark_wealth.p50[date] + (10 if flows else 0)
    states = [
        {"time": chart.shared[date], "wealth": each * benchmark, "benchmark_wealth": benchmark}
        for each in ratios
    ]
    answers = outcome.policy.allocate({"states": states}).allocations
    expected = [np.nan if each.outside_training else each.weights["stocks"] for each in answers]
    np.testing.assert_allclose(weights[:, date], expected)
    assert np.isfinite(expected).mean() > 0.5
    assert np.isnan(weights[:, 0]).mean() > 0.9, "At the start there is only one state"


@pytest.mark.parametrize(
    ("change", "aim"),
    [
        ({"objective": {"type": "cumulative_deviation", "beta": 0}}, "Track the benchmark plus 0%"),
        ({"objective": {"type": "terminal_shortfall", "target": 120}}, "End at or above 120"),
        ({"objective": {"type": "terminal_deviation", "margin": 5}}, "the benchmark plus 5,"),
        ({"objective": {"type": "mean_variance"}, "benchmark": None}, "against its variance"),
        ({"objective": {"type": "mean_cvar"}, "initial_wealth": 3e12}, "its worst 5%"),
        ({"objective": {"type": "power_utility"}, "initial_wealth": 1e-9}, "power utility"),
        ({"costs": {"trading_bps": 20}, "signals": ["trend"]}, "plus 2% a year"),
        ({"cash_flows": {"per_year": -60}}, "plus 2% a year"),
        ({"horizon_years": 1, "rebalances_per_year": 1}, "over 1 year"),
        ({"constraints": {"max_weight": {"stocks": 0.5}, "min_weight": 0.1}}, "plus 2% a year"),
    ],
)
def test_every_variant_has_every_chart(history, quick_job, change, aim):
    data = history.assign(trend=history["stocks"].cumsum()).reset_index(drop=True)
    job = quick_job | UNTESTED | {"training": {"steps": 20}} | change
    reading = Reading.of(outpace.run(job, data, periods_per_year=12, signals=["trend"]))
    assert aim in reading.report.subtitle
    assert reading.verdict.headline == "Not tested out of sample"
    assert reading.report.basis.startswith("In sample, on paths drawn from rows ")
    for section in "Against the benchmark", "Terminal wealth", "Allocations over time", "Training":
        assert reading.charts(section)
    # With one decision there is no state to vary.
    assert ("How it reacts" in reading.sections) == (job["horizon_years"] > 1)
    (ratio,) = reading.charts("Against the benchmark").values()
    assert ratio.y.range[1] < 1000, "A ruined benchmark must not blow the ratio up"


def test_a_model_is_not_passed_off_as_history(quick_job):
    reading = Reading.of(outpace.run(quick_job | {"scenarios": MODEL | FEW_PATHS}))
    assert reading.verdict.tone == "neutral"
    assert list(reading.charts("Terminal wealth")) == ["Simulated from the model"]


def test_an_older_result_and_one_without_its_policy_still_have_reports(history, quick_job):
    outcome = outpace.run(quick_job | UNTESTED, history)
    older = Reading.without(outcome, "terminal_wealth", "benchmark_terminal_wealth")
    (chart,) = older.charts("Terminal wealth").values()
    assert drawn(chart, "Policy").tolist() == [0.05, 0.2, 0.5, 0.8, 0.95]
    assert "How it reacts" not in Reading(outcome.request, outcome.result).sections
