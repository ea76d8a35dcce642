import numpy as np
import pandas as pd
import pytest

import outpace
from outpace.report import compose
from tests.report.reading import Reading, drawn, shown


def holding(**weights):
    return {"type": "constant", "weights": weights}


def backtest(frame, strategies, options=None, **fields):
    request = {"kind": "backtest", "strategies": strategies} | fields
    return outpace.run(request, frame, **(options or {}))


def test_the_tear_sheet_matches_pandas_and_no_cash_flow_counts_as_a_return(history):
    outcome = backtest(history, {"all": holding(stocks=1)}, cash_flows={"per_year": 50})
    reading, returns = Reading.of(outcome), history["stocks"]
    level = (1 + returns).cumprod()
    depths = drawn(reading.charts("Performance")["Drawdown"], "all")
    np.testing.assert_allclose(depths, level / level.cummax().clip(lower=1) - 1, atol=1e-12)
    yearly, volatility, _ = reading.charts("Over time").values()
    grown = (1 + returns).rolling(36).apply(np.prod).dropna()
    np.testing.assert_allclose(drawn(yearly, "all"), grown ** (1 / 3) - 1)
    np.testing.assert_allclose(drawn(volatility, "all"), returns.rolling(36).std()[35:] * 12**0.5)
    year, *months, whole = reading.rows("Over time")[1]
    assert [shown(each) for each in months] == pytest.approx(returns[year].tolist(), abs=5e-4)
    assert shown(whole) == pytest.approx((1 + returns[year]).prod() - 1, abs=5e-4)
    assert "no benchmark" in reading.verdict.detail
    older = Reading.without(outcome, "returns", "periods_per_year")
    assert list(older.charts("Performance")) == ["Wealth, on a log scale"]


@pytest.mark.parametrize(
    ("own", "tone", "words"),
    [
        (lambda market, noise: market + noise + 0.002, "good", "clearly out-earned"),
        (lambda market, noise: market + noise - 0.002, "bad", "clearly earned less"),
        (lambda market, noise: market + noise + 1e-4, "mixed", "No clear gain"),
        (lambda market, noise: 1.5 * market - 1e-4, "mixed", "only by taking more risk"),
        (lambda market, noise: market, "neutral", "in step"),
        (lambda market, noise: market.mask(market == market.min(), -1), "bad", "lost all"),
    ],
)
def test_the_verdict_needs_more_than_luck_or_leverage(history, own, tone, words):
    market, noise = history["stocks"] + 0.004, history["bills"] - history["bills"].mean()
    data = pd.DataFrame({"market": market, "fund": own(market, noise)})
    verdict = Reading.of(backtest(data, {"it": holding(fund=1)}, benchmark={"market": 1})).verdict
    assert (verdict.tone, words in verdict.headline) == (tone, True)


def test_a_policy_is_judged_only_on_the_periods_after_its_training(history, quick_job):
    job = quick_job | {"holdout_fraction": 0, "training": {"steps": 20}}
    options = {"policies": {"p": outpace.run(job, history[:"2009"]).policy}}
    strategies = {"trained": {"type": "policy", "policy": "p"}}
    outcome = backtest(history, strategies, options, benchmark={"stocks": 1})
    reading, fair = Reading.of(outcome), outcome.result.strategies["trained"].out_of_sample
    assert reading.report.basis == "trained, Jan 2010 to Dec 2019, after costs"
    assert shown(reading.tiles["Annual return"]) == pytest.approx(fair.annual_return, abs=5e-4)
    seen = Reading.of(backtest(history[:"2005"], strategies, options))
    assert seen.verdict.headline == "Not tested out of sample"


@pytest.mark.parametrize(
    ("mode", "section"),
    [("rolling", "Every 5-year window"), ("bootstrap", "Resampled 5-year paths")],
)
def test_other_paths_get_a_fan_even_on_undated_data(history, mode, section):
    outcome = backtest(
        history.reset_index(drop=True),
        {"Benchmark": holding(stocks=1.2, bills=-0.2)},
        {"periods_per_year": 12},
        benchmark={"bonds": 1},
        mode={"type": mode, "horizon_years": 5},
    )
    result, reading = outcome.result, Reading.without(outcome, "returns", "periods_per_year")
    (chart,) = reading.charts(section).values()
    assert drawn(chart, "Median").tolist() == result.strategies["Benchmark"].distribution.wealth.p50
    assert drawn(chart, "Benchmark's median").tolist() == result.benchmark.distribution.wealth.p50
    (weights,) = reading.charts("Holdings and drawdowns").values()
    np.testing.assert_allclose(drawn(weights, "bills"), -0.2)


def test_a_long_history_is_thinned_without_losing_its_ends_or_its_trough():
    returns = np.random.default_rng(1).normal(3e-4, 0.01, (9001, 12))
    data = pd.DataFrame(returns, pd.bdate_range("1985-01-01", periods=9001), list("abcdefghijkl"))
    outcome = backtest(data, {name: holding(**{name: 1}) for name in data})
    reading = Reading.of(outcome)
    wealth, drawdown = reading.charts("Performance").values()
    name = wealth.series[0].name
    own = outcome.result.strategies[name]
    assert own.metrics.sharpe == max(
        each.metrics.sharpe for each in outcome.result.strategies.values()
    )
    assert len(wealth.shared) <= 2001
    assert drawn(wealth, name)[[0, -1]].tolist() == [100, own.wealth[-1]]
    assert drawn(drawdown, name).min() == -own.metrics.max_drawdown
    assert len(reading.rows("Performance")) == 12


def test_one_period_is_enough(history):
    outcome = backtest(
        history, {"it": holding(bills=1)}, data={"start": "2019-12"}, benchmark={"bonds": 1}
    )
    reading = Reading.of(outcome)
    assert reading.tiles["Volatility"] == "\N{EN DASH}"
    assert "too few" in reading.verdict.headline


def test_the_best_of_many_lucky_strategies_is_not_called_clear(history):
    """Its lead is 2.5 standard errors: clear on its own, and what luck gives among twenty."""
    noise = history["bills"] - history["bills"].mean()
    lucky = history["stocks"] + noise + 2.5 * noise.sem()
    data = history[["stocks"]].assign(lucky=lucky)

    def tone(rivals):
        held = ["lucky", *["stocks"] * rivals]
        strategies = {
            f"try {number}": {"type": "constant", "weights": {name: 1}}
            for number, name in enumerate(held)
        }
        job = {"kind": "backtest", "benchmark": {"stocks": 1}, "strategies": strategies}
        outcome = outpace.run(job, data)
        return compose(outcome.request, outcome.result, {}).verdict.tone

    assert (tone(0), tone(19)) == ("good", "mixed")
