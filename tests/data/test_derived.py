import numpy as np
import pandas as pd
import pytest

import outpace
from outpace.errors import OutpaceError
from tests.data.copies import stored_and_loaded


def panel(frame, values="returns", **options):
    return outpace.read(frame, values=values, **options)


def assert_same(found, expected):
    found = stored_and_loaded(found).to_frame()
    assert list(found) == list(expected)
    assert list(found.index) == list(expected.index)
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.fixture
def prices():
    days = pd.bdate_range("2019-12-10", "2021-01-20")
    moves = np.random.default_rng(1).normal(0, 0.01, (len(days), 2))
    return pd.DataFrame(100 * np.exp(moves.cumsum(axis=0)), days, ["us", "de"])


def test_a_join_keeps_every_date_and_leaves_gaps(history):
    joined = outpace.derive([panel(history[["stocks"]][5:]), panel(history[["bonds"]][:-3])])
    history.iloc[:5, 0] = history.iloc[-3:, 1] = np.nan
    assert_same(joined, history[["stocks", "bonds"]])
    assert "stocks (5 from 2000-01-31 to 2000-05-31)" in joined.notes[0]


def test_months_dated_by_their_first_and_last_days_are_matched(history):
    firsts = history[["bonds"]].set_axis(history.index.strftime("%Y%m").astype(int))
    joined = outpace.derive([panel(history[["stocks"]]), panel(firsts)])
    assert_same(joined, history[["stocks", "bonds"]])
    assert "2000-01-01 of bonds with 2000-01-31" in joined.notes[0]


def test_a_return_over_two_months_is_not_set_beside_one(history):
    levels = (1 + history).cumprod()
    skipping = levels[["bonds"]].drop(levels.index[50])
    joined = outpace.derive([panel(levels[["stocks"]], "prices"), panel(skipping, "prices")])
    assert np.nanprod(1 + joined.returns[:, 1]) == pytest.approx((1 + history["bonds"][1:]).prod())
    mix = {"type": "constant", "weights": {"stocks": 0.5, "bonds": 0.5}}
    job = {"kind": "backtest", "strategies": {"s": mix}}
    with pytest.raises(OutpaceError, match=r"bonds \(2 from 2004-03-31 to 2004-04-30"):
        outpace.run(job, stored_and_loaded(joined))
    quarters = outpace.derive(joined, periods_per_year=4).to_frame()["bonds"]
    assert list(quarters.index[quarters.isna()].astype(str)) == ["2004-03-31", "2004-06-30"]


@pytest.mark.parametrize(("rule", "per_year"), [("W-FRI", 52), ("BME", 12), ("BQE", 4), ("BYE", 1)])
def test_compounding_gives_the_returns_of_each_period_s_last_price(prices, rule, per_year):
    compounded = outpace.derive(panel(prices, "prices"), periods_per_year=per_year)
    assert_same(compounded, prices.resample(rule).last().pct_change()[1:-1])
    assert "do not fill a period" in compounded.notes[1]


def test_compounding_passes_over_holidays_and_not_over_gaps(prices):
    prices.loc[["2020-05-01", "2020-12-24", "2020-12-25", "2020-12-31"], "de"] = np.nan
    expected = prices.resample("BME").last().pct_change()[1:-1]
    prices.loc["2020-07-03":"2020-07-24", "us"] = expected.loc["2020-07-31", "us"] = np.nan
    assert_same(outpace.derive(panel(prices, "prices"), periods_per_year=12), expected)


def test_undated_rows_compound_in_whole_runs():
    rows = panel(
        pd.DataFrame({"a": [0.1, 0.1, 0.2, -0.1, 0.05], "x": range(7, 12)}),
        periods_per_year=12,
        signals=["x"],
    )
    halved = outpace.derive(rows, periods_per_year=6)
    assert_same(halved, pd.DataFrame({"a": [0.21, 0.08], "x": [8, 10]}, [1, 2]))


def test_daily_prices_are_deflated_by_a_monthly_index(prices):
    months = pd.date_range("2015", "2022", freq="MS")
    index = pd.DataFrame({"cpi": 100 * 1.002 ** np.arange(len(months))}, months)
    nominal = prices.resample("BME").last().pct_change()[1:-1]
    for cpi in panel(index, "prices"), panel(index, signals=["cpi"]):
        real = outpace.derive([panel(prices, "prices"), cpi], periods_per_year=12, deflate_by="cpi")
        assert_same(real, (1 + nominal) / 1.002 - 1)


def test_excess_returns_are_funded_before_they_compound(history):
    excess = panel(
        pd.DataFrame({"Mkt-RF": history["stocks"] - history["bills"], "RF": history["bills"]})
    )
    assert "excess returns" in excess.notes[0]
    funded = outpace.derive([excess, panel(history[["bonds"]])], risk_free="RF", periods_per_year=1)
    yearly = (1 + history[["stocks", "bills", "bonds"]]).resample("YE").prod() - 1
    assert_same(funded, yearly.set_axis(["Mkt-RF", "RF", "bonds"], axis=1))
    assert not any("excess returns" in note for note in funded.notes)


def test_a_split_is_still_noted_after_compounding(prices):
    prices.loc["2020-06-10":, "us"] /= 2
    monthly = outpace.derive(panel(prices, "prices"), periods_per_year=12)
    assert "us at 2020-06-10" in monthly.between("2020-06", "2020-06").notes[0]
    assert not any("splits" in note for note in monthly.between("2020-07", None).notes)


@pytest.mark.parametrize(
    ("sources", "steps", "cause"),
    [
        ("monthly monthly", {}, "More than one of the tables"),
        ("monthly daily", {}, "periods_per_year=12"),
        ("monthly undated", {}, "Joining needs dates"),
        ("monthly", {"periods_per_year": 52}, "can only lower"),
        ("daily", {"periods_per_year": 5}, "compound to 252, 52"),
        ("undated", {"periods_per_year": 5}, "divides 12"),
        ("monthly", {"deflate_by": "cpi"}, "Not among the columns"),
        ("monthly undated_signal", {"deflate_by": "x"}, "Joining needs dates"),
        ("undated_signal", {"deflate_by": "x"}, "does not look like a price index"),
        ("monthly", {"excess": ["stocks"]}, "needs a risk_free"),
        ("monthly daily", {"risk_free": "bills", "excess": ["us"]}, "same frequency"),
    ],
)
def test_a_derivation_that_cannot_be_right_is_refused(history, prices, sources, steps, cause):
    undated = pd.DataFrame({"y": 0.01, "x": history["stocks"].to_numpy()})
    known = {
        "monthly": panel(history),
        "daily": panel(prices, "prices"),
        "undated": panel(undated, periods_per_year=12),
        "undated_signal": panel(undated, periods_per_year=12, signals=["x"]),
    }
    with pytest.raises(OutpaceError, match=cause):
        outpace.derive([known[name] for name in sources.split()], **steps)
