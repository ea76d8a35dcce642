from statistics import geometric_mean

import numpy as np
import pandas as pd
import pytest

import outpace
from outpace.errors import ConflictError, InvalidRequestError
from outpace.metrics import turnover
from tests.market_data import TRACKING_CASES, index_and_members

STATE = {"states": [{"time": 0, "wealth": 1, "benchmark_wealth": 1}]}


def error(misses):
    return np.sqrt(52 * np.mean(np.square(misses)))


def test_a_planted_index_is_found(deep_job):
    returns = np.random.default_rng(0).normal(0, 0.03, (200, 30))
    market = pd.DataFrame(returns, columns=["A", "B", *(f"N{number}" for number in range(28))])
    market["index"] = 0.6 * market["A"] + 0.4 * market["B"]
    result = outpace.run(deep_job | {"sizes": [2, 5]}, market, periods_per_year=52).result
    tradable = result.frontier[0].tradable
    for weights in tradable.weights, tradable.current.weights:
        assert weights == pytest.approx({"A": 0.6, "B": 0.4}, abs=1e-4)
    assert tradable.selection_frequency == {"A": 1, "B": 1}
    assert result.recommended.size == 2


def test_depth_finds_what_no_linear_portfolio_can(deep_job):
    """Section 5.1: X3 is the benchmark but for rare crashes, which one ReLU cuts off."""
    random = np.random.default_rng(0)
    benchmark = random.normal(0, 0.02, 400).clip(-0.04)
    x3 = np.where(benchmark > -0.04, benchmark, -0.3) + random.normal(0, 0.001, 400)
    market = pd.DataFrame(
        {"index": benchmark, "X2": benchmark + random.normal(0, 0.02, 400), "X3": x3}
    )
    deep_job |= {"sizes": [1, 2], "calibration_periods": 250, "portfolio_map": {}}
    single, both = outpace.run(deep_job, market, periods_per_year=52).result.frontier
    assert single.tradable.weights == {"X2": 1}
    assert both.deep.tracking_error < both.tradable.tracking_error / 4
    assert "not a return that anyone could have earned" in both.deep.label


def test_the_validation_data_reaches_nothing_that_was_calibrated(market, deep_job):
    deep_job["market_map"] = {}
    changed = market.copy()
    changed.iloc[120:] = np.random.default_rng(1).normal(0.01, 0.1, (80, 13))
    one, other = (outpace.run(deep_job, each).result for each in (market, changed))
    assert one.ranking == other.ranking
    assert one.errors.market_penalty == other.errors.market_penalty
    for mine, theirs in zip(one.frontier, other.frontier, strict=True):
        assert mine.tradable.weights == theirs.tradable.weights
        assert mine.tradable.selection_frequency == theirs.tradable.selection_frequency
        assert (mine.deep.cash, mine.deep.options) == (theirs.deep.cash, theirs.deep.options)
        assert mine.tradable.current.weights != theirs.tradable.current.weights


