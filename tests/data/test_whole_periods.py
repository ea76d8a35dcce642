"""Which first and last periods are whole, and what counts in them."""

import numpy as np
import pandas as pd
import pytest

import outpace
from tests import market_data
from tests.data.copies import stored_and_loaded
from tests.data.markets import prices_on, read_prices, total_return, us_days


def last_date(days, per_year):
    return outpace.derive(read_prices(prices_on(days)), periods_per_year=per_year).span.end


@pytest.mark.parametrize("per_year", [52, 12, 4])
def test_a_period_that_ends_on_good_friday_is_whole(per_year):
    assert last_date(pd.bdate_range("2023", "2024-03-28"), per_year) == "2024-03-28"
    assert last_date(pd.bdate_range("2023", "2024-03-27"), per_year) < "2024-03-25"


def test_a_real_download_to_the_eve_of_good_friday_keeps_its_quarter(market_files):
    text = (market_files / "exports" / "yfinance_multiindex_SPY.csv").read_text()
    panel = read_prices(text[: text.index("2024-04-01")].encode())
    assert outpace.derive(panel, periods_per_year=4).span.end == "2024-03-28"


def test_a_month_is_whole_just_when_the_market_s_last_open_day_is_there():
    days = us_days("2005", "2018")
    ends = days.to_series()["2010":"2018-11"].resample("ME").last()
    for end in ends[ends.index.month.isin([3, 5, 8, 11, 12])]:
        known = days[days <= end][-1300:]
        assert last_date(known, 12) == str(end.date())
        assert last_date(known[:-1], 12) < end.strftime("%Y-%m")


def test_a_market_s_own_holiday_is_learned():
    days = pd.bdate_range("2016", "2020-04-29")
    assert last_date(days, 12) == "2020-03-31"
    assert last_date(days[days.strftime("%m-%d") != "04-30"], 12) == "2020-04-29"


def test_a_six_day_market_s_month_needs_its_saturday():
    days = pd.bdate_range("2023", "2023-09-30", freq="C", weekmask="1111110")
    assert (last_date(days, 12), last_date(days[:-1], 12)) == ("2023-09-30", "2023-08-31")


def test_each_joined_market_ends_the_year_on_its_own_last_day(market_files):
    paths = [
        market_files / "exports" / name for name in ("yahoo_IBB.csv", "ariva_DAX_semicolon.csv")
    ]
    dax = market_data.EXPORTS[paths[1].name](paths[1].name)
    years = outpace.derive(read_prices(paths), periods_per_year=1).to_frame()
    expected = dax["2020-12-30"] / dax["2019-12-30"] - 1
    assert years.loc["2020-12-31", paths[1].stem] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("calendar", "rows", "days_on"), [("MS", 5, 17), ("MS", 40, 29), ("W-MON", 30, 3)]
)
def test_a_live_last_row_does_not_count_its_period_twice(calendar, rows, days_on):
    days = pd.date_range("2020", periods=rows, freq=calendar)
    prices = prices_on(days.append(days[-1:] + pd.Timedelta(days=days_on)))
    returns = outpace.read(prices.pct_change()[1:], values="returns")
    for panel in read_prices(prices), returns:
        assert list(panel.to_frame().index) == list(days[1:])
        assert total_return(panel, "a") == pytest.approx(prices.iloc[-1, 0] / prices.iloc[0, 0] - 1)
        assert "covers only part of its period" in "".join(panel.notes)


def test_deflating_by_years_keeps_the_first_whole_year(market_files):
    nominal = outpace.read(
        market_files / "us_monthly_nominal.csv", values="returns", signals=["cpi"]
    )
    real = market_data.read(market_data.US_MONTHLY).loc["1927":]
    expected = (1 + real).groupby(real.index.str[:4]).prod() - 1
    at_once = outpace.derive(nominal, periods_per_year=1, deflate_by="cpi")
    yearly = stored_and_loaded(outpace.derive(nominal, periods_per_year=1))
    for found in at_once, outpace.derive(yearly, deflate_by="cpi"):
        np.testing.assert_allclose(found.returns, expected, atol=1e-6)


@pytest.mark.parametrize("per_year", [12, 1])
def test_an_index_beside_the_first_price_opens_the_first_period(per_year):
    months = pd.date_range("2009-12-31", "2012-12-31", freq="ME")
    levels = prices_on(months).assign(cpi=100 * 1.002 ** np.arange(len(months)))
    real = (levels["a"] / levels["cpi"])[:: 12 // per_year].pct_change()[1:]
    longer = pd.concat([prices_on(pd.date_range("2008", "2009-12", freq="ME")), levels[["a"]]])
    index = read_prices(levels[["cpi"]], signals=["cpi"])
    for panels in [read_prices(levels, signals=["cpi"])], [read_prices(longer), index]:
        found = outpace.derive(panels, periods_per_year=per_year, deflate_by="cpi")
        np.testing.assert_allclose(found.returns[:, 0], real, atol=1e-12)


@pytest.mark.parametrize("options", [{}, {"signals": ["cpi"]}])
def test_an_index_with_a_row_a_year_deflates(history, options):
    levels = 100 * 1.002 ** np.arange(252).reshape(21, 12)
    months = pd.date_range("2000", periods=12, freq="MS").strftime("%b")
    table = pd.DataFrame(levels, pd.Index(range(1999, 2020), name="Year"), months).to_csv()
    index = read_prices(table.encode(), asset="cpi", **options)
    real = outpace.derive([outpace.read(history, values="returns"), index], deflate_by="cpi")
    np.testing.assert_allclose(real.returns, (1 + history) / 1.002 - 1, atol=1e-12)
