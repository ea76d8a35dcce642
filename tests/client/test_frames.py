import numpy as np
import pandas as pd
import pytest

import outpace
from outpace.client import frames


def test_an_rcnn_result_has_a_row_for_each_test_and_each_date(history, quick_job):
    result = outpace.run(quick_job, history).result
    figures, series = frames.figures(result), frames.series(result)
    assert list(figures.objective) == [result.holdout.objective, result.resampled.objective]
    gain = result.holdout.gain_over_benchmark
    assert figures.loc["holdout", "gain_over_benchmark.low"] == gain.low
    stocks = series["resampled.weights.stocks.p50"]
    assert stocks[0] == pytest.approx(result.opening_weights["stocks"], abs=1e-4)
    assert np.isnan(stocks[2])


@pytest.mark.parametrize("dated", [True, False])
def test_a_backtest_lines_up_with_its_data(history, dated):
    history = history if dated else history.set_axis(range(1, 241))
    held = {"benchmark": {"type": "constant", "weights": {"stocks": 1}}}
    job = {"kind": "backtest", "strategies": held, "benchmark": {"bonds": 1}}
    result = outpace.run(job, history, periods_per_year=12).result
    grown = frames.series(result)["strategies.benchmark.wealth"].pct_change()
    assert (grown.loc[history.index] - history["stocks"]).abs().max() < 1e-12
    totals = (1 + history[["stocks", "bonds"]]).prod() - 1
    assert list(frames.figures(result).total_return) == pytest.approx(list(totals))


def test_dotted_columns_become_the_entries_of_a_state():
    frame = pd.DataFrame({"time": [0, 1], "holdings.BRK.B": [None, 3], "prices.7203.T": [5, 6]})
    assert frames.as_states(frame) == [
        {"time": 0, "holdings": {}, "prices": {"7203.T": 5}},
        {"time": 1, "holdings": {"BRK.B": 3}, "prices": {"7203.T": 6}},
    ]
