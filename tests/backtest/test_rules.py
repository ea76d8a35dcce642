"""The glide path, bands, CPPI and the volatility target, against a calculation by hand."""

import numpy as np
import pandas as pd
import pytest

import outpace
from outpace.compute.streams import stream_key
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.scenarios.blocks import resample_rows
from tests.backtest import by_hand
from tests.backtest.by_hand import ASSETS, RULES, TWO_MIXES, follow

each_rule = pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
MIX = {"stocks": 0.6, "bonds": 0.4}
LATER = {"start": "2015"}
TERMS = {"costs": {"trading_bps": 50}, "cash_flows": {"per_year": -12}, "execution_lag": 1}
SAME_TERMS = {"cost": 0.005, "flow": -1, "lag": 1}


@each_rule
@pytest.mark.parametrize(
    ("flow", "lag", "every", "opening"),
    [
        (0, 0, 1, {}),
        (2, 2, 1, {}),
        (-0.5, 1, 3, {"stocks": 0.59, "bonds": 0.41}),
        (-4, 0, 12, {"bills": 1}),
    ],
)
def test_a_rule_on_the_history(backtest, history, rule, flow, lag, every, opening):
    """The ledger prices a tiny trade on the side that it would take without costs: up to 1e-7."""
    run = backtest(
        rule | {"rebalances_per_year": 12 / every},
        select=LATER,
        costs={"trading_bps": 50},
        cash_flows={"per_year": 12 * flow},
        execution_lag=lag,
        initial_weights=opening,
    )
    past, path = np.split(history.to_numpy(), [180])
    terms = {"cost": 0.005, "lag": lag, "every": every, "opening": opening}
    assert run.wealth[1:] == pytest.approx(follow(rule, path, past, flow=flow, **terms), rel=2e-7)
    assert run.ruined == (flow == -4)
    steady = follow(rule, path, past, **terms)
    assert 100 * np.cumprod(np.add(1, run.returns)) == pytest.approx(steady, rel=2e-7)


def ends_as(distribution, finals):
    found = [quantile[-1] for _, quantile in distribution.wealth]
    assert found == pytest.approx(np.quantile(finals, [0.05, 0.2, 0.5, 0.8, 0.95]), rel=1e-5)


@each_rule
def test_a_rule_in_rolling_windows(backtest, history, rule):
    mode, rows = {"type": "rolling", "horizon_years": 3}, history.to_numpy()
    found = backtest(rule, select=LATER, mode=mode, **TERMS).distribution
    starts = range(180, 205)
    ends_as(found, [follow(rule, rows[at:][:36], rows[:at], **SAME_TERMS)[-1] for at in starts])


def like_the_whole(rows, count):
    """`count` rows with the means and second moments of `rows`."""
    noise = np.random.default_rng(0).normal(size=(count, rows.shape[1]))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0] * count**0.5
    return rows.mean(axis=0) + white @ np.linalg.cholesky(np.cov(rows.T, ddof=0)).T


@pytest.mark.parametrize("name", ["glide", "bands", "cppi", "target"])
def test_a_rule_on_resampled_paths_sees_its_own_paths_past(backtest, history, name):
    """Trading yearly, the first window is all typical rows, and the second all the path's own."""
    rule, rows = RULES[name], history[LATER["start"] :].to_numpy()
    mode = {"type": "bootstrap", "horizon_years": 2, "paths": 100, "block_size": 3}
    yearly = rule | {"rebalances_per_year": 1}
    found = backtest(yearly, select=LATER, mode=mode, **TERMS).distribution
    paths, past = rows[resample_rows(60, 3, stream_key(1, 0), 100, 24)], like_the_whole(rows, 12)
    ends_as(found, [follow(rule, each, past, every=12, **SAME_TERMS)[-1] for each in paths])


@each_rule
def test_a_paths_later_returns_change_none_of_its_earlier_wealth(history, rule):
    paths = np.random.default_rng(3).choice(history.to_numpy(), (5, 24))
    changed = paths.copy()
    changed[:, 18:] *= -3
    request = {"kind": "backtest", "strategies": {"it": rule}, "mode": {"type": "paths"}} | TERMS
    one, other = (
        outpace.run(request, Panel(each.reshape(-1, 3), tuple(ASSETS), None, 12, paths=5))
        .result.strategies["it"]
        .distribution.wealth
        for each in (paths, changed)
    )
    for (_, first), (_, second) in zip(one, other, strict=True):
        assert first[:19] == second[:19]
        assert first[19:] != second[19:]


def test_a_crash_that_outruns_the_multiplier_breaks_the_floor_or_ruins(backtest):
    data = pd.DataFrame({"stocks": [-0.4, 0.5, 0.5], "bills": 0.0})
    rule = {"type": "cppi", "risky": {"stocks": 1}, "safe": {"bills": 1}}
    assert backtest(rule, data, periods_per_year=12).wealth == pytest.approx([100, 76, 76, 76])
    geared = backtest(rule | {"multiplier": 15, "max_exposure": 3}, data, periods_per_year=12)
    assert (geared.wealth, geared.ruined) == ([100, 0, 0, 0], True)


def test_a_target_that_no_mix_meets_takes_the_calmest(backtest, history):
    rule = {"type": "volatility_target", "volatility": 0.001, **TWO_MIXES}
    past, path = np.split(history.to_numpy(), [180])
    run = backtest(rule, select=LATER)
    assert run.wealth[1:] == pytest.approx(follow(rule, path, past), rel=1e-6)


