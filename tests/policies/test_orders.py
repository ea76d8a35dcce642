import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outpace.errors import InvalidRequestError
from outpace.policies.constant import ConstantPolicy
from outpace.policies.orders import whole_lots
from outpace.specs.policies import ConstantTerms


def ask(weights, **state):
    span = {"start": 1, "end": 2, "periods": 2}
    terms = ConstantTerms(
        assets=list(weights), weights=weights, index="i", periods_per_year=12, trained_on=span
    )
    return ConstantPolicy(terms).allocate({"states": [state]}).allocations[0]


def test_shares():
    answer = ask({"a": 1.3, "b": -0.3}, cash=10_000, prices={"a": 100, "b": 50})
    assert (answer.orders, answer.cash_left) == ({"a": 130, "b": -60}, 0)


def test_lots_and_a_stock_that_has_left():
    holdings, prices = {"a": 150, "old": 30}, {"a": 10, "b": 7, "old": 100}
    answer = ask(
        {"a": 0.5, "b": 0.5},
        holdings=holdings,
        cash=500,
        prices=prices,
        lot_sizes={"a": 100, "b": 50},
    )
    assert (answer.orders, answer.cash_left) == ({"a": 50, "b": 350, "old": -30}, 550)


@settings(max_examples=300)
@given(
    seed=st.integers(0, 2**32),
    short=st.sampled_from([0, 0.3, 1]),
    wealth=st.sampled_from([50, 1e4, 1e9]),
    rate=st.sampled_from([0, 0.01]),
)
def test_orders_never_overspend_or_break_the_cap(seed, short, wealth, rate):
    random = np.random.default_rng(seed)
    weights = np.append(
        (1 + short) * random.dirichlet(np.ones(4)), -short * random.dirichlet(np.ones(2))
    )
    lot_values, owned = random.lognormal(4, 1.5, 6), wealth * random.normal(0.1, 0.3, 6)
    lots, cash = whole_lots(weights, owned, lot_values, np.full(6, rate), wealth)
    values = lots * lot_values
    worth, slack = wealth - rate * np.abs(values - owned).sum(), 1e-8 * wealth
    assert (lots == lots.round()).all()
    assert cash == pytest.approx(worth - values.sum(), abs=slack)
    assert 0 <= cash <= 2 * lot_values.sum() + 3 * rate**2 * 10 * wealth
    assert values.clip(0).sum() <= (1 + short) * worth + slack
    assert (np.abs(values) <= np.abs(weights) * worth + slack).all()


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"cash": 100}, "also need prices"),
        ({"cash": 100, "prices": {"b": 1}}, "missing for a"),
        ({"cash": 100, "prices": {"a": 1}, "wealth": 200}, "worth 100.00"),
        ({"prices": {"a": 1}, "holdings": {"a": 0.6}}, "whole shares"),
    ],
)
def test_a_bad_state_is_refused_with_its_cause(state, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        ask({"a": 1}, **state)
