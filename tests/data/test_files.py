import json
import re

import numpy as np
import pandas as pd
import pytest
from arch.data import frenchdata

import outpace
from outpace.data.frames import from_frame
from outpace.data.samples import SAMPLES
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions
from tests.data.copies import as_csv, as_table, stored_and_loaded
from tests.data.writing import gzipped, read, refusal, workbook, zipped

CLEAN = "date,a,b\n2020-01-31,0.01,-0.02\n2020-02-29,0.03,0.04\n2020-03-31,-0.05,0.06\n"
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
TABLE = {
    "dates": ["2020-01-31", "2020-02-29", "2020-03-31"],
    "returns": {"a": [0.01, 0.03, -0.05], "b": [-0.02, 0.04, 0.06]},
}
FRAME = pd.DataFrame(TABLE["returns"], pd.DatetimeIndex(TABLE["dates"], name="date"))
CELLS = [["date", "a", "b"], *FRAME.reset_index().to_numpy().tolist()]


def dated(*labels):
    return HEADER + "".join(f'"{label}"{row[10:]}' for label, row in zip(labels, ROWS, strict=True))


QUIET_FORMS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "padded": CLEAN.replace(",", ", "),
    "padded quotes": CLEAN.replace(",a", ', "a"').replace(",0.03", ', "0.03"'),
    "unnamed dates": CLEAN.replace("date", ""),
    "row names of R": CLEAN.replace("date,", ""),
    "row numbers": FRAME.reset_index().to_csv(),
    "dates last": FRAME.reset_index()[["a", "b", "date"]].to_csv(index=False),
    "empty rows": HEADER + "\n,,\n".join(ROWS) + ",,\n\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "newest first": HEADER + "".join(ROWS[::-1]),
    "german": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "quoted commas": FRAME.to_csv(decimal=","),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   "),
    "titles": f"Returns, net\nAs of,2020-04-02\n2020-04-03\n\n{CLEAN}\nSource: us, and others\n",
    "title with a quote": f'My 5" fund\n{CLEAN}',
    "groups and units": f",Funds,\n{HEADER},USD,USD\n{BODY}",
    "repeated header": HEADER + ROWS[0] + HEADER + ROWS[1] + ROWS[2],
    "percent signs": "date,a,b\n2020-01-31,1%,(2%)\n2020-02-29,+3 %,4%\n2020-03-31,\u22125%,6.0%",
    "dates across": FRAME.T.to_csv(),
    "year, month, day": "Year,Month,Day"
    + CLEAN[4:].replace("2020-", "2020,").replace("-3", ",3").replace("-2", ",2"),
    "codes over currencies": f"Code,a,b\nCURRENCY,U$,£\n{BODY}",
    "yyyymmdd": dated(20200131, 20200229, 20200331),
    "ddmmyyyy": dated(31012020, 29022020, 31032020),
    "zones": dated(*(f"{day}T00:00:00+09:00" for day in TABLE["dates"])),
    "times": dated("1/31/2020 4:00 PM", "2/29/2020 4:00 PM", "3/31/2020 4:00 PM"),
    "sas": dated("31JAN2020", "29FEB2020", "31MAR2020"),
    "spelled": dated("Friday, January 31st, 2020", "Feb 29, 2020", "31. März 2020"),
    "japanese": dated("2020年1月31日", "2020年2月29日", "2020年3月31日"),
    "json": json.dumps(TABLE),
    "json with more": json.dumps({"by": "us", "date": TABLE["dates"], "returns": TABLE["returns"]}),
    "json records": FRAME.reset_index().to_json(orient="records", date_format="iso"),
    "json lines": FRAME.reset_index().to_json(orient="records", date_format="iso", lines=True),
    "json by column": FRAME.to_json(date_format="iso"),
    "json by row": FRAME.to_json(orient="index", date_format="iso"),
    "json split": FRAME.to_json(orient="split", date_format="iso"),
    "json nested": json.dumps(
        {"about": {"v": 1}, "x": {"date": TABLE["dates"]} | TABLE["returns"]}
    ),
    "parquet": FRAME.to_parquet(),
    "parquet with a zone": FRAME.tz_localize("Asia/Tokyo").reset_index().to_parquet(),
    "workbook": workbook(
        Notes=[["Made by us"]], Data=[[], ["Title"], *([None, *row] for row in CELLS)]
    ),
    "gzip": gzipped(CLEAN),
    "zip": zipped({"x/my.csv": CLEAN, "README.txt": "Hello", "__MACOSX/x/._my.csv": "\0"}),
}
NOTED_FORMS = {
    "spreadsheet's serial": dated(43861, 43890.75, 43921),
    "Unix times": dated(1580428800000, 1582934400000, 1585612800000),
    "two digits": dated("31/01/20", "29/02/20", "31/03/20"),
    "row 5 (Average": CLEAN + "Average,0.0,0.03\n",
    "row 3 (# checked": HEADER + ROWS[0] + "# checked, by me\n" + ROWS[1] + ROWS[2],
    "left out: comment": FRAME.assign(comment=["", "up, 3 times", "ok"]).to_csv(),
    "from the column: ret": FRAME.stack().rename("ret").rename_axis(["date", "id"]).to_csv(),
    "cp1252": f"Société\n{CLEAN}".encode("cp1252"),
}