def test_the_figures_follow_from_the_weights(market, deep_job):
    outcome = outpace.run(deep_job | {"target": {"type": "outperform"}}, market)
    later, point = market[120:], outcome.result.frontier[1]
    target = (1 + later["index"]) * 1.01 ** (1 / 52) - 1
    tradable, weights = point.tradable, pd.Series(point.tradable.weights)
    earned = later[weights.index] @ weights
    assert tradable.tracking_error == pytest.approx(error(earned - target))
    yearly = [(1 + each).prod() ** (52 / 80) for each in (earned, later["index"])]
    assert tradable.excess_return == pytest.approx(yearly[0] - yearly[1])
    drifted = ((1 + later[weights.index]) * weights).div(1 + earned, axis=0)
    assert tradable.turnover == pytest.approx(52 * (drifted - weights).abs().sum(axis=1).mean())
    equal = later.drop(columns="index").mean(axis=1)
    assert point.baselines.equal_weight.tracking_error == pytest.approx(error(equal - target))

    for estimate, interval in (
        (tradable.tracking_error, tradable.tracking_error_interval),
        (point.deep.tracking_error, point.deep.tracking_error_interval),
        (tradable.excess_return, tradable.excess_return_interval),
    ):
        assert interval.low < estimate < interval.high
    standard_error = (earned - later["index"]).std() * 52 / 80**0.5 * yearly[0]
    assert interval.high - interval.low == pytest.approx(2 * 1.96 * standard_error, rel=0.3)

    for held, rows in (tradable, 120), (tradable.current, 200):
        policy = outpace.load_policy(outcome.policies[held.policy].to_bytes())
        assert policy.allocate(STATE).allocations[0].weights == held.weights
        assert policy.terms.trained_on.periods == rows
    assert outcome.policy.terms.weights == outcome.result.recommended.weights
    assert any("slightly flattering" in warning for warning in outcome.result.warnings)


def test_turnover_falls_on_drifted_weights():
    assert turnover(np.array([0.5, 0.5]), np.array([[0.1, -0.1]])) == pytest.approx(0.1)


def test_outperforming_weights_aim_above_the_index(market, deep_job):
    deep_job |= {"target": {"type": "outperform", "rate": 0.02}, "sizes": [12]}
    weights, earlier = (
        pd.Series(outpace.run(deep_job, market).result.frontier[0].tradable.weights),
        market[:120],
    )
    assert 52 * (earlier[weights.index] @ weights - earlier["index"]).mean() == pytest.approx(
        0.02, abs=0.005
    )


def test_the_amended_target_says_how_much_it_changed(market, deep_job):
    deep_job["target"] = {"type": "amended", "threshold": -0.03}
    result, low = outpace.run(deep_job, market).result, market["index"] < -0.03
    assert result.amended_periods.model_dump() == {
        "calibration": low[:120].sum(),
        "validation": low[120:].sum(),
    }
    assert result.validation.target == market["index"].mask(low, 0.05)[120:].tolist()


@pytest.mark.parametrize("hidden", [[5], [4, 3]])
def test_the_options_are_the_map(market, deep_job, hidden):
    market["signal"] = -market["index"].shift(fill_value=0)
    deep_job["portfolio_map"] = {"hidden": hidden, "conditioning": ["signal"]}
    deep_job["target"] = {"type": "amended", "threshold": -0.02}
    outcome, values = outpace.run(deep_job, market), market[120:].copy()
    deep = outcome.result.frontier[1].deep
    for option in deep.options:
        moneyness = values[list(option.weights)] @ pd.Series(option.weights) - option.strike
        values[option.name] = np.maximum(moneyness if option.type == "call" else -moneyness, 0)
    payoff = deep.cash + sum(option.notional * values[option.name] for option in deep.options)
    assert deep.fit == pytest.approx(payoff.tolist())
    assert deep.tracking_error == pytest.approx(error(payoff - outcome.result.validation.target))
    assert len(deep.options) == sum(hidden)

    stored = outpace.load_policy(outcome.policies[deep.map].to_bytes())
    assert stored.terms.inputs == [*deep.assets, "signal"]
    assert stored.network(values[stored.terms.inputs].to_numpy())[:, 0] == pytest.approx(deep.fit)
    with pytest.raises(ConflictError, match="no weights to hold"):
        stored.allocate(STATE)


def test_the_papers_selection_and_its_choice_of_penalty(market, deep_job):
    result = outpace.run(deep_job | {"sizes": [5, 11]}, market).result
    ranking = [each.asset for each in result.ranking]
    assert set(result.frontier[0].deep.assets) == {*ranking[:3], *ranking[-2:]}
    assert set(result.frontier[1].deep.assets) == {*ranking[:10], ranking[-1]}
    errors = [each for each in result.errors.portfolio_map if each.size == 5]
    best = min(errors, key=lambda each: each.cross_validation_error)
    assert (len(errors), result.frontier[0].deep.tracking_error) == (2, best.validation_error)


