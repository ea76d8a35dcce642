"""The expected gain and the verdict, on histories whose truth is known."""

import numpy as np
import pandas as pd
import pytest

import outpace
from outpace.errors import InvalidRequestError
from outpace.rcnn.verdict import judge
from outpace.specs.rcnn_result import ExpectedGain, Gain


def run(job, history, **options):
    return outpace.run(job, history, periods_per_year=12, **options)


def luck(seed, periods=120, assets=12):
    """Every asset has the same mean."""
    random = np.random.default_rng(seed)
    returns = random.normal(0.006, 0.03, (periods, 1)) + random.normal(0, 0.04, (periods, assets))
    return pd.DataFrame(returns).add_prefix("S")


def test_refits_take_off_a_gain_that_is_all_luck(quick_job):
    quick_job |= {"benchmark": dict.fromkeys(luck(0), 1 / 12), "regularisation": "none"}
    quick_job |= {"holdout_fraction": 0, "refits": 12, "objective": {"beta": 0.05}}
    results = [run(quick_job, luck(seed)).result for seed in range(3)]
    for result in results:
        assert result.resampled.objective < 0.7 * result.resampled.benchmark_objective
        assert result.verdict.status not in ("clear_gain", "no_gain_over_constant_mix")
    assert np.mean([each.expected_gain.over_benchmark.estimate for each in results]) < 0


def test_useless_signals_are_not_learnt_by_heart(history, quick_job):
    noise = np.random.default_rng(1).normal(size=(240, 3))
    data = history.assign(a=noise[:, 0], b=noise[:, 1], c=noise[:, 2])
    quick_job |= {"signals": list("abc"), "holdout_fraction": 0, "training": {"steps": 200}}
    quick_job["scenarios"] = {"test_paths": 5000}
    plain, careful = (
        outpace.run(
            quick_job | {"regularisation": each}, data, signals=list("abc")
        ).result.resampled
        for each in ("none", "auto")
    )
    assert plain.turnover > 4 * careful.turnover
    assert plain.believed is None
    assert np.mean([each.on_returns for each in careful.believed.signals.values()]) < 0.3


def test_a_gain_is_worth_the_fee_that_uses_it_up(quick_job):
    """With one asset, the policy is known, and only its lead over the index is uncertain."""
    random = np.random.default_rng(0)
    index, lead = random.normal(0.006, 0.03, 600), random.normal(0, 0.002, 600)
    history = pd.DataFrame({"index": index, "fund": index + 0.001 + lead - lead.mean()})
    quick_job |= {"data": {"assets": ["fund"]}, "benchmark": {"index": 1}, "refits": 100}
    quick_job |= {"objective": {"beta": 0.06}, "training": {"steps": 20}, "holdout_fraction": 0}
    gain = run(quick_job, history).result.expected_gain.over_benchmark
    error = 12e4 * lead.std() / 600**0.5
    assert gain.worth_bps == pytest.approx(120, abs=5)
    assert gain.worth_bps_high - gain.worth_bps_low == pytest.approx(2 * 1.96 * error, rel=0.25)


def test_a_saver_whose_rivals_hardly_miss_gets_no_absurd_share(history, quick_job):
    history.iloc[168:, :2] += 0.012
    quick_job |= {"initial_wealth": 0, "cash_flows": {"per_year": 10}, "horizon_years": 10}
    quick_job |= {"objective": {"type": "terminal_shortfall", "target": 130}, "constraints": {}}
    result = outpace.run(quick_job | {"rebalances_per_year": 1}, history).result
    assert result.holdout.benchmark_objective < 1e-3 * result.resampled.benchmark_objective
    holdout, expected = result.holdout, result.expected_gain
    assert holdout.gain_over_benchmark.low is None
    for gain in holdout.gain_over_constant_mix, expected.over_benchmark, expected.over_constant_mix:
        assert gain.low is None or -10 <= gain.low <= gain.estimate <= gain.high <= 1
    assert expected.over_benchmark.worth_bps_low < expected.over_benchmark.worth_bps_high


def test_refits_follow_the_holdout_unless_they_are_given(history, quick_job):
    quick_job["training"] = {"steps": 20}
    usual, untested, asked, without = (
        outpace.run(quick_job | each, history)
        for each in (
            {},
            {"holdout_fraction": 0},
            {"holdout_fraction": 0, "refits": 9},
            {"refits": 0},
        )
    )
    assert [each.request.refits for each in (usual, untested, asked, without)] == [32, 0, 9, 0]
    assert (untested.result.verdict.status, untested.result.expected_gain) == ("not_tested", None)
    assert (asked.result.expected_gain.refits, asked.result.holdout) == (9, None)
    assert "If the future is like 2000-01 to 2019-12 as a whole" in asked.result.verdict.summary
    assert "rests on 2014-01 to 2019-12 alone" in without.result.verdict.summary
    assert len({each.policy.to_bytes() for each in (usual, untested, asked, without)}) == 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"refits": 3}, "8 refits or more"),
        ({"refits": 8, "scenarios": {"type": "gbm", "assets": {"a": {"mu": 0}}}}, "Only a history"),
    ],
)
def test_refits_that_can_show_nothing_are_refused(changes, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        outpace.run({"kind": "rcnn", "benchmark": {"a": 1}} | changes)


def gain(low, high):
    worth = {"worth_bps": (low + high) / 2, "worth_bps_low": low, "worth_bps_high": high}
    return Gain(estimate=None, low=None, high=None, confidence=0.95, **worth)


def test_each_status_and_what_its_summary_says(history, quick_job):
    result = outpace.run(quick_job | {"training": {"steps": 20}}, history).result
    for benchmark, mix, later, status, words in [
        ((50, 150), (5, 25), (-90, 300), "clear_gain", "own wealth, not from market timing"),
        ((50, 150), (-5, 25), (0, 200), "no_gain_over_constant_mix", "72 bp over the benchmark"),
        ((50, 150), (-25, -5), (0, 200), "worse_than_constant_mix", "Clearly worse than the best"),
        ((-50, 150), (5, 25), (0, 200), "no_clear_gain", "In the worst 1%"),
        ((-150, -50), (5, 25), (-200, 0), "worse", "-100 bp a year (95% interval -150 to -50)"),
        ((50, 150), (5, 25), (-90, 60), "no_clear_gain", "The later years were worse than chance"),
    ]:
        expected = ExpectedGain(
            over_benchmark=gain(*benchmark), over_constant_mix=gain(*mix), refits=8
        )
        holdout = result.holdout.model_copy(update={"gain_over_benchmark": gain(*later)})
        verdict = judge(expected, holdout, result.resampled)
        assert verdict.status == status
        assert words in verdict.summary
    assert verdict.summary.startswith(words)


def test_a_policy_that_holds_its_own_benchmark_says_so_first(history, quick_job):
    quick_job |= {"benchmark": {"stocks": 1}, "objective": {"beta": 0}, "holdout_fraction": 0}
    assert "holds its own benchmark, stocks" in outpace.run(quick_job, history).result.warnings[0]
    marked = outpace.run(quick_job, history, benchmarks=["stocks"]).result
    assert "stocks" not in marked.opening_weights
    assert not any("own benchmark" in each for each in marked.warnings)