@pytest.mark.parametrize("form", QUIET_FORMS)
def test_ordinary_forms_give_the_same_table(form):
    panel = read(QUIET_FORMS[form])
    assert as_table(panel).model_dump() == TABLE
    assert (panel.periods_per_year, panel.notes) == (12, ())


@pytest.mark.parametrize("note", NOTED_FORMS)
def test_what_was_assumed_or_left_out_is_noted(note):
    panel = read(NOTED_FORMS[note])
    assert as_table(panel).model_dump() == TABLE
    assert [note in each for each in panel.notes] == [True]


@pytest.mark.parametrize(
    "mark",
    ["", ".", "#N/A", "#N/A N/A", "#DIV/0!", "null", "n.a.", "-", "-99.99", "-66", "C", ".B"],
)
def test_a_mark_for_a_missing_value_is_a_gap(mark):
    assert as_table(read(CLEAN.replace("0.03", mark))).returns["a"] == [0.01, None, -0.05]


def test_a_loss_in_percent_is_no_code():
    assert as_table(read("a\n-66\n2\n-99.99", unit="percent", periods_per_year=1)).returns == {
        "a": [-0.66, 0.02, None]
    }


@pytest.mark.parametrize(
    "cells",
    [
        ["$998.00", "$1,002.50", "$1,010"],
        ["998", "1.002,5", "1.010"],
        ["998 €", "1\xa0002,50 €", "1\xa0010 €"],
        ["CHF 998", "CHF 1'002.5", "CHF 1'010"],
        ["9.98E+02", "1.0025e3", "1010"],
    ],
)
def test_prices_in_any_custom(cells):
    panel = read(
        "\n".join(["a;b", *(f"{cell};1" for cell in cells)]), "prices", periods_per_year=12
    )
    assert panel.returns[:, 0] == pytest.approx([1002.5 / 998 - 1, 1010 / 1002.5 - 1])


def test_a_mark_that_nothing_settles_is_asked_for():
    text = "date;a\n2020-01-31;998\n2020-02-29;1.002\n"
    assert refusal(text, "prices")[0] == "/decimal_mark"
    assert read(text, "prices", decimal_mark="comma").returns[0, 0] == pytest.approx(4 / 998)


def test_the_order_of_day_and_month_comes_from_the_whole_column():
    def starts(months, **options):
        days = pd.date_range("2020-02-01", periods=months, freq="MS")
        text = pd.DataFrame({"a": 0.0}, days).to_csv(date_format="%d/%m/%Y")
        return read(text, **options).span.start

    assert starts(24) == starts(6, date_order="day_first") == "2020-02-01"
    assert starts(6, date_order="month_first") == "2020-01-02"
    with pytest.raises(InvalidDataError, match="date_order=day_first for 2020-02-01"):
        starts(6)


@pytest.mark.parametrize(("first", "last"), [(1926, 2018), (1995, 2005), (1950, 1960)])
def test_two_digit_years_make_one_run(first, last):
    days = pd.date_range(f"{first}-07", f"{last}-07", freq="ME")
    panel = read(pd.DataFrame({"a": 0.0}, days).to_csv(date_format="%m/%d/%y"))
    assert (panel.dates == days).all()


def test_without_dates_an_empty_row_is_a_gap_and_a_blank_line_is_not():
    panel = read("a,b\n0.01,0.02\n,\n\n,0.03\n", periods_per_year=12)
    assert as_table(panel).returns == {"a": [0.01, None, None], "b": [0.02, None, 0.03]}


def test_several_tables_are_listed_and_one_is_chosen():
    other = CLEAN.replace("0.01", "0.07")
    for content in (
        f"Gross\n{CLEAN}\nNet\n{other}",
        workbook(Gross=CELLS, Net=[line.split(",") for line in other.splitlines()]),
    ):
        pointer, detail = refusal(content)
        assert pointer == "/table"
        assert '1 "Gross" (3 rows from 2020-01-31); 2 "Net"' in detail
        assert [read(content, table=name).returns[0, 0] for name in ("1", "net")] == [0.01, 0.07]
    assert read(zipped({"gross.csv": CLEAN, "net.csv": other}), table="net").returns[0, 0] == 0.07


