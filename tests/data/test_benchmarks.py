"""Columns that are compared with, and held only where a job asks for it."""

import pytest

import outpace
from outpace.errors import OutpaceError
from tests.data.copies import stored_and_loaded

LEAST_RISK = {"kind": "backtest", "strategies": {"s": {"type": "minimum_variance"}}}


def held(result):
    return set(result.strategies["s"].weights)


def test_a_liability_is_not_held_unless_it_is_named(history, quick_job):
    frame = history.rename(columns={"bills": "liability"})
    job = quick_job | {"benchmark": {"liability": 1}, "holdout_fraction": 0}
    outcome = outpace.run(job, frame, benchmarks=["liability"])
    assert outcome.policy.terms.assets == ["stocks", "bonds"]
    job |= {"data": {"assets": ["stocks", "liability"]}}
    outcome = outpace.run(job, frame, benchmarks=["liability"])
    assert outcome.policy.terms.assets == ["stocks", "liability"]


def test_the_sample_s_index_is_not_held():
    data = {"dataset": "sample-sp500", "start": "2021"}
    assets = held(outpace.run(LEAST_RISK | {"data": data}).result)
    assert (len(assets), "SP500" in assets) == (20, False)


def test_the_mark_outlasts_storing_joining_and_deriving(history):
    index = outpace.read(history[["stocks"]], values="returns", asset="index", benchmarks=["index"])
    others = outpace.read(history[["bonds", "bills"]], values="returns")
    derived = outpace.derive(
        [stored_and_loaded(index), others], periods_per_year=4, deflate_by="bills"
    )
    summary = stored_and_loaded(derived).summary()
    assert (summary.assets, summary.benchmarks) == (["bonds"], ["index"])
    assert list(summary.statistics) == ["index", "bonds"]


def test_benchmarks_are_read_beside_the_chosen_columns(history):
    options = {"values": "returns", "columns": ["bonds"], "benchmarks": ["stocks"]}
    panel = outpace.read(history.to_csv().encode(), **options)
    assert (panel.assets, panel.holdable) == (("stocks", "bonds"), ["bonds"])


def test_an_excess_benchmark_is_funded_too(history):
    panel = outpace.read(history, values="returns", benchmarks=["stocks"])
    funded = outpace.derive(panel, risk_free="bills").to_frame()["stocks"]
    assert funded.to_numpy() == pytest.approx(history["stocks"] + history["bills"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"benchmarks": ["stock"]}, "Did you mean 'stocks'"),
        ({"benchmarks": ["bills"], "signals": ["bills"]}, "signals, not returns: bills"),
    ],
)
def test_a_benchmark_must_be_a_column_of_returns(history, options, cause):
    with pytest.raises(OutpaceError, match=cause) as caught:
        outpace.read(history, values="returns", **options)
    assert caught.value.errors[0].pointer == "/benchmarks"
