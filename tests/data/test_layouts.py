"""Long tables, tables of fields, and a file for each ticker."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import outpace
from tests.data.copies import as_table
from tests.data.writing import read, refusal, zipped

DAYS = pd.bdate_range("2021-03-01", periods=30, name="Date")


def quotes(seed, days=DAYS):
    random = np.random.default_rng(seed)
    close = (100 * np.exp(random.normal(0, 0.01, len(days)).cumsum())).round(2)
    start = (close + random.normal(0, 1, len(days))).round(2)
    reach = random.choice([0, 0.5], (2, len(days)))
    fields = {
        "Open": start,
        "High": np.maximum(start, close) + reach[0],
        "Low": np.minimum(start, close) - reach[1],
        "Close": close,
        "Adj Close": (close * np.linspace(0.9, 1, len(days))).round(4),
        "Volume": random.integers(1000, 9000, len(days)),
    }
    return pd.DataFrame(fields, days)


BOTH = pd.concat({"IBB": quotes(1), "SPY": quotes(2)}, axis=1)
ADJUSTED = BOTH.xs("Adj Close", axis=1, level=1)
LONG = BOTH.stack(level=0).rename_axis(["Date", "Ticker"])


def assert_returns(panel, prices):
    assert panel.assets == tuple(prices.columns)
    assert (panel.dates == prices.index[1:]).all()
    np.testing.assert_allclose(panel.returns, (prices / prices.shift() - 1)[1:], atol=1e-14)


def side_by_side():
    blocks = [ADJUSTED[[name]].set_axis(["Adj Close"], axis=1).reset_index() for name in ADJUSTED]
    return "IBB,,,SPY,\n" + pd.concat([blocks[0].assign(**{"": ""}), blocks[1]], axis=1).to_csv(
        index=False
    )


FORMS = {
    "ticker over field": BOTH.to_csv(),
    "field over ticker": BOTH.swaplevel(axis=1).sort_index(axis=1).to_csv(),
    "merged cells": BOTH.to_csv().replace(",IBB" * 6, ",IBB,,,,,").replace(",SPY" * 6, ",SPY,,,,,"),
    "joined names": BOTH.set_axis(BOTH.columns.map(".".join), axis=1).to_csv(),
    "long": LONG.to_csv(),
    "long, with sectors": LONG.assign(Sector="Funds", Venue=["A1", "B1", "C1"] * 20).to_csv(),
    "long, of any name": ADJUSTED.stack().rename("x").rename_axis(["when", "what"]).to_csv(),
    "long parquet": LONG.to_parquet(),
    "parquet with two levels": BOTH.to_parquet(),
    "side by side": side_by_side(),
    "a file each": zipped({f"prices/{name}.csv": BOTH[name].to_csv() for name in ADJUSTED}),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_adjusted_close_of_each_asset_is_read(form):
    assert_returns(read(FORMS[form], "prices"), ADJUSTED)


def test_a_data_frame_may_have_any_layout():
    for frame in BOTH, LONG, LONG.reset_index(), ADJUSTED:
        assert_returns(outpace.read(frame, values="prices"), ADJUSTED)


def test_an_asset_is_named_by_the_option_or_its_file(tmp_path):
    paths = [tmp_path / "BRK.B.csv", tmp_path / "SPY.CSV.gz"]
    for path, name in zip(paths, ADJUSTED, strict=True):
        BOTH[name].to_csv(path)
    assert outpace.read(paths, values="prices").assets == ("BRK.B", "SPY")
    assert outpace.read(str(paths[0]), values="prices", asset="B").assets == ("B",)
    assert read(ADJUSTED[["IBB"]].to_csv(), "prices", asset="B").assets == ("B",)


def test_a_close_without_dividends_is_noted():
    panel = read(BOTH["IBB"].to_csv(), "prices", value_column="close", asset="IBB")
    assert_returns(panel, BOTH.xs("Close", axis=1, level=1)[["IBB"]])
    assert "dividends may be left out" in panel.notes[0]


def test_a_field_can_be_kept_as_a_signal():
    panel = read(BOTH["IBB"].to_csv(), "prices", asset="IBB", signals=["Volume"])
    assert (panel.holdable, panel.signals) == (["IBB"], ("Volume",))
    assert as_table(panel).returns["Volume"] == BOTH["IBB", "Volume"][1:].tolist()


def test_columns_choose_among_the_assets_of_any_layout():
    for form in "long", "a file each", "ticker over field":
        assert_returns(read(FORMS[form], "prices", columns=["SPY"]), ADJUSTED[["SPY"]])


def test_tickers_that_are_words_stay_assets():
    prices = BOTH["IBB"].set_axis(["OPEN", "LOW", "NAV", "DAY", "NA", "C"], axis=1)[
        ["OPEN", "LOW", "NA", "DAY", "C"]
    ]
    prices["NAV"], prices["C"] = BOTH["SPY", "Close"], BOTH["SPY", "Open"]
    assert_returns(read(prices.to_csv(), "prices"), prices)
    assert_returns(read(prices.stack().rename_axis(["date", "symbol"]).to_csv(), "prices"), prices)


def test_whole_prices_under_the_name_fund_are_no_ids():
    prices = pd.DataFrame({"fund": [100, 101] * 15, "index": range(50, 80)}, DAYS)
    assert_returns(read(prices.to_csv(), "prices"), prices)


def test_quotes_in_an_unknown_language_are_not_taken_for_assets():
    text = BOTH["IBB"].set_axis([*"pqrstu"], axis=1).to_csv()
    assert refusal(text, "prices")[0] == "/value_column"
    assert_returns(read(text, "prices", value_column="t", asset="IBB"), ADJUSTED[["IBB"]])


def test_a_table_of_prices_is_no_table_of_returns():
    pointer, detail = refusal(BOTH["IBB"].to_csv(), "returns")
    assert (pointer, "values=prices" in detail) == ("/values", True)


def test_a_long_table_with_several_unknown_values_asks_which():
    text = LONG[["Open", "Adj Close"]].set_axis(["x", "y"], axis=1).to_csv()
    assert refusal(text, "prices") == (
        "/value_column",
        "Say which column holds the prices with value_column: x, y.",
    )
    assert_returns(read(text, "prices", value_column="y"), ADJUSTED)


def test_a_ticker_that_two_companies_had_is_not_joined_silently():
    text = "permno,date,ticker,ret\n" + "".join(
        f"{permno},2020{month:02},{ticker},0.0{month}\n"
        for permno, ticker, months in [(1, "X", (1, 2)), (2, "X", (3, 4)), (3, "Y", (1, 2, 3, 4))]
        for month in months
    )
    assert refusal(text)[0] == "/asset_column"
    assert as_table(read(text, asset_column="permno")).returns["2"] == [None, None, 0.03, 0.04]
    assert "more than one security" in read(text, asset_column="ticker").notes[0]
    assert "for 3: rows 6 and 10" in refusal(text + "3,202001,Y,0.5", asset_column="permno")[1]


def test_a_fund_s_table_of_years_and_months_is_unfolded():
    months = "Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec"
    panel = read(f"Year,{months},YTD\n2021,3%{',' * 12}3%\n2020{',' * 11}1%,2%,3.02%", asset="f")
    assert as_table(panel).model_dump() == {
        "dates": ["2020-11-01", "2020-12-01", "2021-01-01"],
        "returns": {"f": [0.01, 0.02, 0.03]},
    }


def test_files_with_other_holidays_join_as_one_wide_file_would():
    prices = ADJUSTED.copy()
    prices.iloc[:5, 0] = prices.iloc[10:12, 0] = prices.iloc[20, 1] = np.nan
    files = zipped({f"{name}.csv": prices[[name]].dropna().to_csv() for name in prices})
    joined, wide = read(files, "prices"), read(prices.to_csv(), "prices")
    assert_returns(joined, prices.ffill())
    assert joined.summary().notes == wide.summary().notes


def test_a_fault_in_one_of_several_files_names_it():
    files = {
        "IBB.csv": BOTH["IBB"].to_csv(),
        "SPY.csv": BOTH["SPY"].to_csv() + "2021-13-01,1,1,1,1,1,1",
    }
    assert refusal(zipped(files), "prices")[1].startswith("In 'SPY.csv': Row 32 has")


def test_quotes_copied_from_a_web_page_lose_their_rows_of_dividends_and_splits():
    lines = BOTH["SPY"][::-1].to_csv(sep="\t", date_format="%b %d, %Y").splitlines()
    for at, event in (20, "4:1 Stock Splits"), (7, "1.58 Dividend"):
        lines.insert(at, lines[at].split("\t")[0] + f"\t{event}")
    panel = read("\n".join(lines), "prices", asset="SPY")
    assert_returns(panel, ADJUSTED[["SPY"]])
    assert any("left out: 8, 22" in note for note in panel.notes)


def test_parquet_dated_by_periods_reads_in_a_process_that_never_wrote_one(tmp_path, history):
    history.to_period("M").to_parquet(file := tmp_path / "months.parquet")
    script = f"import outpace; print(outpace.read({str(file)!r}, values='returns').span.end)"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"2019-12-01\n"