def test_limits_bind_the_tradable_weights(market, deep_job):
    limits = {"max_long": 1.2, "max_weight": 0.35, "require": ["S11"], "exclude": ["S00", "S01"]}
    for point in outpace.run(deep_job | {"constraints": limits}, market).result.frontier:
        for weights in point.tradable.weights, point.tradable.current.weights:
            assert len(weights) <= point.size
            assert max(weights.values()) <= 0.35 + 1e-8
            assert weights["S11"] >= 0.01 - 1e-8
            assert not {"S00", "S01"} & set(weights)


def test_the_filled_in_request_repeats_the_result_in_any_column_order(market):
    request = {
        "kind": "deep_portfolio",
        "index": "index",
        "calibration_end": "2016",
        "target": {"type": "amended"},
    }
    first = outpace.run(request, market)
    assert (first.request.calibration_periods, first.request.sizes) == (105, [5, 10])
    assert (
        outpace.run(first.request.model_dump(mode="json"), market.iloc[:, ::-1]).result
        == first.result
    )


def test_idle_and_repeated_columns_do_no_harm(market, deep_job):
    market = market.assign(idle=0.0, twin=market["S00"], fund=market["index"])
    for market_map in {}, {"type": "sparse_factors"}, {"type": "markowitz"}:
        result = outpace.run(deep_job | {"market_map": market_map, "sizes": [1, 15]}, market).result
        assert result.recommended.weights == {"fund": 1}
        assert result.frontier[1].tradable.tracking_error < 1e-4


@pytest.mark.parametrize(
    ("changes", "pointer", "cause"),
    [
        ({"kind": "deep"}, "/kind", "deep_portfolio"),
        ({"index": "Index"}, "/index", "Did you mean 'index'"),
        ({"data": {"assets": ["index", "S00"]}}, "/data/assets", "never held"),
        ({"sizes": [13]}, "/sizes", "only 12 stocks"),
        ({"calibration_periods": 195}, "/calibration_periods", "at least 12"),
        ({"calibration_end": "2016"}, "/calibration_end", "only one of the two"),
        ({"target": {"rate": 0.01}}, "/target", "does not apply to the type track"),
        ({"constraints": {"max_weight": 0.2}}, "/sizes", "needs 5 stocks, not 3"),
        ({"constraints": {"max_weight": 0.05}}, "/constraints", "do not sum to 1"),
        ({"constraints": {"require": ["X"]}}, "/constraints/require", "X"),
        ({"constraints": {"require": ["S00"], "exclude": ["S00"]}}, "/constraints", "Both"),
        ({"market_map": {"type": "black_litterman"}}, "/market_map", "needs views"),
        ({"portfolio_map": {"conditioning": ["index"]}}, "/portfolio_map/conditioning", "own map"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(market, deep_job, changes, pointer, cause):
    with pytest.raises(InvalidRequestError, match=cause) as refusal:
        outpace.run(deep_job | changes, market)
    assert [each.pointer for each in refusal.value.errors] == [pointer]


@pytest.mark.usefixtures("market_files")
def test_tradable_weights_beat_least_squares_on_real_indexes():
    ratios = []
    for name, periods in TRACKING_CASES.items():
        history, frequency = index_and_members(name)
        sizes = [size for size in (10, 25, 45) if size < history.shape[1]]
        request = {"kind": "deep_portfolio", "index": history.columns[0], "sizes": sizes, "seed": 1}
        result = outpace.run(
            request | {"calibration_periods": periods}, history, periods_per_year=frequency
        ).result
        ratios += [
            each.tradable.tracking_error / each.baselines.top_k.tracking_error
            for each in result.frontier
        ]
    assert geometric_mean(ratios) <= 0.9
    assert max(ratios) <= 1.1
