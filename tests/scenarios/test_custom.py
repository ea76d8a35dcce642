"""A regime-switching market, written as a library user would."""

import numpy as np
import pytest

import outpace
from outpace.errors import InvalidRequestError

MEANS, VOLATILITIES, STAYS, RATE = np.array([0.008, 0.005]), np.array([0.04, 0.07]), 0.95, 0.002


def regimes(random, paths, periods):
    """Stocks, bills, and the regime of the coming month."""
    switches = random.random((paths, periods + 1)) > STAYS
    regime = (random.integers(2, size=(paths, 1)) + switches.cumsum(axis=1)) % 2
    now = regime[:, :-1]
    stocks = MEANS[now] + VOLATILITIES[now] * random.standard_normal(now.shape)
    return np.dstack([stocks, np.full(now.shape, RATE), regime[:, 1:]])


def job(simulate=regimes, **changes):
    columns = ["stocks", "bills", "regime"]
    return {
        "kind": "rcnn",
        "scenarios": {
            "type": "custom",
            "simulate": simulate,
            "columns": columns,
            "test_paths": 9000,
        },
        "signals": ["regime"],
        "objective": {"type": "power_utility", "gamma": 5},
        "horizon_years": 2,
        "training": {"steps": 250},
        "seed": 1,
    } | changes


def test_the_policy_holds_mertons_fraction_in_each_regime():
    outcome = outpace.run(job())
    policy = outpace.load_policy(outcome.policy.to_bytes())
    states = [{"time": 1, "wealth": 104, "signals": {"regime": each}} for each in (0, 1)]
    held = [each.weights["stocks"] for each in policy.allocate({"states": states}).allocations]
    assert held == pytest.approx((MEANS - RATE) / (5 * VOLATILITIES**2), abs=0.06)
    assert outcome.result.verdict.status == "not_tested"


def test_periods_compound_to_the_rebalancing_dates():
    request = job(rebalances_per_year=4, data={"assets": ["bills"]}, training={"steps": 20})
    found = outpace.run(request).result.resampled
    assert found.mean_terminal_wealth == pytest.approx(100 * (1 + RATE) ** 24, rel=1e-5)


@pytest.mark.parametrize(
    ("simulate", "cause"),
    [
        ("regimes", "only through outpace.run"),
        (lambda *given: regimes(*given)[..., :2], "columns"),
        (lambda *given: 100 * regimes(*given), "returns of -1 or more"),
    ],
)
def test_a_bad_simulator_is_refused_with_its_cause(simulate, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        outpace.run(job(simulate))