LARGE = np.random.default_rng(0).normal(0, 0.01, (900, 220)).round(6)
LARGE[:300, 5] = np.nan
LONG = (
    "A title\n\n"
    + pd.DataFrame(LARGE, pd.bdate_range("2020", periods=900)).add_prefix("S").to_csv()
)
GERMAN = LONG.replace(",", ";").replace(".", ",")
LARGE_FORMS = {
    "plain": LONG,
    "no last line feed": LONG.rstrip(),
    "a footer": (LONG + "\nSource: a vendor, in 2024\n\n").replace("\n", "\r\n"),
    "decimal commas": GERMAN + "Quelle: Anbieter",
    "a separator that ends each line": LONG.replace("\n", ",\n"),
    "a total": LONG + "Total" + ",1.5" * 220,
    "an empty line": LONG.replace("\n2021-06-01,", "\n\n2021-06-01,"),
    "comments of several lines": re.sub(r"(?m)(?<=\d)$", ',"' + "a, b\n" * 500 + '"', LONG),
}


@pytest.mark.parametrize("form", LARGE_FORMS)
def test_a_file_of_several_blocks_is_read_whole(form):
    np.testing.assert_array_equal(read(LARGE_FORMS[form]).returns, LARGE)


def test_a_fault_deep_in_a_large_file_is_named():
    assert "Row 372 has '2021-06-31'" in refusal(LONG.replace("2021-05-31", "2021-06-31"))[1]
    pointed = re.sub(r"(2021-05-31;-?0),", r"\1.", GERMAN)
    assert "Row 372 of S0" in refusal(pointed)[1]


def test_prices_are_never_guessed():
    panel = read("a\n0.84\n0.85\n0.83", "prices", periods_per_year=12)
    assert panel.returns.ravel() == pytest.approx([0.01190, -0.02353], abs=1e-5)


def test_returns_are_never_guessed():
    assert (1 + read("a\n1.5\n0.1", periods_per_year=12).returns).prod() == pytest.approx(2.75)


def test_the_unit_settles_large_numbers():
    text = "a\n1.5\n-0.9\n0.7"
    assert read(text, unit="percent", periods_per_year=12).returns[0, 0] == 0.015
    assert read(text, unit="decimal", periods_per_year=12).returns[0, 0] == 1.5


def test_signals_are_kept_as_they_are():
    panel = read("vix,a\n-20,10\n35,11\n18,22", "prices", periods_per_year=12, signals=["vix"])
    assert as_table(panel).returns == {"vix": [35, 18], "a": [pytest.approx(0.1), 1]}
    assert stored_and_loaded(panel).summary().signals == ["vix"]


def test_a_counter_is_not_an_asset():
    panel = read("n,a\n1,10\n2,11\n3,12\n4,13", "prices", periods_per_year=52)
    assert (panel.assets, panel.dates) == (("a",), None)


def test_a_column_of_years_is_dates():
    panel = read("year,a\n2001,0.1\n2002,0.2\n2003,-0.1")
    assert (panel.periods_per_year, panel.span.start) == (1, "2001-01-01")


@pytest.mark.parametrize(
    ("frequency", "expected"),
    [("B", 252), ("D", 365), ("W", 52), ("2W", 26), ("BME", 12), ("QS", 4)],
)
def test_the_frequency_comes_from_the_dates(frequency, expected):
    frame = pd.DataFrame({"a": 0.0}, pd.date_range("2020", periods=40, freq=frequency))
    assert from_frame(frame, ReadOptions(values="returns")).periods_per_year == expected


def test_gaps_and_missing_rows_are_kept_and_noted(history):
    history.iloc[0, 1] = np.nan
    panel = read(history.drop(history.index[50:53]).to_csv())
    assert as_table(panel).returns["bonds"][0] is None
    assert "bonds (at 2000-01-31)" in panel.notes[0]
    assert "2004-02-29 to 2004-06-30" in panel.notes[1]


