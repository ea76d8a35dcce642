"""Scenario sets, as economic scenario generators write them."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

import outpace
from outpace.data import files
from outpace.data.export import write_csv, write_json
from outpace.data.reading import pieces
from outpace.data.stored import load_panel, stored_parts
from outpace.errors import InvalidDataError, InvalidRequestError


def generated(paths, months, seed=0):
    """A row for each path and month."""
    returns = np.random.default_rng(seed).normal([0.007, 0.001], [0.04, 0.001], (paths * months, 2))
    index = pd.MultiIndex.from_product(
        [range(1, paths + 1), range(1, months + 1)], names=["scenario", "month"]
    )
    return pd.DataFrame(returns.round(6), index, ["stocks", "bills"]).reset_index()


TABLE = generated(12, 24)
RETURNS = TABLE[["stocks", "bills"]].to_numpy().reshape(12, 24, 2)
OPENING = pd.DataFrame({"scenario": range(1, 13), "month": 0})
MONTH_ENDS = pd.date_range("2030-01-31", periods=24, freq="ME")


def csv(table, **options):
    return table.to_csv(index=False, **options).encode()


def read(source, **options):
    return outpace.read(source, **{"values": "returns", "path_column": "scenario"} | options)


def with_periods(**columns):
    return csv(TABLE.drop(columns="month").assign(**columns))


def workbook(table):
    table.to_excel(content := io.BytesIO(), index=False)
    return content.getvalue()


def in_percent(table):
    return table.assign(stocks=100 * table["stocks"], bills=100 * table["bills"]).round(4)


FORMS = {
    "plain": (csv(TABLE), {}),
    "with pandas' index": (TABLE.to_csv().encode(), {}),
    "shuffled": (csv(TABLE.sample(frac=1, random_state=0)), {}),
    "with a title": (b"Calibration of December\n\n" + csv(TABLE) + b"\n\n", {}),
    "german": (csv(TABLE, sep=";", decimal=",", lineterminator="\r\n"), {}),
    "percent": (csv(in_percent(TABLE)), {"unit": "percent"}),
    "named paths": (csv(TABLE.assign(scenario=TABLE["scenario"].map("S{:03}".format))), {}),
    "a column of words": (csv(TABLE.assign(economy="USD area")), {}),
    "dates": (with_periods(Date=np.tile(MONTH_ENDS, 12)), {}),
    "yyyymm": (with_periods(period=np.tile(MONTH_ENDS.strftime("%Y%m"), 12)), {}),
    "year and month": (
        with_periods(Month=np.tile(MONTH_ENDS.month, 12), Year=np.tile(MONTH_ENDS.year, 12)),
        {},
    ),
    "time in years": (with_periods(Time=(TABLE["month"] / 12).round(4)), {}),
    "steps": (with_periods(Timestep=TABLE["month"]), {"periods_per_year": 12}),
    "no periods": (with_periods(), {"periods_per_year": 12}),
    "an empty month 0": (csv(pd.concat([OPENING, TABLE])), {}),
    "a month 0 of zeros": (csv(pd.concat([OPENING, TABLE]).fillna(0)), {}),
    "two files": ([csv(TABLE[:120]), gzip.compress(csv(TABLE[120:]))], {}),
    "parquet": (TABLE.to_parquet(), {}),
    "xlsx": (workbook(TABLE), {}),
    "json": (TABLE.to_json(orient="records").encode(), {}),
    "utf-16": (csv(TABLE).decode().encode("utf-16"), {}),
    "a frame": (TABLE, {}),
    "an indexed frame": (TABLE.set_index(["scenario", "month"]), {}),
}


@pytest.fixture(params=["whole", "in pieces"])
def cut(request, monkeypatch):
    if request.param == "in pieces":
        for module in files, pieces:
            monkeypatch.setattr(module, "PIECE_BYTES", 2000)
        monkeypatch.setattr(pieces, "PIECE_CELLS", 300)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_paths(form, cut):
    source, options = FORMS[form]
    panel = read(source, **options)
    assert (panel.assets, panel.periods_per_year) == (("stocks", "bills"), 12)
    np.testing.assert_allclose(panel.by_path, RETURNS, atol=1e-15)


def test_index_levels_become_returns_within_each_path():
    levels = TABLE.assign(**(1 + TABLE[["stocks", "bills"]]).groupby(TABLE["scenario"]).cumprod())
    table = pd.concat([OPENING.assign(stocks=1.0, bills=1.0), levels])
    table["rate"] = 0.03 + table["month"] * table["scenario"] / 1e4
    panel = read(csv(table), values="prices", signals=["rate"])
    np.testing.assert_allclose(panel.by_path[..., :2], RETURNS, atol=1e-14)
    assert panel.opening_signals == {"rate": 0.03}
    assert panel.by_path[1, 0, 2] == pytest.approx(0.0302)


def test_it_is_summarised_stored_and_downloaded_as_a_set():
    panel = load_panel(b"".join(stored_parts(read(TABLE, benchmarks=["bills"]))))
    summary = panel.summary()
    assert (summary.paths, summary.periods, summary.benchmarks) == (12, 24, ["bills"])
    compound = np.prod(1 + RETURNS[..., 0]) ** (1 / 24) - 1
    assert summary.statistics["stocks"].annual_return == pytest.approx(compound)
    write_csv(panel, out := io.BytesIO())
    for again in out.getvalue(), panel.to_frame():
        assert (read(again, path_column="path", periods_per_year=12).by_path == RETURNS).all()
    write_json(panel, out := io.BytesIO())
    with pytest.raises(InvalidDataError, match="is a scenario set"):
        outpace.read(out.getvalue(), periods_per_year=12)


def changed(row, column, value):
    table = TABLE.astype({column: object})
    table.loc[row, column] = value
    return csv(table)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (csv(TABLE.drop(index=50)), {}, "all 24 periods, but path 3 has 23"),
        (csv(TABLE[TABLE["month"] != 7]), {}, "month goes from 6 to 8"),
        ([csv(TABLE), csv(TABLE)], {}, "Path 1 has more than one row for its period 1"),
        ([csv(TABLE), csv(TABLE.drop(columns="bills"))], {}, "the same columns"),
        (changed(250, "stocks", None), {}, "stocks has no figure in row 11 of path 11"),
        (changed(250, "stocks", "oops"), {}, "Row 252 of stocks holds 'oops'"),
        (changed(250, "scenario", None), {}, "Row 252 has nothing in scenario"),
        (changed(250, "stocks", -1.5), {}, "stocks at row 11 of path 11 is a loss of over 100%"),
        (csv(TABLE) + b"13,1,0,01,0,002\n", {}, "Row 290 has a cell in column 5"),
        (csv(in_percent(TABLE)), {}, "unit=percent"),
        (with_periods(), {}, "give periods_per_year"),
        (csv(TABLE), {"periods_per_year": 1}, "shows 12 a year"),
        (csv(TABLE), {"path_column": "trial"}, "must be one of: scenario, month"),
        (csv(TABLE), {"asset": "a"}, "leave out asset"),
        (csv(TABLE), {"path_column": None}, "path_column"),
        (with_periods(), {"path_column": None, "periods_per_year": 12}, "path_column=scenario"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_fault_is_named(source, options, cause, cut):
    with pytest.raises(InvalidDataError, match=cause):
        read(source, **options)


@pytest.mark.parametrize(
    "job",
    [
        {"kind": "rcnn", "benchmark": {"stocks": 1}},
        {"kind": "deep_portfolio", "index": "stocks"},
        {"kind": "backtest", "strategies": {"a": {"type": "constant", "weights": {"stocks": 1}}}},
        {
            "kind": "sweep",
            "job": {"kind": "rcnn", "benchmark": {"stocks": 1}},
            "vary": {"horizon_years": [1, 2]},
        },
    ],
    ids=lambda job: job["kind"],
)
def test_no_job_takes_a_set_for_one_history(job):
    with pytest.raises(InvalidRequestError, match=r'12 paths, not one history.*"type": "paths"'):
        outpace.run(job, read(TABLE))


def test_nothing_is_derived_from_a_set():
    with pytest.raises(InvalidRequestError, match="not one history"):
        outpace.derive(read(TABLE), periods_per_year=1)
