"""The built-in signals, in training, in backtests and in allocation calls."""

import numpy as np
import pytest

import outpace
from outpace.data.samples import EXAMPLE_JOB, SAMPLES
from outpace.errors import InvalidRequestError
from outpace.rcnn.plan import make_plan
from outpace.rcnn.problem import ControlProblem
from outpace.scenarios.signals import Signals
from outpace.specs.rcnn import RcnnRequest

BOTH = {"built_in_signals": ["volatility", "trend"], "holdout_fraction": 0}


def test_they_are_those_of_pandas_and_know_only_the_past(history):
    panel = outpace.read(history, values="returns")
    found = Signals(["bills"], 2, ["trend", "volatility"], ["bonds", "stocks"]).before(
        panel, 12, 240
    )
    mix = history[["bonds", "stocks"]].mean(axis=1).rolling(12)
    trend = mix.apply(lambda year: (1 + year).prod() - 1)
    volatility = mix.apply(lambda year: np.sqrt(12 * (year**2).ewm(halflife=3).mean().iloc[-1]))
    expected = np.column_stack([history["bills"].shift(2), trend.shift(), volatility.shift()])
    np.testing.assert_allclose(found, expected[12:])


def test_allocations_from_past_returns_are_the_backtests(history, quick_job):
    outcome = outpace.run(quick_job | BOTH | {"regularisation": "none"}, history)
    policy = outpace.load_policy(outcome.policy.to_bytes())
    assert policy.terms.trained_on.start == "2001-01-31"
    request = {"kind": "backtest", "strategies": {"it": {"type": "policy", "policy": "p"}}}
    tested = outpace.run(
        request | {"benchmark": quick_job["benchmark"]}, history, policies={"p": policy}
    )
    own, held = tested.result.strategies["it"], tested.result.benchmark
    assert tested.result.dates[0] == "2001-01-31"
    for step in 0, 5, 17:
        state = {
            "time": step / 12,
            "wealth": own.wealth[step],
            "benchmark_wealth": held.wealth[step],
        }
        past = history.iloc[: 12 + step].to_dict("list")
        (answer,) = policy.allocate({"states": [state], "past_returns": past}).allocations
        assert answer.weights == pytest.approx({name: own.weights[name][step] for name in history})
    start = {"time": 0, "wealth": 100, "benchmark_wealth": 100}
    (first,) = policy.allocate(
        {"states": [start], "past_returns": history.to_dict("list")}
    ).allocations
    assert first.weights == pytest.approx(outcome.result.opening_weights)
    for more, cause in ({}, "past_returns"), ({"past_returns": {"stocks": [0]}}, "last 12 returns"):
        with pytest.raises(InvalidRequestError, match=cause):
            policy.allocate({"states": [start]} | more)


def test_a_walk_forward_makes_them_too(history, quick_job):
    job = quick_job | BOTH | {"training": {"steps": 20}}
    strategy = {"type": "walk_forward", "job": job, "window_years": 8, "refits_per_year": 0.5}
    request = {"kind": "backtest", "strategies": {"it": strategy}, "data": {"start": "2014"}}
    changed = history.copy()
    changed.iloc[200:] *= -1
    one, other = (outpace.run(request, each).result.strategies["it"] for each in (history, changed))
    assert one.weights["stocks"][:33] == other.weights["stocks"][:33]
    assert one.weights["stocks"][33] != other.weights["stocks"][33]


def test_a_crash_in_calm_times_is_not_scaled_up_to_a_total_loss():
    request = RcnnRequest(**EXAMPLE_JOB | BOTH)
    plan = make_plan(request, SAMPLES[request.data.dataset].panel())
    sampler = ControlProblem.of(plan, plan.source, "cpu").training.sampler
    worst = plan.source.sample.panel.returns.min()
    assert (1 + worst) ** 2 - 1.02 < sampler.draw(1, 20_000).returns[:, :, :4].min() < worst
