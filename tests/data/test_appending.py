"""Later rows after earlier ones, as a nightly pipeline adds them."""

import numpy as np
import pandas as pd
import pytest

import outpace
from outpace.errors import InvalidDataError
from tests.data.copies import stored_and_loaded
from tests.data.markets import prices_on, read_prices, us_days

DAYS = us_days("2016", "2018-04-10")
PRICES = prices_on(DAYS).join(prices_on(DAYS, "b", 1))
RETURNS = PRICES.pct_change()[1:]


def appended(*panels, **steps):
    return stored_and_loaded(outpace.derive(panels, combine="append", **steps))


def returns(frame, **options):
    return outpace.read(frame, values="returns", **options)


def assert_holds(panel, expected):
    assert list(panel.to_frame().index) == list(expected.index)
    np.testing.assert_allclose(panel.returns, expected, atol=1e-14)


@pytest.mark.parametrize(
    "night",
    [
        lambda row: read_prices(PRICES[row - 1 : row + 1]),
        lambda row: read_prices(PRICES[row - 4 : row + 1]),
        lambda row: returns(RETURNS[row - 1 : row], periods_per_year=252),
    ],
)
def test_adding_each_day_gives_what_reading_the_whole_does(night):
    panel = read_prices(PRICES[:-80])
    for row in range(len(PRICES) - 80, len(PRICES)):
        panel = appended(panel, night(row))
    assert_holds(panel, RETURNS)
    assert (panel.periods_per_year, panel.notes) == (252, ())


def test_two_prices_across_easter_are_one_day():
    prices = PRICES.drop(pd.Timestamp("2018-04-02"))[:"2018-04-03"]
    for options in {}, {"periods_per_year": 252}:
        panel = appended(read_prices(prices[:-1]), read_prices(prices[-2:], **options))
        assert_holds(panel, prices.pct_change()[1:])


def test_a_closed_last_day_is_filled_in_the_next_night():
    prices = PRICES.copy()
    prices.iloc[-2, 1] = np.nan
    panel = appended(read_prices(prices[:-1]), read_prices(prices[-5:]))
    assert_holds(panel, prices.ffill().pct_change()[1:])


def test_the_rate_is_measured_on_all_the_rows():
    prices = prices_on(pd.bdate_range("2020", "2021"))
    parts = [read_prices(prices[start : start + 41]) for start in range(0, 240, 40)]
    assert {each.periods_per_year for each in parts} == {252}
    assert appended(*parts[::-1]).periods_per_year == 261


def test_rounding_is_no_disagreement_and_the_earlier_figure_stays():
    later = RETURNS[-10:].round(4)
    assert_holds(
        appended(returns(RETURNS[:-3]), returns(later)), pd.concat([RETURNS[:-3], later[-3:]])
    )


def test_new_and_missing_columns_have_gaps_and_marks_are_kept(history):
    earlier = returns(history[["stocks", "bonds"]][:200], benchmarks=["stocks"])
    panel = appended(earlier, returns(history[["bills", "stocks"]][199:]))
    history.iloc[200:, 1] = history.iloc[:199, 2] = np.nan
    assert_holds(panel, history)
    assert panel.benchmarks == ("stocks",)
    assert panel.notes[-1].endswith("appended data sets: bills, bonds.")


def test_months_are_matched_however_they_are_dated_and_then_compounded(history):
    firsts = history.set_axis(history.index - pd.offsets.MonthBegin())
    panel = appended(returns(history[:100]), returns(firsts[98:]), periods_per_year=1)
    np.testing.assert_allclose(panel.returns, (1 + history).resample("YE").prod() - 1)


def test_a_month_that_was_still_running_is_replaced():
    prices = prices_on(pd.date_range("2020", periods=30, freq="MS"))
    live = pd.concat([prices[:20], pd.DataFrame({"a": 95}, pd.to_datetime(["2021-08-18"]))])
    panel = appended(read_prices(live), read_prices(prices[18:]))
    assert_holds(panel, prices.pct_change()[1:])
    assert "only part" not in "".join(panel.notes)
    with pytest.raises(InvalidDataError, match="2021-08-01 was unfinished"):
        appended(read_prices(live), read_prices(prices[19:]))


def test_undated_rows_follow_in_the_order_given(history):
    rows = history.reset_index(drop=True)
    parts = [
        returns(each.reset_index(drop=True), periods_per_year=12) for each in (rows[:9], rows[9:])
    ]
    np.testing.assert_array_equal(appended(*parts).returns, rows)


def test_a_skipped_working_day_of_returns_is_a_warning():
    panel = appended(returns(RETURNS[:"2018-04-04"]), returns(RETURNS["2018-04-06":]))
    assert panel.notes[0].endswith("returns are missing: 2018-04-04 to 2018-04-06.")


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        (lambda: returns(RETURNS[95:] + 0.001), "a at 2016-05-20 differs.* 7 other figures"),
        (lambda: read_prices(PRICES[100:]), "include the price of 2016-05-25"),
        (lambda: read_prices(PRICES[98:].drop(DAYS[99])), "a at 2016-05-25 differs"),
        (lambda: returns(RETURNS[120:]), "one ends at 2016-05-25, and the next begins at"),
        (lambda: read_prices(PRICES[99:].resample("ME").last()), "12 periods a year"),
        (lambda: read_prices(PRICES[99:].add_prefix("x")), "no column in common"),
        (lambda: read_prices(PRICES[99:], signals=["b"]), "signals in one data set"),
        (lambda: returns(RETURNS.reset_index(drop=True), periods_per_year=252), "and without"),
    ],
)
def test_rows_that_do_not_continue_the_earlier_ones_are_refused(later, cause):
    with pytest.raises(InvalidDataError, match=cause):
        appended(read_prices(PRICES[:100]), later())
