"""Yearly figures follow the calendar that the dates show."""

import numpy as np
import pandas as pd
import pytest

import outpace
from tests.data.copies import stored_and_loaded
from tests.data.markets import FILES, backtest, growing, prices_on, read_prices, us_days

WEEKDAYS = pd.bdate_range("2015", "2019")
# Eighteen holidays a year, as in India or China.
ASIAN_DAYS = WEEKDAYS[np.arange(len(WEEKDAYS)) * 2 % 29 > 1]


def annual_return(outcome):
    return outcome.result.strategies["s"].metrics.annual_return


def test_a_six_day_market_earns_its_ten_percent():
    panel = read_prices(FILES / "six_day_week.csv")
    summary = panel.summary()
    assert (summary.periods_per_year, summary.frequency) == (313, "daily")
    assert summary.statistics["six_day_week"].annual_return == pytest.approx(0.1, abs=5e-4)
    assert annual_return(backtest(panel, panel.assets)) == pytest.approx(0.1, abs=5e-4)


@pytest.mark.parametrize(
    ("days", "rate", "word"),
    [
        (us_days("2005", "2012"), 252, "daily"),
        (ASIAN_DAYS, 243, "daily"),
        (WEEKDAYS, 261, "daily"),
        (pd.bdate_range("2015", "2017", freq="C", weekmask="Sun Mon Tue Wed Thu"), 261, "daily"),
        (pd.date_range("2015", "2017"), 365, "daily"),
        (us_days("2005", "2012")[::5], 50.4, "weekly"),
        (pd.date_range("2015", "2019", freq="W-FRI"), 52, "weekly"),
        (pd.date_range("2015", "2019", freq="SME"), 24, "other"),
        (pd.date_range("2015", "2019", freq="4W"), 13, "other"),
        (pd.date_range("2015", "2019", freq="BME"), 12, "monthly"),
    ],
)
def test_the_rate_is_what_the_dates_show(days, rate, word):
    summary = read_prices(growing(days)).summary()
    assert (summary.periods_per_year, summary.frequency) == (rate, word)
    assert summary.statistics["a"].annual_return == pytest.approx(0.1, abs=5e-4)


@pytest.mark.parametrize("rows", [3, 5, 12, 40])
def test_a_few_weeks_of_days_get_the_usual_rate(rows):
    days = us_days("2017-11", "2018-06")
    windows = (days[start : start + rows] for start in range(0, 100, 3))
    assert {read_prices(growing(each)).periods_per_year for each in windows} == {252}


def test_missing_months_do_not_lower_the_rate():
    days = us_days("2005", "2007")
    assert read_prices(growing(days.delete(slice(200, 330)))).periods_per_year == 252


def test_a_stated_rate_stands():
    panel = read_prices(growing(ASIAN_DAYS), periods_per_year=252)
    assert backtest(panel, ["a"], start="2017").result.periods_per_year == 252


def test_each_asset_and_job_takes_the_rate_of_its_own_dates():
    stock, coin = growing(us_days("2005", "2018")), growing(pd.date_range("2014", "2019"), "coin")
    joined = stored_and_loaded(outpace.derive([read_prices(stock), read_prices(coin)]))
    for figures in joined.summary().statistics.values():
        assert figures.annual_return == pytest.approx(0.1, abs=5e-4)
    for outcome, rate in (
        (backtest(joined, ["a", "coin"], gaps="trim_dates"), 365),
        (backtest(joined, ["a"], end="2013"), 252),
    ):
        assert outcome.result.periods_per_year == rate
        assert annual_return(outcome) == pytest.approx(0.1, abs=5e-4)
        assert outpace.run(outcome.request, joined).result == outcome.result


@pytest.mark.parametrize("days", [ASIAN_DAYS, WEEKDAYS])
def test_252_means_every_day_of_any_five_day_market(days):
    panel = read_prices(prices_on(days).join(prices_on(days, "b", 1)))
    daily = backtest(panel, ["a", "b"], {"rebalances_per_year": 252})
    assert daily.result.strategies == backtest(panel, ["a", "b"]).result.strategies
    assert outpace.derive(panel, periods_per_year=252).summary() == panel.summary()
    month = {"mode": {"type": "rolling", "horizon_years": 1 / 12}, "rebalances_per_year": 12}
    assert backtest(panel, ["a", "b"], month).result.strategies["s"].distribution


def test_a_policy_s_paths_grow_by_the_calendar(quick_job):
    panel = read_prices(growing(ASIAN_DAYS, "stocks").join(growing(ASIAN_DAYS, "bonds")))
    result = outpace.run(quick_job | {"holdout_fraction": 0}, panel).result
    assert result.resampled.median_annual_return == pytest.approx(0.1, abs=1e-3)


def test_a_policy_is_tested_on_later_days_of_another_rate(quick_job):
    earlier, later = (
        read_prices(prices_on(days, "stocks").join(prices_on(days, "bonds", 1)))
        for days in (us_days("2012", "2014"), ASIAN_DAYS)
    )
    policy = outpace.run(quick_job | {"holdout_fraction": 0}, earlier).policy
    job = {"kind": "backtest", "strategies": {"s": {"type": "policy", "policy": "p"}}}
    assert outpace.run(job, later, policies={"p": policy}).result.periods_per_year == 243
