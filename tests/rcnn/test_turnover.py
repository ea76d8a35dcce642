"""Current holdings, the turnover budget and the region with no trade, through whole jobs."""

import pandas as pd
import pytest

import outpace
from outpace.errors import InvalidRequestError

HELD = {"stocks": 0.2, "bonds": 0.8}
BUDGETS = 0.05, 0.15, 0.3


@pytest.fixture
def job(quick_job):
    scenarios = {"train_paths": 10_000, "test_paths": 8000, "block_size": 1}
    return quick_job | {"holdout_fraction": 0, "scenarios": scenarios, "training": {"steps": 200}}


def limited(job, budget, **limits):
    return job | {"constraints": job["constraints"] | {"max_turnover": budget, **limits}}


def test_a_budget_that_binds_is_used_up_and_more_of_it_scores_better(history, job):
    job |= {"regularisation": "none"}
    found = [outpace.run(limited(job, each), history).result.resampled for each in (*BUDGETS, 50)]
    for budget, each in zip(BUDGETS, found, strict=False):
        assert 0.95 * budget <= each.turnover <= 1.01 * budget
        assert each.constant_mix_turnover <= 1.01 * budget
        assert each.objective < each.constant_mix_objective
    objectives, free = (
        [each.objective for each in found],
        outpace.run(job, history).result.resampled,
    )
    assert objectives == sorted(objectives, reverse=True)
    assert objectives[-1] == pytest.approx(free.objective, rel=0.02)
    assert set(found[0].constant_mix_bands) == set(history)
    assert found[-1].constant_mix_bands is None
    assert found[-1].constant_mix_objective == pytest.approx(free.constant_mix_objective)


def test_the_budget_holds_beside_costs_flows_limits_holdings_and_refits(history, job):
    job |= {"costs": {"trading_bps": 10}, "cash_flows": {"per_year": -4}, "initial_weights": HELD}
    job |= {"holdout_fraction": 0.3, "refits": 8, "training": {"steps": 100}}
    result = outpace.run(limited(job, 0.25, max_weight=0.9), history).result
    assert result.resampled.turnover == pytest.approx(0.25, rel=0.05)
    assert result.resampled.constant_mix_turnover == pytest.approx(0.25, rel=0.05)
    assert result.expected_gain.over_constant_mix.worth_bps is not None
    # Two years' budget pays for moving a quarter of the fund, so the first trade is no free jump.
    assert result.opening_weights["stocks"] < HELD["stocks"] + 0.26


def test_a_budget_that_cash_flows_break_is_warned_of(history, quick_job):
    quick_job |= {"cash_flows": {"per_year": 50}, "holdout_fraction": 0}
    result = outpace.run(limited(quick_job, 0.1), history).result
    assert any("over the limit of 10.0%" in each for each in result.warnings)


def test_the_first_trade_is_paid_for_and_counted_from_the_initial_weights(history, quick_job):
    fixed = {"stocks": 0.5, "bonds": 0.5, "bills": 0}
    quick_job |= {"constraints": {"min_weight": fixed, "max_weight": fixed}, "holdout_fraction": 0}
    quick_job |= {"costs": {"trading_bps": 100}, "initial_weights": HELD}
    found = outpace.run(quick_job, history * 0).result.resampled
    assert found.mean_terminal_wealth == pytest.approx(100 - 0.01 * 60, rel=1e-5)
    assert found.turnover == pytest.approx(0.6 / 2, rel=0.01)
    assert found.constant_mix_objective == pytest.approx(found.objective, rel=1e-4)


@pytest.fixture
def outcome(history, job):
    job |= {"costs": {"trading_bps": 30}, "initial_weights": HELD}
    return outpace.run(job | {"constraints": {"max_long": 1.3, "max_weight": 0.9}}, history)


def test_asking_again_after_the_fills_trades_under_a_tenth_as_much(outcome):
    def trade(time, held):
        """Returns the money held after the trade and its costs, and the share traded."""
        state = {"time": time, "wealth": held.sum(), "benchmark_wealth": 100}
        (answer,) = outcome.policy.allocate(
            {"states": [state | {"holdings": held.to_dict()}]}
        ).allocations
        assert not answer.outside_training or not time
        weights = pd.Series(answer.weights)
        traded = (weights - held / held.sum()).abs().sum()
        return weights * held.sum() * (1 - 0.003 * traded), traded

    start = pd.Series({"bills": 0} | HELD) * 100
    assert (trade(0, start)[0] / trade(0, start)[0].sum()).to_dict() == pytest.approx(
        outcome.result.opening_weights
    )
    for time in 0, 1 / 12, 1:
        filled, first = trade(time, start)
        assert first > 0.1
        assert trade(time, filled)[1] < 0.02 * first


def test_orders_are_not_placed_twice(outcome):
    prices, shares = pd.Series({"stocks": 37.0, "bonds": 91.0, "bills": 50.0}), {"bonds": 10_000}
    cash, sizes = 90_000, []
    for _ in range(3):
        state = {"time": 1, "benchmark_wealth": 1e6, "prices": prices.to_dict()}
        request = {"states": [state | {"holdings": shares, "cash": cash}], "initial_wealth": 1e6}
        (answer,) = outcome.policy.allocate(request).allocations
        shares = {name: shares.get(name, 0) + answer.orders.get(name, 0) for name in prices.index}
        cash = answer.cash_left
        sizes.append(sum(abs(count) * prices[name] for name, count in answer.orders.items()))
    assert max(sizes[1:]) < 0.02 * sizes[0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"initial_weights": {"gold": 1}}, "gold"),
        ({"initial_weights": {"stocks": 60, "bonds": 40}}, "sum to 1"),
        ({"initial_wealth": 0, "cash_flows": {"per_year": 1}}, "holds nothing"),
        ({"initial_weights": {"stocks": 1.1, "bills": -0.1}, "constraints": {}}, "long-only"),
    ],
)
def test_impossible_holdings_are_refused(history, job, changes, cause):
    with pytest.raises(InvalidRequestError, match=cause) as refusal:
        outpace.run(job | {"initial_weights": HELD} | changes, history)
    assert [error.pointer for error in refusal.value.errors] == ["/initial_weights"]
