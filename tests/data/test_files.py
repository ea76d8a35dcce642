import json

import numpy as np
import pandas as pd
import pytest
from arch.data import frenchdata

from outpace.data.files import read_file, write_csv
from outpace.data.frames import from_frame
from outpace.data.panel import Panel
from outpace.data.samples import SAMPLES
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions

CLEAN = "date,a,b\n2020-01-31,0.01,-0.02\n2020-02-29,0.03,0.04\n2020-03-31,-0.05,0.06\n"
TABLE = {
    "dates": ["2020-01-31", "2020-02-29", "2020-03-31"],
    "returns": {"a": [0.01, 0.03, -0.05], "b": [-0.02, 0.04, 0.06]},
}


def read(text, values="returns", **options):
    content = text if isinstance(text, bytes) else text.encode()
    return read_file(content, ReadOptions(values=values, **options))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        json.dumps(TABLE),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("date", ""),
        CLEAN + ",,\n\n",
        CLEAN.replace("2020-0", "20200").replace("-31", "31").replace("-29", "29"),
        CLEAN.replace("31,", "31 00:00:00+09:00,").replace("29,", "29 00:00:00+09:00,"),
        "\n".join(CLEAN.splitlines()[:1] + CLEAN.splitlines()[:0:-1]),
    ],
)
def test_ordinary_forms_give_the_same_table(text):
    panel = read(text)
    assert panel.table().model_dump() == TABLE
    assert (panel.periods_per_year, panel.notes) == (12, ())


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
    assert panel.table().returns == {"vix": [35, 18], "a": [pytest.approx(0.1), 1]}
    assert Panel.from_bytes(panel.to_bytes()).summary().signals == ["vix"]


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
    assert panel.table().returns["bonds"][0] is None
    assert "bonds (at 2000-01-31)" in panel.notes[0]
    assert "2004-02-29 to 2004-06-30" in panel.notes[1]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (CLEAN, {"values": None}, "values=returns or values=prices"),
        (CLEAN, {"values": "prices"}, "-0.02 in b at 2020-01-31 cannot be a price"),
        (CLEAN, {"periods_per_year": 252}, "the dates give 12"),
        (CLEAN.replace("0.0", "10."), {}, "too large for decimal returns"),
        ("a\n" + "0.2\n" * 24, {"periods_per_year": 12}, "unit=percent"),
        (CLEAN.replace("-0.05", "-1.05"), {}, "-1.05 in a at 2020-03-31 is a loss of over 100%"),
        (CLEAN.replace("0.03", "3%"), {}, "Row 2 of a holds '3%'"),
        (CLEAN.replace("0.03", "inf"), {}, "not a finite number"),
        (CLEAN.replace(",b", ",a"), {}, "More than one column is named a"),
        (CLEAN.replace(",b", ","), {}, "needs a name"),
        (CLEAN.replace("02-29", "01-31"), {}, "More than one row is dated 2020-01-31"),
        (CLEAN.replace("02-29", "02-30"), {}, "Row 2 has '2020-02-30'"),
        (CLEAN.replace("2020-01-31", "01/02/2020"), {}, "year first"),
        (CLEAN.replace(",", ";"), {}, "commas"),
        (CLEAN.replace("-0.02", "-0,02"), {}, "do not fit the header"),
        (CLEAN.replace("0.04", "0,04"), {}, "do not fit the header"),
        (CLEAN.split("\n", 1)[1], {}, "must name the columns"),
        (CLEAN.encode("utf-16"), {}, "not UTF-8"),
        (
            "date,a\n43861,10\n43890,11\n43921,12",
            {"values": "prices", "periods_per_year": 12},
            "'43861'",
        ),
        ("a,b\n0.1,0.2", {}, "give periods_per_year"),
        ("date,a", {}, "0 rows"),
        ("", {}, "must name the columns"),
        ("[1, 2]", {}, "Send"),
        ('{"returns": {"a": [0.1], "a": [0.2]}}', {}, "More than one key"),
        ('{"returns": {"a": [0.1], "b": []}}', {}, "a 1, b 0"),
        ('{"returns": {"a": [true]}}', {}, "holds 'True'"),
        ('{"prices": {"a": [1, 2]}}', {}, "the JSON holds prices"),
        ('{"returns": ', {}, "cannot be read"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, options, cause):
    with pytest.raises(InvalidDataError, match=cause):
        read(text, **options)


@pytest.mark.parametrize("dated", [True, False])
def test_a_panel_survives_storage_and_export(history, dated):
    history = history / 3 if dated else history.reset_index(drop=True)
    panel = from_frame(history, ReadOptions(values="returns", periods_per_year=12))
    for copy in Panel.from_bytes(panel.to_bytes()), read(write_csv(panel), periods_per_year=12):
        assert (copy.table(), copy.summary()) == (panel.table(), panel.summary())


def test_an_exported_name_is_no_formula():
    assert write_csv(read(CLEAN.replace(",a", ",=1+1"))).startswith("date,'=1+1,b")


def test_the_sample_is_funded():
    panel, factors = SAMPLES["sample-us-factors"].panel(), frenchdata.load()
    first = {name: series[0] for name, series in panel.table().returns.items()}
    assert first == {"market": 0.0318, "small": 0.0088, "value": 0.0031, "bills": 0.0022}
    assert (len(panel), panel.span.start, panel.notes) == (len(factors), "1926-07-31", ())
