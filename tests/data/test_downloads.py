"""Files in the shapes of real downloads, and the kinds of fault that they stand for."""

import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from babel.dates import format_date

import outpace
from tests.data.copies import as_table
from tests.data.test_files import BODY, CELLS, CLEAN, FRAME, HEADER, ROWS, TABLE, dated
from tests.data.test_layouts import BOTH, LONG
from tests.data.writing import read, refusal, spreadsheet, workbook, zipped

FILES = Path(__file__).with_name("files")


def opened(name, values="prices", **options):
    return outpace.read(FILES / name, values=values, **options)


def refused(name, values="prices", **options):
    return refusal(zipped({name: (FILES / name).read_bytes()}), values, **options)


def noted(panel):
    return " ".join(panel.notes)


def test_a_minus_after_the_number_is_read():
    returns = as_table(opened("trailing_minus.csv", "returns")).returns
    assert returns["Bonds"] == [-0.0107, -0.0031, 0.0112, 0.0045]


@pytest.mark.parametrize("options", [{}, {"date_column": "yyyyq"}])
def test_a_year_and_a_quarter_are_no_serial_number(options):
    panel = opened("yyyyq.csv", "returns", **options)
    assert (panel.dates == pd.date_range("2001", periods=16, freq="QS")).all()


def test_a_name_may_run_down_several_rows():
    panel = opened("stacked_header.xlsx", columns=["Real Total Return Price"])
    assert panel.returns.ravel() == pytest.approx([0.01] * 13, abs=1e-6)
    assert panel.periods_per_year == 12


def test_headings_over_groups_of_columns_are_passed_over():
    panel = opened("group_headings.xlsx", "returns", asset_column="Country", value_column="Equity")
    assert panel.assets == ("Northland", "Southland")
    assert (panel.span.start, panel.span.end) == ("2001-01-01", "2006-01-01")
    assert panel.returns[0].tolist() == [0.065, 0.032]
    assert "left out: Bonds, CPI" in noted(panel)


def test_fields_merged_over_tickers_are_read():
    BOTH.swaplevel(axis=1).sort_index(axis=1).to_excel(buffer := io.BytesIO())
    assert as_table(read(buffer.getvalue(), "prices")) == as_table(read(BOTH.to_csv(), "prices"))


def test_xls_and_ods_are_read():
    assert opened("legacy.xls").returns.ravel() == pytest.approx([0.02, -0.02])
    assert as_table(read(spreadsheet(CELLS))).model_dump() == TABLE
    assert "save it as xlsx" in refused("xml_2003.xls")[1]


def test_a_small_ods_that_would_take_all_memory_is_refused():
    assert "The workbook cannot be read" in refusal(spreadsheet([[1]], repeats=9_500))[1]


def test_columns_without_names_are_numbered_on_request():
    assert refused("no_header.xlsx", "returns", periods_per_year=52)[0] == "/header"
    panel = opened("no_header.xlsx", "returns", periods_per_year=52, header=False)
    assert (panel.assets, len(panel)) == (("1", "2", "3"), 14)
    assert panel.returns[0].tolist() == [-0.0352, 0.0147, -0.0005]
    assert read(BODY, header=False).assets == ("2", "3")


def test_quotes_in_another_language_ask_for_the_close():
    pointer, detail = refused("dutch.csv")
    assert (pointer, "Laatste" in detail) == ("/value_column", True)
    panel = opened("dutch.csv", value_column="Laatste")
    assert panel.assets == ("dutch",)
    assert panel.returns[:2, 0] == pytest.approx([0.05, 1 / 21])


def test_a_header_with_another_separator_is_named():
    assert "a header with another separator" in refused("mixed_separator_header.csv")[1]
    panel = opened("mixed_separator_header.csv", header=False, value_column="6")
    assert panel.returns.ravel() == pytest.approx([0.1, 0.1])


def test_a_row_that_is_repeated_is_read_once():
    panel = opened("repeated_row.csv")
    assert panel.returns.ravel() == pytest.approx([0.1, 0.1])
    assert "repeat an earlier one, and were left out: row 5" in noted(panel)
    twice = pd.concat([LONG, LONG[:3]]).to_csv()
    assert as_table(read(twice, "prices")) == as_table(read(LONG.to_csv(), "prices"))


def test_logarithmic_returns_are_asked_about_and_converted():
    assert refused("log_returns.csv", "returns")[0] == "/return_type"
    assert refusal("Continuously compounded returns\n" + CLEAN)[0] == "/return_type"
    growth = (1 + opened("log_returns.csv", "returns", return_type="log").returns).prod()
    assert growth == pytest.approx(1)
    assert opened("log_returns.csv", "returns", return_type="simple").returns[0, 0] == 0.1
    panel = read((100 * FRAME).to_csv(), unit="percent", return_type="log", signals=["b"])
    assert panel.returns[0] == pytest.approx([np.exp(0.01) - 1, -2])


