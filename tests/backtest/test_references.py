"""Wealth against bt and metrics against empyrical, on real data."""

import bt
import empyrical
import numpy as np
import pandas as pd
import pytest
from skfolio.datasets import load_sp500_dataset

from outpace.data.samples import us_factors

WEIGHTS = {"AAPL": 0.5, "XOM": 0.4, "KO": 0.4, "GE": -0.3}


@pytest.fixture(scope="module")
def prices():
    return load_sp500_dataset().loc["2015-03-10":"2018", list(WEIGHTS)]


@pytest.mark.parametrize(
    ("kind", "per_year", "when"),
    [
        ("constant", None, bt.algos.RunDaily()),
        ("constant", 52, bt.algos.RunWeekly(run_on_end_of_period=True)),
        ("constant", 12, bt.algos.RunMonthly(run_on_end_of_period=True)),
        ("constant", 4, bt.algos.RunQuarterly(run_on_end_of_period=True)),
        ("constant", 1, bt.algos.RunYearly(run_on_end_of_period=True)),
        ("buy_and_hold", None, bt.algos.RunOnce()),
    ],
)
def test_wealth_agrees_with_bt(backtest, prices, kind, per_year, when):
    strategy = bt.Strategy("it", [when, bt.algos.WeighSpecified(**WEIGHTS), bt.algos.Rebalance()])
    theirs = bt.Backtest(strategy, prices, integer_positions=False, progress_bar=False)
    theirs.run()
    ours = backtest(
        {"type": kind, "weights": WEIGHTS}, prices.pct_change()[1:], rebalances_per_year=per_year
    )
    np.testing.assert_allclose(ours.wealth, theirs.strategy.prices[1:], rtol=1e-8)


def test_metrics_agree_with_empyrical(backtest):
    data = us_factors()[-400:]
    returns, market, bills = (
        data["value"] * 0.7 + data["small"] * 0.3,
        data["market"],
        data["bills"],
    )
    strategy = {"type": "constant", "weights": {"value": 0.7, "small": 0.3}}
    ours = backtest(strategy, data, benchmark={"market": 1}, risk_free="bills").metrics
    monthly = {"period": "monthly"}
    alpha, beta = empyrical.alpha_beta(returns - bills, market - bills, **monthly)
    theirs = {
        "total_return": empyrical.cum_returns_final(returns),
        "annual_return": empyrical.annual_return(returns, **monthly),
        "volatility": empyrical.annual_volatility(returns, **monthly),
        "sharpe": empyrical.sharpe_ratio(returns - bills, **monthly),
        "sortino": empyrical.sortino_ratio(returns - bills, **monthly),
        "max_drawdown": -empyrical.max_drawdown(returns),
        "calmar": empyrical.calmar_ratio(returns, **monthly),
        "value_at_risk": -empyrical.value_at_risk(returns),
        "cvar": -empyrical.conditional_value_at_risk(returns),  # 5% of 400 is a whole number.
        "tracking_error": empyrical.annual_volatility(returns - market, **monthly),
        "information_ratio": empyrical.excess_sharpe(returns, market) * 12**0.5,
        "alpha": alpha,
        "beta": beta,
    }
    assert ours.model_dump(include=set(theirs)) == pytest.approx(theirs, rel=1e-8)
    yearly = pd.Series(empyrical.aggregate_returns(returns, "yearly")).rename(str)
    assert ours.calendar_year_returns == pytest.approx(yearly.to_dict(), rel=1e-8)
