import numpy as np
import pandas as pd
import pytest

import outpace

CUT = 168  # The first 70% of `history`.


def test_nothing_fitted_for_the_holdout_sees_its_years(history, quick_job):
    changed = history.copy()
    changed.iloc[CUT:] = 3 * history.iloc[CUT:, ::-1].rolling(6, min_periods=1).mean().to_numpy()
    one, other = (outpace.run(quick_job, each) for each in (history, changed))
    assert one.request.scenarios.block_size != other.request.scenarios.block_size
    assert one.result.holdout.objective != other.result.holdout.objective
    for name in "block_size", "training_curve", "constant_mix_weights":
        assert getattr(one.result.holdout, name) == getattr(other.result.holdout, name)
    earlier = outpace.run(quick_job | {"holdout_fraction": 0}, history.iloc[:CUT]).result
    assert earlier.resampled.training_curve == one.result.holdout.training_curve


def test_the_holdout_is_tested_on_its_own_years_alone(history, quick_job):
    history.iloc[CUT:] = 0.01
    holdout = outpace.run(quick_job, history).result.holdout
    assert (holdout.trained_on.end, holdout.tested_on.start) == ("2013-12-31", "2014-01-31")
    assert holdout.terminal_wealth_cvar_1pct == pytest.approx(100 * 1.01**24, rel=1e-5)


def test_the_holdout_does_not_change_the_stored_policy(history, quick_job):
    runs = (outpace.run(quick_job | {"holdout_fraction": each}, history) for each in (0, 0.3))
    assert len({outcome.policy.to_bytes() for outcome in runs}) == 1


@pytest.mark.parametrize(
    ("later_edge", "status"),
    [(0.004, "no_gain_over_constant_mix"), (0, "no_clear_gain"), (-0.004, "no_clear_gain")],
)
def test_the_verdict_follows_what_became_of_an_edge(history, quick_job, later_edge, status):
    noise = np.random.default_rng(1).normal(0, 0.004, 240)
    noise[CUT:] -= noise[CUT:].mean()
    history["fund"] = history["stocks"] + noise + np.where(np.arange(240) < CUT, 0.004, later_edge)
    quick_job |= {"data": {"assets": ["stocks", "fund"]}, "benchmark": {"stocks": 1}}
    quick_job |= {"constraints": {"max_long": 1}, "objective": {"beta": 0.08}}
    result = outpace.run(quick_job, history).result
    gain = result.holdout.gain_over_benchmark
    assert gain.estimate == pytest.approx(
        1 - result.holdout.objective / result.holdout.benchmark_objective
    )
    assert gain.low < gain.estimate < gain.high
    assert result.verdict.status == status
    assert result.verdict.summary.startswith("The later years were worse") == (later_edge <= 0)
    assert (gain.high < 0) == (later_edge < 0)
    assert result.verdict.summary in result.warnings
    assert list(result.model_dump())[:2] == ["kind", "verdict"]


def test_a_lasting_premium_gives_a_clear_gain(quick_job):
    returns = np.random.default_rng(2).normal([0.012, 0.002], [0.03, 0.001], (3000, 2))
    quick_job |= {"benchmark": {"bills": 1}, "horizon_years": 5, "scenarios": {}, "training": {}}
    history = pd.DataFrame(returns, columns=["stocks", "bills"])
    result = outpace.run(quick_job, history, periods_per_year=12).result
    assert result.verdict.status == "clear_gain"
    assert result.verdict.summary not in result.warnings


def test_more_test_paths_do_not_narrow_the_interval(history, quick_job):
    few = outpace.run(quick_job, history).result.holdout
    quick_job["scenarios"]["test_paths"] = 100_000
    many = outpace.run(quick_job, history).result.holdout
    assert many.objective_stderr < few.objective_stderr / 5
    narrow, wide = (each.gain_over_benchmark for each in (many, few))
    assert narrow.high - narrow.low == pytest.approx(wide.high - wide.low, rel=0.1)


def test_the_interval_covers_the_true_gain(quick_job):
    """With one asset the policy is known, and so is its gain in the population."""
    mean, volatility, beta, k = 0.004, 0.02, 0.05, np.arange(1, 13)
    target = np.exp(beta * k / 12)
    own = ((1 + mean) ** 2 + volatility**2) ** k - 2 * (1 + mean) ** k * target + target**2
    truth = 1 - own.sum() / ((1 - target) ** 2).sum()
    quick_job |= {
        "data": {"assets": ["stocks"]},
        "benchmark": {"cash": 1},
        "objective": {"type": "cumulative_deviation", "beta": beta},
        "horizon_years": 1,
        "training": {"steps": 20},
        "refits": 16,
    }
    covered = []
    for seed in range(60):
        stocks = np.random.default_rng(seed).normal(mean, volatility, 800)
        history = pd.DataFrame({"stocks": stocks, "cash": 0.0})
        result = outpace.run(quick_job, history, periods_per_year=12).result
        gains = result.holdout.gain_over_benchmark, result.expected_gain.over_benchmark
        covered.append([each.low < truth < each.high for each in gains])
    assert np.mean(covered, axis=0).min() >= 0.88


@pytest.mark.parametrize(
    ("rows", "changes", "reason"),
    [
        (60, {}, "too short"),
        (240, {"scenarios": {"block_size": 24, "test_paths": 100}}, "too short"),
        (240, {"holdout_fraction": 0}, "turned off"),
    ],
)
def test_having_no_holdout_is_said_first(history, quick_job, rows, changes, reason):
    result = outpace.run(quick_job | changes, history.iloc[:rows]).result
    assert result.holdout is None
    assert result.verdict.status == "not_tested"
    assert reason in result.warnings[0]