def test_markets_stamped_in_utc_join_on_their_own_days():
    files = [FILES / "utc_frankfurt.csv", FILES / "utc_new_york.csv"]
    for options in {}, {"time_zone": "Europe/Berlin"}:
        panel = outpace.read(files, values="prices", **options)
        assert (panel.dates == pd.bdate_range("2023-05-02", periods=29)).all()
        np.testing.assert_array_equal(*panel.returns.T)


WRITERS = {
    "text": pd.DataFrame.to_csv,
    "parquet": pd.DataFrame.to_parquet,
    "unix": lambda frame: frame.set_axis(frame.index.as_unit("s").asi8).to_csv(index_label="date"),
}


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize(
    ("zone", "frequency", "time", "is_asked"),
    [
        ("Europe/London", "B", "00:00", False),
        ("Asia/Kolkata", "B", "00:00", False),
        ("America/New_York", "B", "16:00", False),
        ("America/New_York", "MS", "00:00", False),
        ("Asia/Tokyo", "B", "00:00", True),
        ("Europe/Berlin", "MS", "00:00", True),
        ("Europe/Berlin", "D", "00:00", True),
    ],
)
def test_a_time_in_utc_gets_its_local_day_or_a_question(form, zone, frequency, time, is_asked):
    days = pd.date_range("2021-03-01", periods=40, freq=frequency, name="date")
    stamps = (days + pd.Timedelta(f"{time}:00")).tz_localize(zone).tz_convert("UTC")
    content = WRITERS[form](pd.DataFrame({"a": 0.001}, stamps))
    if is_asked:
        assert refusal(content)[0] == "/time_zone"
    else:
        assert (read(content).dates == days).all()
    assert (read(content, time_zone=zone).dates == days).all()


def test_an_unknown_time_zone_is_refused():
    assert refusal(CLEAN, time_zone="../Mars")[0] == "/time_zone"


@pytest.mark.parametrize("language", ["fr", "es", "nl", "pl", "cs", "sv", "fi", "tr", "el", "ru"])
@pytest.mark.parametrize("form", ["d MMM y", "EEEE d MMMM y", "LLLL y"])
def test_months_are_read_in_other_languages(language, form):
    days = pd.date_range("2020", periods=12, freq="MS")
    labels = [format_date(day, form, language) for day in days]
    assert (read(pd.DataFrame({"a": 0.01}, labels).to_csv()).dates == days).all()


def test_months_in_an_unknown_language_are_refused():
    detail = refusal(dated("31 Ionawr 2020", "29 Chwefror 2020", "31 Mawrth 2020"))[1]
    assert "such as 2001-07-31" in detail


CPI = "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec,HALF1\n" + "".join(
    ",".join(map(str, [2020 + year, *range(250 + 12 * year, 263 + 12 * year)])) + "\n"
    for year in range(2)
)


def test_a_price_index_with_a_row_a_year_is_one_monthly_series():
    assert refusal(CPI, "returns")[0] == "/values"
    panel = read(CPI, "prices", asset="cpi")
    assert (len(panel), panel.returns[0, 0]) == (23, pytest.approx(1 / 250))
    assert "left out: HALF1" in noted(panel)
    for content in zipped({"cpi.csv": CPI}), CPI, CPI.replace("Year", "Jaar"):
        assert as_table(read(content, signals=["cpi"])).returns == {"cpi": [*range(250, 274)]}


OIL = FRAME.assign(a=[60, -37, 55], b=[3000, 3100, 2900]).to_csv()


@pytest.mark.parametrize("values", ["prices", "returns"])
@pytest.mark.parametrize(
    "content", [OIL, CPI, CLEAN, "date,Total Return\n202001,100\n202002,101\n202003,103"]
)
def test_advice_to_change_values_never_leads_back(content, values):
    pointers = []
    for each in values, {"prices": "returns", "returns": "prices"}[values]:
        try:
            read(content, each)
        except outpace.OutpaceError as error:
            pointers.append(error.errors[0].pointer)
    assert pointers != ["/values", "/values"]


def test_figures_that_are_neither_prices_nor_returns_say_so():
    detail = refusal(OIL, "prices")[1]
    assert "As prices: -37 in a at 2020-02-29 cannot be a price. As returns: The numbers" in detail
    assert "values=" not in detail


def hiding_a_sheet():
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=CELLS, Old=CELLS)))
    book["Old"].sheet_state = "hidden"
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


