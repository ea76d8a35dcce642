"""Objectives written as a library user would."""

import pytest
import torch

import outpace
from outpace.errors import InvalidRequestError
from outpace.report import compose

MARKET = {"stocks": {"mu": 0.07, "sigma": 0.2}, "bills": {"mu": 0.01}}


def job(function):
    return {
        "kind": "rcnn",
        "scenarios": {"type": "gbm", "assets": MARKET, "test_paths": 5000},
        "benchmark": {"stocks": 0.5, "bills": 0.5},
        "objective": {"type": "custom", "function": function},
        "initial_wealth": 1e6,
        "horizon_years": 2,
        "training": {"steps": 200},
        "seed": 1,
    }


def exponential_utility(fund):
    return torch.exp(-fund.final / 250_000)


def test_exponential_utility_holds_a_fixed_sum_in_stocks():
    outcome = outpace.run(job(exponential_utility))
    policy = outpace.load_policy(outcome.policy.to_bytes())
    for wealth in 0.96e6, 1.1e6:
        state = {"time": 1, "wealth": wealth, "benchmark_wealth": 1.3 * wealth - 3e5}
        (answer,) = policy.allocate({"states": [state]}).allocations
        assert wealth * answer.weights["stocks"] == pytest.approx(250_000 * 0.06 / 0.04, rel=0.07)
    assert "exponential_utility" in compose(outcome.request, outcome.result, {}).subtitle


def test_a_built_in_objective_written_by_hand_scores_the_same():
    own = job(lambda fund: (fund.final - fund.benchmark[-1] - 1e4).clamp(max=0).square())
    built_in = own | {"objective": {"type": "terminal_shortfall", "margin": 1e4}}
    found, expected = (outpace.run(each).result.resampled for each in (own, built_in))
    assert found.benchmark_objective == pytest.approx(expected.benchmark_objective, rel=1e-3)
    assert found.objective == pytest.approx(expected.objective, rel=0.02)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        ("exponential_utility", "only through outpace.run"),
        (lambda fund: fund.final.mean(), "one loss for each path"),
        (lambda fund: (fund.final < 1e6).double(), "have a gradient"),
    ],
)
def test_a_bad_objective_is_refused_with_its_cause(function, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        outpace.run(job(function))
