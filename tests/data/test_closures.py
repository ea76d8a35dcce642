"""A day on which a market was closed loses no move."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from arch.data import wti
from hypothesis import given
from hypothesis import strategies as st

import outpace
from outpace.errors import InvalidRequestError
from outpace.specs.backtest import BacktestRequest
from tests.data.copies import stored_and_loaded
from tests.data.markets import FILES, backtest, prices_on, read_prices, total_return, us_days

HOLIDAY_FILES = [FILES / "holiday_home.csv", FILES / "holiday_abroad.csv"]


def final_wealth(outcome):
    return outcome.result.strategies["s"].wealth[-1]


def annual_return(panel, name):
    return panel.summary().statistics[name].annual_return


def test_a_rise_across_a_holiday_is_kept():
    panel = read_prices(HOLIDAY_FILES)
    assert total_return(panel, "holiday_home") == pytest.approx(0.1)
    assert annual_return(panel, "holiday_home") == pytest.approx(1.1 ** (252 / 11) - 1)
    for data in {}, {"carry_prices": True}:
        outcome = backtest(panel, ["holiday_home"], **data)
        assert final_wealth(outcome) == pytest.approx(110)
        assert outcome.result.warnings[-1].endswith("market was closed: holiday_home.")


def test_a_closed_day_is_no_gap_to_trim_at():
    outcome = backtest(read_prices(FILES / "late_and_holiday.csv"), ["A", "B"], gaps="trim_dates")
    assert "2023-01-17 to 2023-03-17, 44 of 59 periods" in outcome.result.warnings[-1]


def test_a_real_fund_returns_the_same_alone_joined_and_with_a_null_row(market_files):
    path = market_files / "exports" / "yahoo_IBB.csv"
    alone = read_prices(path)
    joined = read_prices([path, path.with_name("ariva_DAX_semicolon.csv")])
    lines = path.read_text().splitlines()
    lines[480] = lines[480][:10] + ",null" * 6
    nulled = read_prices("\n".join(lines).encode(), asset="yahoo_IBB")
    for panel in alone, joined, nulled:
        assert total_return(panel, "yahoo_IBB") == pytest.approx(132.660004 / 104.635498 - 1)
        assert annual_return(panel, "yahoo_IBB") == pytest.approx(0.0486, abs=4e-4)
    assert any(lines[480][:10] in note for note in nulled.notes)


def test_a_central_bank_s_holidays_are_not_periods():
    prices = wti.load()
    panel = read_prices(prices.to_csv(na_rep=".").encode())
    open_days = prices.dropna()["DCOILWTICO"]
    assert (len(panel), panel.periods_per_year) == (len(open_days) - 1, 252)
    outcome = backtest(panel, panel.assets, gaps="trim_dates")
    assert final_wealth(outcome) == pytest.approx(100 * open_days.iloc[-1] / open_days.iloc[0])


def test_a_stated_rate_that_counts_the_holidays_keeps_their_rows():
    prices = prices_on(us_days("2016", "2017")).asfreq("B")
    assert len(read_prices(prices, periods_per_year=261)) == len(prices) - 1
    assert len(read_prices(prices, periods_per_year=252)) == len(prices.dropna()) - 1


def test_empty_rows_of_returns_are_closed_days_unless_a_move_was_lost_in_them():
    prices = prices_on(us_days("2016", "2017"))
    whole = outpace.read(prices.pct_change()[1:].asfreq("B"), values="returns")
    assert whole.summary().statistics == read_prices(prices).summary().statistics
    padded = prices.asfreq("B")
    lossy = outpace.read((padded / padded.shift() - 1)[1:], values="returns")
    with pytest.raises(InvalidRequestError, match="Returns are missing"):
        backtest(lossy, ["a"])


def test_a_stock_and_a_seven_day_ticker_join_daily():
    stock = prices_on(us_days("2016-01-04", "2017-06-30"), "stock")
    coin = prices_on(pd.date_range("2016-01-04", "2017-07-02"), "coin", 1)
    sources = [read_prices(stock), read_prices(coin)]
    wide = coin.join(stock)[["stock", "coin"]]
    for panel in outpace.derive(sources), read_prices(wide):
        assert (panel.periods_per_year, panel.summary().frequency) == (365, "daily")
        np.testing.assert_allclose(panel.returns, wide.ffill().pct_change()[1:], atol=1e-14)
    working_days = outpace.derive(sources, periods_per_year=252).to_frame()
    expected = wide.ffill().asfreq("B").pct_change()[1:]
    np.testing.assert_allclose(working_days, expected, atol=1e-14)


@pytest.mark.parametrize("calendar", ["D", "B"])
def test_returns_of_two_calendars_side_by_side_are_read_as_their_join(calendar):
    stock = prices_on(us_days("2016-01-04", "2018-06-29"), "stock")
    other = prices_on(pd.date_range("2016-01-04", "2018-07-01", freq=calendar), "other", 1)
    frame = other.pct_change().join(stock.pct_change())[1:]
    joined = outpace.derive([read_prices(other), read_prices(stock)])
    np.testing.assert_allclose(outpace.read(frame, values="returns").returns, joined.returns)
    frame.iloc[[10, 50, 300], 0] = np.nan
    assert "other (3 from" in outpace.read(frame, values="returns").notes[0]


def test_a_signal_keeps_its_last_value_and_the_frame_is_left_as_it_was():
    frame = pd.DataFrame(
        {"a": 0.001, "rate": [1, 2, np.nan, 4, 5]}, pd.bdate_range("2020", periods=5)
    )
    options = {"values": "returns", "signals": ["rate"]}
    apart = [outpace.read(frame[["a"]], values="returns"), outpace.read(frame[["rate"]], **options)]
    for panel in outpace.read(frame, **options), outpace.derive(apart):
        assert panel.to_frame()["rate"].tolist() == [1, 2, 2, 4, 5]
    assert frame["rate"].isna().sum() == 1


def test_a_data_set_stored_with_gaps_on_closed_days_is_carried_by_default():
    returns = pd.DataFrame({"a": [0.1, np.nan, np.nan, 0.1], "b": 0.0})
    panel = outpace.read(returns.set_axis(pd.bdate_range("2020", periods=4)), values="returns")
    old = stored_and_loaded(replace(panel, closures={"a": {"2020-01-06": 0.1, "2020-01-03": 0.2}}))
    assert final_wealth(backtest(old, ["a"])) == pytest.approx(100 * 1.1 * 1.2 * 1.1)
    assert total_return(outpace.derive(old), "a") == pytest.approx(1.1 * 1.2 * 1.1 - 1)
    with pytest.raises(InvalidRequestError, match="carry_prices"):
        backtest(old, ["a"], carry_prices=False)


def test_stored_requests_that_say_not_to_carry_still_parse(quick_job):
    fitted = {"type": "walk_forward", "job": quick_job | {"data": {"carry_prices": False}}}
    request = BacktestRequest(kind="backtest", strategies={"s": fitted})
    assert not request.strategies["s"].job.data.carry_prices


@st.composite
def sources(draw):
    """Prices or returns on one frequency, each with its own span, week, holidays and holes."""
    monthly, found = draw(st.booleans()), []
    for name in "abc":
        random = np.random.default_rng(draw(st.integers(0, 2**32)))
        calendar = random.choice(["MS", "ME"] if monthly else ["B", "B", "D"])
        start = pd.Timestamp("2020") + pd.Timedelta(days=random.integers(60))
        days = pd.date_range(start, periods=random.integers(120, 160), freq=calendar)
        hole = random.integers(1, 90)
        days = days.delete(slice(hole, hole + random.choice([0, 2, 25])))
        prices = prices_on(days[random.random(len(days)) > 0.03], name, random.integers(100))
        if random.random() < 0.7:
            found.append(read_prices(prices))
        else:
            found.append(outpace.read(prices.pct_change()[1:], values="returns"))
    return found


@given(sources())
def test_adding_a_column_to_a_join_changes_no_other_asset_s_total_return(panels):
    two = stored_and_loaded(outpace.derive(panels[:2]))
    for joined in two, outpace.derive(panels), outpace.derive([panels[2], two]):
        for name, alone in zip("ab", panels, strict=False):
            assert total_return(joined, name) == pytest.approx(total_return(alone, name), abs=1e-12)
