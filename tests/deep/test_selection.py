from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import minimize

from outpace.data.panel import Panel
from outpace.deep.index_weights import choose_index_model
from outpace.deep.selection import ActiveRisk, Limits, select
from outpace.deep.window import Window

NONE = np.array([], int)


def random_risk(seed, stocks, tilt=0.0):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(20, stocks)) / 5 + random.normal(size=(20, 1)) / 5
    index = random.dirichlet(np.ones(stocks))
    targets = rows @ index + tilt * random.normal(size=20)
    return ActiveRisk(rows, targets, random.uniform(0.01, 0.3, stocks), index)


def value(risk, weights):
    return (
        np.sum((risk.rows @ weights - risk.targets) ** 2)
        + risk.specific @ (weights - risk.index) ** 2
    )


@given(
    seed=st.integers(0, 2**32),
    stocks=st.integers(1, 30),
    size=st.integers(1, 30),
    cap=st.sampled_from([0.1, 0.25, 1 / 3, 1, 2]),
    max_short=st.sampled_from([0, 0.3, 1]),
    required=st.integers(0, 3),
    excluded=st.integers(0, 3),
    tilt=st.sampled_from([0, 1]),
)
def test_every_limit_holds(seed, stocks, size, cap, max_short, required, excluded, tilt):
    assume(required + excluded <= stocks and required <= size <= stocks)
    assume(min(size, stocks - excluded) * cap >= 1)
    risk = random_risk(seed, stocks, tilt)
    limits = Limits(cap, max_short, np.arange(required), 0.05, required + np.arange(excluded))
    found = select(risk, limits, size)
    weights = found.among(stocks)
    assert np.count_nonzero(weights) <= size
    assert weights.sum() == pytest.approx(1, abs=1e-12)
    assert np.abs(weights).max() <= cap + 1e-8
    assert -weights.clip(max=0).sum() <= (max_short and max_short + 1e-8)
    assert (weights[limits.required] >= 0.05 - 1e-8).all()
    assert not weights[limits.excluded].any()
    assert found.risk == pytest.approx(value(risk, weights), abs=1e-7)


@pytest.mark.parametrize(("cap", "max_short", "tilt"), [(1, 0, 0), (0.4, 0, 0), (1.3, 0.3, 0.5)])
def test_the_search_comes_close_to_trying_every_set(cap, max_short, tilt):
    def best_on(risk, chosen):
        spread = np.eye(8)[list(chosen)]
        limits = [
            {"type": "eq", "fun": lambda w: w.sum() - 1},
            {
                "type": "ineq",
                "fun": lambda w: w + max_short,
            },  # Three names hold two shorts at most.
            {"type": "ineq", "fun": lambda w: 1 + max_short - w},
        ]
        return minimize(
            lambda w: value(risk, w @ spread),
            np.full(3, 1 / 3),
            bounds=[(-cap, cap)] * 3,
            constraints=limits,
        ).fun

    ratios = []
    for seed in range(8):
        risk = random_risk(seed, 8, tilt)
        exact = min(best_on(risk, chosen) for chosen in combinations(range(8), 3))
        ratios.append(select(risk, Limits(cap, max_short, NONE, 0, NONE), 3).risk / exact)
    assert min(ratios) > 0.999
    assert np.median(ratios) < 1.001
    assert np.mean(ratios) < 1.03


@pytest.mark.parametrize("drifts", [True, False])
def test_an_indexs_present_weights_are_found_from_returns(market, drifts):
    stocks, opening = market.drop(columns="index"), np.arange(1, 13) / 78
    values = (1 + stocks).cumprod() * opening
    level = pd.concat([pd.Series([1.0]), values.sum(axis=1)])
    index = level.pct_change()[1:].to_numpy() if drifts else stocks.to_numpy() @ opening
    window = Window(Panel(np.c_[index, stocks], ("index", *stocks), None, 52), 12, index)
    model = choose_index_model(window)
    assert model.drift == drifts
    present = values.iloc[-1] / level.iloc[-1] if drifts else opening
    np.testing.assert_allclose(model.weights(window, np.ones((1, 200)))[0], present, atol=3e-4)
