"""A fund that holds cash, as a policy trained with trading costs sees it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import outpace
from outpace.data.samples import SAMPLES

JOB = {
    "kind": "rcnn",
    "data": {"dataset": "sample-us-factors"},
    "benchmark": {"market": 0.7, "bills": 0.3},
    "horizon_years": 3,
    "costs": {"trading_bps": 30},
    "constraints": {"max_long": 1.3},
    "scenarios": {"train_paths": 5000, "test_paths": 100, "block_size": 3},
    "training": {"steps": 150},
    "holdout_fraction": 0,
    "seed": 1,
}
FUNDS = {
    "plain": {},
    "saver": {"initial_wealth": 0, "cash_flows": {"per_year": 120}},
    "retiree": {"cash_flows": {"per_year": -6}},
}
ASSETS = ["bills", "market", "small", "value"]


@pytest.fixture(scope="module")
def policies():
    return {name: outpace.run(JOB | changes).policy for name, changes in FUNDS.items()}


def weights(policy, **state):
    state = {"benchmark_wealth": 100} | state
    return pd.Series(policy.allocate({"states": [state]}).allocations[0].weights)


def ordered(policy, time, shares, cash):
    """For shares that each cost 0.01."""
    prices = dict.fromkeys(ASSETS, 0.01)
    holdings = dict(zip(ASSETS, shares.tolist(), strict=True))
    return weights(policy, time=time, prices=prices, holdings=holdings, cash=cash)


@given(
    fund=st.sampled_from(list(FUNDS)),
    time=st.sampled_from([0, 1 / 12, 1, 2.55]),
    invested=st.sampled_from([0, 0.002, 0.5, 0.99, 1]),
    seed=st.integers(0, 100),
    asset=st.integers(0, 3),
)
def test_a_little_cash_or_one_share_moves_the_weights_only_a_little(
    policies, fund, time, invested, seed, asset
):
    shares = (10_000 * invested * np.random.default_rng(seed).dirichlet(np.ones(4))).round()
    policy, cash = policies[fund], 100 * (1 - invested)
    before = ordered(policy, time, shares, cash)
    one_more = ordered(policy, time, shares + np.eye(4)[asset], cash)
    with_cash = ordered(policy, time, shares, cash + 0.01)
    assert max((one_more - before).abs().max(), (with_cash - before).abs().max()) < 0.005


@pytest.mark.parametrize("time", [0, 1])
def test_one_share_of_bills_beside_cash_is_nearly_all_cash(policies, time):
    def orders(**fund):
        state = {"time": time, "benchmark_wealth": 50_000, "prices": dict.fromkeys(ASSETS, 100)}
        request = {"states": [state | fund], "initial_wealth": 50_000}
        return pd.Series(policies["plain"].allocate(request).allocations[0].weights)

    nearly = orders(cash=49_900, holdings={"bills": 1})
    assert nearly.tolist() == pytest.approx(orders(cash=50_000, holdings={}).tolist(), abs=0.01)


def test_every_way_to_write_a_part_cash_fund_gives_one_answer(policies):
    def ask(**fund):
        return weights(policies["plain"], time=1, wealth=104, **fund).tolist()

    expected = pytest.approx(ask(holdings={"market": 0.5, "bills": 0.25}))
    assert ask(holdings={"market": 52, "bills": 26}) == expected
    assert ask(holdings={"market": 2e6, "bills": 1e6}, cash=1e6) == expected
    prices = dict.fromkeys(ASSETS, 2)
    assert ask(holdings={"market": 26, "bills": 13}, cash=26, prices=prices) == expected
    assert ask(holdings={"market": 2 / 3, "bills": 1 / 3}) != expected


def test_cash_buys_weights_that_the_policy_then_keeps(policies):
    bought = weights(policies["plain"], time=2, wealth=103, holdings={})
    kept = weights(policies["plain"], time=2, wealth=103, holdings=bought.to_dict())
    assert kept.tolist() == pytest.approx(bought.tolist(), abs=0.002)


def test_a_policy_from_before_bands_is_shown_cash_where_it_comes_to_rest():
    stored = Path(__file__).parents[1] / "formats" / "files" / "fund.safetensors"
    policy, state = outpace.load_policy(stored.read_bytes()), {"signals": {"bonds": 0.01}}
    state |= {"time": 0.75, "wealth": 104}
    bought = weights(policy, holdings={}, **state)
    for held in bought.to_dict(), {"bills": 1e-4}:
        kept = weights(policy, holdings=held, **state)
        assert kept.tolist() == pytest.approx(bought.tolist(), abs=0.002)


@pytest.mark.parametrize(
    ("fund", "per_year"), [("saver", 120), ("saver", 300), ("plain", 120), ("retiree", -6)]
)
def test_live_answers_are_the_backtests_after_a_cash_flow(policies, fund, per_year):
    policy, flow = policies[fund], per_year / 12
    request = {
        "kind": "backtest",
        "data": {"dataset": "sample-us-factors", "start": "2000", "end": "2000"},
        "strategies": {"it": {"type": "policy", "policy": fund}},
        "benchmark": JOB["benchmark"],
        "initial_wealth": policy.terms.initial_wealth,
        "cash_flows": {"per_year": per_year},
    }
    result = outpace.run(request, policies=policies).result
    run, returns = result.strategies["it"], SAMPLES["sample-us-factors"].panel().to_frame()
    chosen = pd.DataFrame(run.weights)
    for month in range(1, 12):
        grown = chosen.iloc[month - 1] * (1 + returns.loc["2000", ASSETS].iloc[month - 1])
        live = weights(
            policy,
            time=month / 12,
            wealth=run.wealth[month] + flow,
            benchmark_wealth=result.benchmark.wealth[month] + flow,
            holdings=(run.wealth[month] * grown / grown.sum()).to_dict(),
        )
        assert live.tolist() == pytest.approx(chosen.iloc[month].tolist(), abs=1e-7)
