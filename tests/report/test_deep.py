import numpy as np
import pandas as pd
import pytest

import outpace
from tests.report.reading import Reading, drawn, shown

JOB = {
    "kind": "deep_portfolio",
    "index": "index",
    "sizes": [2, 4],
    "resamples": 10,
    "market_map": {"type": "sparse_factors", "hidden": [2], "penalties": [0.01]},
    "portfolio_map": {"penalties": [0.1]},
    "seed": 1,
}


@pytest.fixture(scope="module")
def stocks():
    random = np.random.default_rng(3)
    returns = random.normal(0, 0.02, (100, 1)) + random.normal(0, 0.01, (100, 6))
    frame = pd.DataFrame(returns, columns=list("ABCDEF"))
    return frame.assign(index=frame.mean(axis=1))


def test_the_four_panels_and_the_holdings_follow_the_data(stocks):
    dated = stocks.set_axis(pd.date_range("2020-01-03", periods=100, freq="W-FRI"))
    outcome = outpace.run(JOB, dated)
    result, reading = outcome.result, Reading.of(outcome)
    encode, calibrate, validate, verify = reading.charts("The deep portfolio").values()
    for ranked in result.ranking[0], result.ranking[-1]:
        own, encoded = (drawn(encode, ranked.asset + each) for each in ("", ", encoded"))
        np.testing.assert_allclose(own, 100 * (1 + stocks[ranked.asset][:70]).cumprod())
        misses = np.subtract(*(each / np.append(100, each[:-1]) for each in (own, encoded)))
        assert np.sqrt(52 * np.mean(misses**2)) == pytest.approx(ranked.distance)
    for chart, rows in (calibrate, stocks[:70]), (validate, stocks[70:]):
        np.testing.assert_allclose(drawn(chart, "index"), (1 + rows["index"]).cumprod() - 1)
    fitted = np.diff(np.log1p(drawn(calibrate, "4 stocks")), prepend=0)
    error = np.sqrt(52 * np.mean((np.expm1(fitted) - stocks["index"][:70]) ** 2))
    assert error == pytest.approx(result.frontier[1].deep.calibration_error)
    errors = [each.tradable.tracking_error for each in result.frontier]
    assert drawn(verify, "Tradable").tolist() == errors
    holdings = {row[0]: shown(row[1]) for row in reading.rows("Holdings")}
    assert holdings == pytest.approx(result.recommended.weights, abs=5e-5)
    assert "It is not a portfolio" in reading.html
    assert len(Reading.without(outcome, "calibration_series").charts("The deep portfolio")) == 4


def test_a_missed_target_is_no_gain(stocks):
    job = JOB | {"target": {"type": "amended", "threshold": -0.02}, "sizes": [3]}
    reading = Reading.of(outpace.run(job, stocks, periods_per_year=52))
    assert reading.verdict.headline == "No clear gain over the index, out of sample"
    assert reading.report.basis == "Out of sample, rows 71 to 100"
    chart = reading.charts("Out of sample")["Portfolio and index"]
    assert drawn(chart, "Target")[-1] > drawn(chart, "index")[-1]