MONTHLY = {"periods_per_year": 12}
BILL = "a\n" + "0.2\n0.1\n0.15\n" * 40 + "-0.01\n"
REFUSED = [
    (CLEAN, {"values": None}, "/values", "values=returns or values=prices"),
    (CLEAN, {"values": "prices"}, "/values", "-0.02 in b at 2020-01-31 cannot be a price"),
    (CLEAN, {"periods_per_year": 252}, "/periods_per_year", "the dates give 12"),
    (CLEAN, {"date_order": "day_first", "asset": "x"}, "/asset", "here are a, b"),
    (CLEAN, {"columns": ["a", "c"]}, "/columns", "no column 'c'"),
    (CLEAN, {"signals": ["c"]}, "/signals", "no column 'c'"),
    (CLEAN, {"date_column": "day"}, "/date_column", "one of: date, a, b"),
    (CLEAN.replace("0.0", "10."), {}, "/unit", "too large for decimal returns"),
    ("a\n100\n101", MONTHLY, "/values", "values=prices"),
    ("a\n100\n101\n99", MONTHLY | {"unit": "percent"}, "/values", "too large for percent"),
    ("a\n" + "0.4\n" * 4, MONTHLY, "/unit", "unit=percent"),
    (BILL, MONTHLY, "/unit", "unit=percent"),
    ("a\n" + "0.15\n-0.2\n0.05\n" * 30, {"periods_per_year": 252}, "/unit", "unit=percent"),
    ("a\n" + "0.002\n0.004\n0.001\n" * 5, MONTHLY | {"values": "prices"}, "/values", "jump about"),
    (CLEAN.replace(",a", ",a (%)"), {}, "/unit", "speaks of percent"),
    (CLEAN.replace("0.03", "3%"), {}, "/unit", "other rows have a percent sign"),
    ("a\n$3\n$3.1", MONTHLY, "/values", "is in $"),
    (CLEAN.replace("0.03", "$3"), {}, "/signals", "As returns: a is in $"),
    ("a\n$3\n€3", MONTHLY | {"values": "prices"}, None, "mixes currencies"),
    (CLEAN.replace("-0.05", "-1.05"), {}, "/unit", "-1.05 in a at 2020-03-31 is a loss of over"),
    (CLEAN.replace("0.03", "inf"), {}, None, "not a finite number"),
    (CLEAN.replace("0.03", "ca. 0.03"), {}, None, "Row 3 of a holds 'ca. 0.03'"),
    ("a,b\n0.1,0.1\n0.2,0.1\nx0.3,0.1", MONTHLY, None, "Row 4 of a holds 'x0.3'"),
    ("a\n0.1\nsoon\n0.1", MONTHLY, None, "Row 3 of a holds 'soon'"),
    (CLEAN.replace("0.03", '"0,03"'), {}, "/decimal_mark", "Row 3 of a holds '0,03'"),
    (CLEAN.replace(",b", ",a"), {}, None, "More than one column is named a"),
    (CLEAN.replace(",b", ","), {}, None, "needs a name"),
    (CLEAN.replace("02-29", "01-31"), {}, None, "dated 2020-01-31: rows 2 and 3"),
    (CLEAN.replace("02-29", "02-30"), {}, None, "Row 3 has '2020-02-30'"),
    (CLEAN.replace("2020-01-31", "2020-O1-31"), {}, None, "Row 2 has '2020-O1-31'"),
    (CLEAN.replace("2020-02-29", ""), {}, None, "Row 3 has ''"),
    (CLEAN.replace("2020-03-31", "2020-03-311"), {}, None, "Row 4 has '2020-03-311'"),
    (dated("2020-12-01", "13/01/2020", "2020-11-01"), {}, None, "swapped the day and month"),
    (dated("31/01/2020", "02/29/2020", "31/03/2020"), {}, None, "Row 3 has '02/29/2020'"),
    (FRAME.assign(start=FRAME.index).to_csv(index_label="end"), {}, "/date_column", "end, start"),
    (CLEAN.replace("-0.02", "-0,02"), {}, None, "do not fit the header"),
    (CLEAN.replace("0.04", "0,04"), {}, None, "do not fit the header"),
    (CLEAN.replace("0.03", '"0.03'), {}, None, "Row 3 opens a quotation mark"),
    ("date,id,ret\n202001,X,0,01\n202001,Y,0,02", {}, None, "do not fit the header"),
    ("when,a\nFY20 P2,0.01\nFY20 P1,0.02", MONTHLY, None, "Row 2 has 'FY20 P2'"),
    ("date,a,b\n202001,105p,1\n202002,110p,2", {"values": "prices"}, None, "holds '105p'"),
    (CLEAN.replace(",a", ",log_return"), {}, "/return_type", "logarithmic"),
    ("Returns in percent\n" + CLEAN, {}, "/unit", "over a speaks of percent"),
    (json.dumps({"dates": [2, 1], "x": {"a": [0.1, 0.2]}}), MONTHLY, None, "holds no table"),
    (BODY, {}, "/header", "must name the columns"),
    (CLEAN.replace(",a", ",日本、株").encode("shift_jis"), {}, "/encoding", "give its encoding"),
    (CLEAN, {"encoding": "none"}, "/encoding", "not none text"),
    ("a,b\n0.1,0.2", {}, "/periods_per_year", "give periods_per_year"),
    ("date,a", {}, None, "0 rows"),
    ("", {}, None, "must name the columns"),
    ("<!DOCTYPE html>", {}, None, "a web page"),
    (b"\xd0\xcf\x11\xe0", {}, None, "Save it as xlsx"),
    (gzipped(CLEAN)[:-9], {}, None, "archive cannot be read"),
    (workbook(Data=CELLS, far="XFD1000000"), {}, None, "1,000,000 rows and 16,384 columns"),
    ("[1, 2]", {}, None, "Send"),
    ('{"returns": {"a": [0.1], "a": [0.2]}}', {}, None, "More than one key"),
    ('{"returns": {"a": [0.1], "b": []}}', {}, None, "a 1, b 0"),
    ('{"returns": {"a": [true]}}', {}, None, "holds 'True'"),
    ('{"returns": {"\\ud800": [0.1]}}', {}, None, "half of a character"),
    ('{"prices": {"a": [1, 2]}}', {}, "/values", "the JSON holds prices"),
    ('{"returns": ', {}, None, "cannot be read"),
]