LEFT_OUT = {
    "paid": FRAME.assign(paid=FRAME.index + pd.Timedelta(days=3))[["paid", "a", "b"]]
    .reset_index()[["date", "paid", "a", "b"]]
    .to_csv(index=False),
    "Year": FRAME.assign(Year=2020).to_csv(),
    "column 4": CLEAN.replace("0.04", "0.04,checked"),
    "row 1 (Weight": "Weight,0.6,0.4\n" + CLEAN,
    "row 1 (Shares": "Shares,60,40\n" + CLEAN,
    "row 2 (Fee": HEADER + "Fee,0.1,0.2\n" + BODY,
    "row 1 (Units": "Units,10,20\n\n" + CLEAN,
    "row 3 (closed": HEADER + ROWS[0] + "closed\n" + ROWS[1] + ROWS[2],
    "row 6 (Best": CLEAN + "\nBest,0.03,0.06\n",
    "row 1 (Fee": "Fee,0.1\n" + FRAME.T.to_csv(),
    "rating": FRAME.assign(rating=["AA", "AA", "AAA"]).T.to_csv(),
    "Old": hiding_a_sheet(),
    "prices.xml": zipped({"a.csv": CLEAN, "prices.xml": "<a/>"}),
}


@pytest.mark.parametrize("place", LEFT_OUT)
def test_nothing_leaves_a_file_unmentioned(place):
    panel = read(LEFT_OUT[place])
    assert as_table(panel).model_dump() == TABLE
    assert f"left out: {place}" in noted(panel)


def test_the_fields_that_are_not_read_are_named():
    for frame in BOTH["IBB"], BOTH, LONG:
        assert "left out: Open, High, Low, Close, Volume." in noted(read(frame.to_csv(), "prices"))


@pytest.mark.parametrize("other", ["US\xa0é", "US\u202fé", "US\té", "US e\u0301", "US é\u200b"])
def test_names_that_differ_in_the_kind_of_space_or_accent_are_one(other):
    long = f"date,fund,ret\n202001,US é,0.01\n202002,{other},0.02\n202003,US é,0.03\n"
    assert as_table(read(long)).returns == {"US é": [0.01, 0.02, 0.03]}
    wide = FRAME.rename(columns={"a": other})
    for content in wide.to_csv(), wide.to_parquet():
        assert read(content, columns=[other.replace("\t", " ")]).assets == ("US é",)
    assert "More than one column" in refusal(wide.rename(columns={"b": "US é"}).to_csv())[1]


@pytest.mark.parametrize("control", ["\0", "\x1b", "\x7f", "\x9b"])
def test_no_control_character_comes_out(control):
    name = f"a{control}b"
    for content in (
        FRAME.rename(columns={"a": name}).to_parquet(),
        LONG.rename(index={"IBB": name}).to_parquet(),
        json.dumps({"dates": TABLE["dates"], "prices": {name: [1, 2, 3]}}),
    ):
        assert "'a\u2400b' has a control character" in refusal(content, "prices")[1]
    assert "left out: a\u2400b" in noted(read(FRAME.assign(**{name: "text"}).to_parquet()))


def test_aligned_names_may_have_a_space_in_them():
    aligned = CLEAN.replace(",a", ",US stocks")
    assert read(aligned.replace(",", "   ")).assets == ("US stocks", "b")
    assert "Spaces separate the columns" in refusal(aligned.replace(",", " "))[1]


def test_a_stray_quotation_mark_swallows_no_rows():
    text = FRAME.assign(note=["Xone", "two", "threeX"]).to_csv().replace("X", '"')
    assert "Row 2 opens a quotation mark" in refusal(text)[1]


def test_dashes_under_the_names_of_undated_returns_are_no_period():
    assert len(read("a,b\n-,-\n0.01,0.02\n-,-\n0.03,0.04", periods_per_year=12)) == 3
    assert as_table(read("a\nNA\n0.01", periods_per_year=12)).returns == {"a": [None, 0.01]}


def test_a_short_table_is_found_above_many_empty_rows():
    assert as_table(read(CLEAN + ",,\n" * 5000)).model_dump() == TABLE


def test_a_lone_close_is_no_return_however_small():
    assert refusal("date,Close\n202001,0.001\n202002,0.0011")[0] == "/values"


def test_a_table_with_no_rows_beside_another_is_refused():
    text = "date,a,date,b\n,,202001,0.01\n,,202002,0.02"
    assert "Column 1 is headed as dates, and is empty" in refusal(text)[1]


def test_midnight_is_the_date_as_written_in_any_time_zone():
    for zone in "Z", "+09:00":
        text = dated(*(f"{day}T00:00:00{zone}" for day in TABLE["dates"]))
        assert as_table(read(text, time_zone="America/New_York")).model_dump() == TABLE


@pytest.mark.parametrize("encoding", ["punycode", "unicode_escape", "hex", "ascii"])
def test_an_encoding_that_does_not_fit_is_refused(encoding):
    assert refusal(CLEAN.replace(",a", ",é"), encoding=encoding)[0] == "/encoding"
