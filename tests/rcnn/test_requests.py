"""What a request means, what is refused, and what must not change the answer."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import outpace
from outpace.errors import InvalidRequestError
from outpace.rcnn.problem import ControlProblem, Stream
from outpace.scenarios.bootstrap import Bootstrap


def test_the_order_of_columns_and_keys_changes_nothing(history, quick_job):
    reordered = quick_job | {"benchmark": {"bonds": 0.4, "stocks": 0.6}}
    assert (
        outpace.run(reordered, history.iloc[::-1, ::-1]).result
        == outpace.run(quick_job, history).result
    )


def test_the_unit_of_money_changes_no_weight(history, quick_job):
    small, large = (
        outpace.run(quick_job | {"initial_wealth": each}, history).result for each in (100, 2.3e9)
    )
    assert large.opening_weights == small.opening_weights
    assert large.resampled.quantiles.weights == small.resampled.quantiles.weights
    assert large.verdict.status == small.verdict.status
    assert large.expected_gain == small.expected_gain
    assert large.resampled.objective == pytest.approx(small.resampled.objective * 2.3e7**2)


def test_the_filled_in_request_repeats_the_result(history, quick_job):
    del quick_job["seed"]
    first = outpace.run(quick_job, history)
    filled = first.request.model_dump(mode="json")
    assert None not in [
        filled["seed"],
        filled["rebalances_per_year"],
        *filled["scenarios"].values(),
    ]
    assert outpace.run(filled, history).result == first.result
    assert outpace.run(filled | {"seed": filled["seed"] + 1}, history).result != first.result


def test_training_selection_and_test_paths_come_from_separate_streams(
    history, quick_job, monkeypatch
):
    drawn, keys, draw, key = set(), {}, Bootstrap.draw, ControlProblem.key
    monkeypatch.setattr(
        Bootstrap, "draw", lambda self, k, *rest: drawn.add(k) or draw(self, k, *rest)
    )
    monkeypatch.setattr(
        ControlProblem, "key", lambda self, stream: keys.setdefault(stream, key(self, stream))
    )
    outpace.run(quick_job | {"holdout_fraction": 0}, history)
    assert drawn == {keys[each] for each in (Stream.TRAINING, Stream.SELECTION, Stream.TEST)}
    assert len(drawn) == 3


def test_progress_only_rises_and_names_its_stages(history, quick_job):
    reports = []
    outpace.run(quick_job, history, progress=lambda *report: reports.append(report))
    shares, stages = zip(*reports, strict=True)
    assert list(shares) == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert {"training", "testing", "holdout"} <= set(stages)


def test_the_callers_torch_settings_are_neither_needed_nor_changed(history, quick_job):
    threads, expected = torch.get_num_threads(), outpace.run(quick_job, history).result
    with torch.no_grad():
        assert outpace.run(quick_job, history).result == expected
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize(
    ("start", "end", "span"),
    [
        ("2001", "2009", ("2001-01-31", "2009-12-31")),
        (2001, "2009-02", ("2001-01-31", "2009-02-28")),
        ("2001-01-31", "2009-02-27", ("2001-01-31", "2009-01-31")),
    ],
)
def test_start_and_end_are_inclusive(history, quick_job, start, end, span):
    tested = outpace.run(
        quick_job | {"data": {"start": start, "end": end}}, history
    ).result.resampled
    assert (tested.tested_on.start, tested.tested_on.end) == span


def test_undated_data_is_cut_by_row_number(history, quick_job):
    quick_job["data"] = {"start": 11, "end": 200}
    result = outpace.run(quick_job, history.reset_index(drop=True), periods_per_year=12).result
    assert result.resampled.tested_on.model_dump() == {"start": 11, "end": 200, "periods": 190}
    assert result.holdout.tested_on.model_dump() == {"start": 144, "end": 200, "periods": 57}


@pytest.mark.parametrize(
    ("frequency", "periods_per_year", "steps"),
    [("B", 252, 24), ("W", 52, 24), ("QE", 4, 8), ("YE", 1, 2)],
)
def test_any_frequency_compounds_to_the_horizon(quick_job, frequency, periods_per_year, steps):
    dates = pd.date_range("1950", periods=60, freq=frequency)
    history = pd.DataFrame({"stocks": 0.001, "bonds": 0.001}, dates)
    found = outpace.run(quick_job, history).result.resampled
    assert found.median_annual_return == pytest.approx(1.001**periods_per_year - 1, abs=1e-5)
    assert len(found.quantiles.times) == steps + 1
    assert found.quantiles.times[-1] == 2


def test_a_late_starter_is_named_with_its_dates(history, quick_job):
    history.iloc[:2, 2] = np.nan
    with pytest.raises(InvalidRequestError, match=r"bills \(2 from 2000-01-31 to 2000-02-29\)"):
        outpace.run(quick_job, history)
    assert (
        outpace.run(
            quick_job | {"data": {"start": "2000-03"}}, history
        ).result.resampled.tested_on.periods
        == 238
    )


@pytest.mark.parametrize(
    ("changes", "pointer", "cause"),
    [
        ({"benchmark": {"stocks": 60, "bonds": 40}}, "/benchmark", "sum to 100"),
        ({"benchmark": {"stock": 1}}, "/benchmark", "Did you mean 'stocks'"),
        ({"data": {"assets": ["stocks", "gold"]}}, "/data/assets", "'gold'"),
        ({"data": {"assets": ["stocks", "stocks"]}}, "/data/assets", "twice"),
        ({"data": {"start": "2030"}}, "/data/start", "runs from 2000-01-31"),
        ({"data": {"end": "01/02/2010"}}, "/data/end", "not a date"),
        ({"data": {"end": "2000-06"}}, "/data", "6 periods"),
        ({"horizon": 5}, "/horizon", "Unknown field"),
        ({"horizon_years": 0.12}, "/horizon_years", "whole number"),
        ({"horizon_years": float("nan")}, "/horizon_years", "finite"),
        ({"rebalances_per_year": 52}, "/rebalances_per_year", "12 periods a year"),
        ({"constraints": {"max_long": 130}}, "/constraints/max_long", "less than or equal"),
        ({"objective": {"beta": 3}}, "/objective/beta", "less than or equal"),
        ({"scenarios": {"block_size": 500}}, "/scenarios/block_size", "only 240"),
        ({"network": {"hidden": [256] * 3}}, "/network/hidden", "parameters"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(history, quick_job, changes, pointer, cause):
    with pytest.raises(InvalidRequestError, match=cause) as refusal:
        outpace.run(quick_job | changes, history)
    assert [error.pointer for error in refusal.value.errors] == [pointer]


def test_the_first_job_of_a_process_runs_torch_on_one_thread_like_the_rest():
    script = """
import numba, torch
from outpace.compute.threads import reproducible
with reproducible():
    numba.get_num_threads()
    print(torch.get_num_threads())"""
    environment = os.environ | {"NUMBA_NUM_THREADS": "3"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"1\n"