def test_a_volatility_target_is_met_in_calm_and_rough_years(backtest):
    scale = np.repeat([0.005, 0.02], 2520)
    data = pd.DataFrame({"stocks": np.random.default_rng(0).normal(0, scale), "bills": 0.0})
    mixes = {"risky": {"stocks": 1}, "safe": {"bills": 1}, "max_exposure": 2}
    run = backtest({"type": "volatility_target"} | mixes, data, periods_per_year=252)
    calm, rough = np.std(run.returns[:2000]), np.std(run.returns[-2000:])
    assert np.array([calm, rough]) * 252**0.5 == pytest.approx(0.1, rel=0.05)


@each_rule
def test_a_fund_that_starts_empty_buys_when_its_money_comes(backtest, rule):
    flows = {"schedule": [{"time": 5 / 12, "amount": 100}]}
    yearly = rule | {"rebalances_per_year": 1}
    run = backtest(yearly, select=LATER, initial_wealth=0, cash_flows=flows)
    assert run.wealth[:6] == [0] * 6
    assert sum(each[5] for each in run.weights.values()) == pytest.approx(1)
    if rule["type"] == "cppi":
        assert run.weights["stocks"][5] == pytest.approx(0.9 * 0.2 * rule.get("multiplier", 3))


def test_strategies_rebalance_at_their_own_dates_and_share_the_cash_flows(history):
    strategies = {
        str(times): {"type": "constant", "weights": MIX, "rebalances_per_year": times}
        for times in (1, 12)
    }
    request = {"kind": "backtest", "strategies": strategies, "rebalances_per_year": 4}
    mixed = outpace.run(request | {"cash_flows": {"per_year": 8}}, history * 0).result.strategies
    assert mixed["1"].wealth[:5] == mixed["12"].wealth[:5] == [100, 102, 102, 102, 104]
    for name, each in outpace.run(request, history).result.strategies.items():
        alone = {"it": {"type": "constant", "weights": MIX}}
        request |= {"strategies": alone, "rebalances_per_year": int(name)}
        assert each == outpace.run(request, history).result.strategies["it"]


def test_the_first_trade_is_paid_for_from_the_initial_weights(backtest, history):
    mix, costs = {"type": "constant", "weights": MIX}, {"trading_bps": 100}
    assert (
        backtest(mix, history[:1], None, 12, costs=costs, initial_weights=MIX).metrics.costs_paid
        == 0
    )
    run = backtest(
        mix, history[:12] * 0, costs=costs, initial_weights={"stocks": 0.6, "bills": 0.4}
    )
    left = by_hand.traded(np.array([60, 0, 40]), 100, by_hand.vector(MIX), 0.01).sum()
    assert (run.wealth[-1], run.metrics.turnover) == pytest.approx((left, 100 - left))


def test_every_strategy_starts_from_its_policys_holdings(history, quick_job):
    terms = {"initial_weights": MIX, "costs": {"trading_bps": 100}, "holdout_fraction": 0}
    policies = {"trained": outpace.run(quick_job | terms, history[:180]).policy}
    strategies = {"it": {"type": "policy", "policy": "trained"}, "bands": RULES["bands"]}
    request = {"kind": "backtest", "strategies": strategies, "data": {"start": "2018"}}
    held, cash, late = (
        outpace.run(request | changes, history, policies=policies)
        for changes in ({}, {"initial_weights": {}}, {"execution_lag": 1})
    )
    assert (held.request.initial_weights, cash.request.initial_weights) == (MIX, {})
    assert "starts from the initial weights that it was trained with" in held.result.warnings[-1]
    first = [each.result.strategies["bands"].wealth[1] for each in (held, cash)]
    assert first[0] == pytest.approx(1.01 * first[1])
    state = {"time": 0, "wealth": 100, "benchmark_wealth": 100, "holdings": MIX}
    (answer,) = policies["trained"].allocate({"states": [state]}).allocations
    bought = {name: each[0] for name, each in held.result.strategies["it"].weights.items()}
    assert bought == pytest.approx(answer.weights)

    # With a lag too, a policy that is content with its holdings makes no trade.
    weights = pd.DataFrame(late.result.strategies["it"].weights)[ASSETS].to_numpy()
    grown = weights * (1 + history["2018":].to_numpy())
    drifted = grown / grown.sum(axis=1, keepdims=True)
    assert (np.abs(weights[2:] - drifted[1:-1]).max(axis=1) < 1e-9).sum() > 3


@pytest.mark.parametrize(
    ("strategy", "changes", "cause"),
    [
        (RULES["glide"] | {"points": RULES["glide"]["points"][::-1]}, {}, "must be later"),
        (RULES["bands"] | {"band": {"bills": 0.1}}, {}, "assets in weights"),
        (RULES["bands"] | {"band": 5}, {}, "/strategies/it/band: Input should be less than 1"),
        (RULES["cppi"] | {"floor": 80}, {}, "/strategies/it/floor"),
        (RULES["cppi"] | {"safe": {"gold": 1}}, {}, "Strategy it: .* no column 'gold'"),
        (RULES["target"], {"select": {"start": "2000-06"}}, "needs 12 periods before the start"),
        (RULES["target"] | {"lookback_years": 0.1}, {}, "3 periods or more"),
        (RULES["cppi"] | {"rebalances_per_year": 52}, {}, "Strategy it: .* only 12 periods"),
        ({"type": "buy_and_hold", "weights": MIX, "rebalances_per_year": 1}, {}, "never rebal"),
        (RULES["bands"], {"initial_weights": {"stocks": 60}}, "/initial_weights: Weights must"),
        (RULES["bands"], {"initial_weights": {"gold": 1}}, "no column 'gold'"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(backtest, strategy, changes, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        backtest(strategy, **changes)
