"""Sums that can be done by hand, through the job."""

import numpy as np
import pandas as pd
import pytest

import outpace


@pytest.fixture
def by_hand(backtest):
    def run(returns, weights=(1,), frequency=1, kind="constant", **request):
        data = pd.DataFrame(returns).add_prefix("a")
        strategy = {"type": kind, "weights": dict(zip(data, weights, strict=True))}
        return backtest(strategy, data, periods_per_year=frequency, **request)

    return run


def test_drawdown_counts_from_the_start(by_hand):
    metrics = by_hand([-0.1, 0.75 / 0.9 - 1]).metrics
    assert metrics.max_drawdown == pytest.approx(0.25)
    assert [(each.peak, each.trough, each.recovery) for each in metrics.drawdowns] == [
        (None, 2, None)
    ]


def test_drawdowns_have_their_dates(by_hand):
    drawdowns = by_hand([0.1, -0.05, 0.2, -0.1, -0.1, 0.1, 0.3]).metrics.drawdowns
    assert [(each.peak, each.trough, each.recovery) for each in drawdowns] == [(3, 5, 7), (1, 2, 3)]


def test_returns_are_never_guessed(by_hand):
    assert by_hand([1.5, 0.1], initial_wealth=1).wealth == pytest.approx([1, 2.5, 2.75])


def test_annualising(by_hand):
    assert by_hand([0.006] * 26, frequency=52).metrics.annual_return == pytest.approx(
        0.3649, abs=1e-4
    )


@pytest.mark.parametrize(("confidence", "cvar"), [(0.9, 0.08), (0.925, 0.08667)])
def test_cvar_between_order_statistics(by_hand, confidence, cvar):
    assert by_hand(
        [0.01] * 18 + [-0.1, -0.06], confidence=confidence
    ).metrics.cvar == pytest.approx(cvar, abs=1e-5)


def test_sortino_divides_by_all_periods(by_hand):
    assert by_hand(
        np.array([17, 15, 23, -5, 12, 9, 13, -4]) / 100
    ).metrics.sortino == pytest.approx(4.417, abs=1e-3)


def test_the_risk_free_rate_moves_sharpe_and_not_wealth(by_hand):
    plain, rated = (by_hand([0.1, -0.02, 0.05], risk_free=each) for each in (0, 0.03))
    assert rated.wealth == plain.wealth
    assert rated.metrics.sharpe == pytest.approx(plain.metrics.sharpe * (1 - 0.03 / (0.13 / 3)))


def test_one_observation_leaves_ratios_null(by_hand):
    metrics = by_hand([0.1], benchmark={"a0": 1}).metrics
    assert [metrics.sharpe, metrics.sortino, metrics.calmar, metrics.volatility, metrics.beta] == [
        None
    ] * 5


def test_exposure(by_hand):
    exposure = by_hand([[0.1, 0]], [1.3, -0.3]).metrics.exposure
    assert exposure.model_dump() == pytest.approx({"net": 1, "long": 1.3, "gross": 1.6})


@pytest.mark.parametrize("rebalances", [None, 0.25])
def test_ruin_is_final(by_hand, rebalances):
    run = by_hand([[-0.5, 1.5], [5, -0.9], [1, 0]], [1.3, -0.3], rebalances_per_year=rebalances)
    assert (run.wealth, run.ruined) == ([100, 0, 0, 0], True)
    assert (run.metrics.max_drawdown, run.metrics.annual_return, run.metrics.span.periods) == (
        1,
        -1,
        1,
    )


def test_costs_fall_on_drifted_weights(by_hand):
    assert by_hand([[0.1, -0.1], [0, 0]], [0.5, 0.5]).metrics.turnover == pytest.approx(0.1 / 2)


def test_fees_come_out_of_the_money_invested(by_hand):
    run = by_hand([[0, 0]], [0.6, 0.4], initial_wealth=100_000, costs={"trading_bps": 10})
    assert (run.wealth[1], run.metrics.costs_paid) == pytest.approx((99_900.10, 99.90), abs=0.005)


@pytest.mark.parametrize("frequency", [1, 12])
def test_the_borrow_fee(by_hand, frequency):
    run = by_hand(
        [[0, 0]] * frequency,
        [1.3, -0.3],
        frequency,
        costs={"borrow_bps": 30},
        rebalances_per_year=1,
    )
    assert (100 - run.wealth[-1], run.metrics.costs_paid) == pytest.approx((0.09, 0.09))


@pytest.mark.parametrize("kind", ["constant", "buy_and_hold"])
def test_cash_flows_are_not_returns(by_hand, kind):
    run = by_hand([0.0] * 12, frequency=12, kind=kind, cash_flows={"per_year": 120})
    assert (run.wealth[-1], run.metrics.annual_return) == pytest.approx((220, 0))


def test_a_fund_that_starts_empty_is_measured_from_its_first_money(by_hand):
    flows = {"schedule": [{"time": 2, "amount": 50}]}
    run = by_hand([0.5, 0.5, 0.1, 0.1], kind="buy_and_hold", initial_wealth=0, cash_flows=flows)
    assert run.wealth == pytest.approx([0, 0, 0, 55, 60.5])
    assert run.metrics.annual_return == pytest.approx(0.1)


def test_units_and_order_change_nothing(backtest, history):
    weights = {"stocks": 0.7, "bonds": 0.6, "bills": -0.3}
    one = backtest({"type": "constant", "weights": weights}, rebalances_per_year=1)
    strategy = {"type": "constant", "weights": dict(reversed(weights.items()))}
    other = backtest(strategy, history.iloc[:, ::-1], rebalances_per_year=1, initial_wealth=2.3e9)
    assert list(other.weights) == list(one.weights)
    np.testing.assert_allclose(list(other.weights.values()), list(one.weights.values()), rtol=1e-12)
    np.testing.assert_allclose(other.wealth, 2.3e7 * np.array(one.wealth), rtol=1e-12)


def test_a_backtest_gives_the_wealth_that_training_simulates(backtest, history, quick_job):
    """On a history of one repeated row, every training path is the historical one."""
    steady, weights = (
        history[:24] * 0 + [0.02, -0.01, 0.004],
        {"stocks": 0.8, "bonds": 0.4, "bills": -0.2},
    )
    terms = {
        "costs": {"trading_bps": 50, "borrow_bps": 200, "management_bps": 100},
        "cash_flows": {"per_year": -20},
        "rebalances_per_year": 4,
    }
    limits = {"max_long": 1.3, "min_weight": weights, "max_weight": weights}
    trained = outpace.run(quick_job | terms | {"constraints": limits}, steady).result.resampled
    tested = backtest({"type": "constant", "weights": weights}, steady, **terms)
    assert tested.wealth[::3] == pytest.approx(trained.quantiles.wealth.p50, rel=1e-5)
    assert tested.metrics.turnover == pytest.approx(trained.turnover, rel=1e-4)