@pytest.mark.parametrize(
    ("text", "options", "pointer", "cause"), REFUSED, ids=[each[3] for each in REFUSED]
)
def test_a_bad_file_is_refused_with_its_cause(text, options, pointer, cause):
    found, detail = refusal(text, **options)
    assert cause in detail
    assert found == pointer


def test_a_fund_may_have_a_date_in_its_name():
    assert read(CLEAN.replace("a,b", "Target Date 2030,Time")).assets == (
        "Target Date 2030",
        "Time",
    )


def test_a_first_column_of_figures_is_no_dates_under_a_row_of_units():
    panel = read("index,a\n,USD\n20000.5,1\n20100.5,2", "prices", periods_per_year=52)
    assert (panel.assets, panel.dates) == (("index", "a"), None)


def test_another_encoding_is_an_option():
    text = CLEAN.replace(",a", ",Сбербанк").encode("cp1251")
    assert read(text, encoding="cp1251").assets == ("Сбербанк", "b")


def test_splits_and_bad_ticks_are_noted(history):
    prices = (1 + history).cumprod()
    prices.loc["2005":, "stocks"] /= 2
    prices.loc["2010-06-30", "bonds"] *= 1.5
    (note,) = read(prices.to_csv(), "prices").notes
    assert "stocks at 2005-01-31 (-" in note
    assert "bonds at 2010-06-30 (+" in note
    assert "bills" not in note


def test_figures_that_may_be_misdeclared_are_noted(history):
    assert "divided again" in read(history.to_csv(), unit="percent").notes[0]
    assert "1 plus returns" in read((1 + history).to_csv(), "prices").notes[0]


def test_the_summary_has_each_asset_s_return_and_volatility(history):
    history.iloc[:10, 0] = np.nan
    summary, stocks = outpace.read(history, values="returns").summary(), history["stocks"].dropna()
    assert summary.frequency == "monthly"
    assert summary.statistics["stocks"].model_dump() == {
        "annual_return": pytest.approx((1 + stocks).prod() ** (12 / 230) - 1),
        "volatility": pytest.approx(stocks.std() * 12**0.5),
        "periods": 230,
        "start": "2000-11-30",
        "end": "2019-12-31",
    }


@pytest.mark.parametrize("dated", [True, False])
def test_a_panel_survives_storage_and_export(history, dated):
    history = history / 3 if dated else history.reset_index(drop=True)
    panel = from_frame(history, ReadOptions(values="returns", periods_per_year=12))
    for copy in stored_and_loaded(panel), read(as_csv(panel), periods_per_year=12):
        assert (as_table(copy), copy.summary()) == (as_table(panel), panel.summary())


def test_an_exported_name_is_no_formula():
    assert as_csv(read(CLEAN.replace(",a", ",=1+1"))).startswith("date,'=1+1,b")


def test_the_sample_is_funded():
    panel, factors = SAMPLES["sample-us-factors"].panel(), frenchdata.load()
    first = {name: series[0] for name, series in as_table(panel).returns.items()}
    assert first == {"market": 0.0318, "small": 0.0088, "value": 0.0031, "bills": 0.0022}
    assert (len(panel), panel.span.start, panel.notes) == (len(factors), "1926-07-31", ())
