"""What training believes of a history, against histories whose truth is known."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from outpace.scenarios import shrinkage
from outpace.scenarios.beliefs import weigh_evidence
from outpace.scenarios.signals import SignalScaling

MEANS, VOLATILITIES = np.array([0.009, 0.004, 0.002]), np.array([0.045, 0.02, 0.001])


def market(seed, periods=720):
    return MEANS + VOLATILITIES * np.random.default_rng(seed).standard_normal((periods, 3))


def persistent(seed, periods=720, count=1, shocks=None):
    if shocks is None:
        shocks = np.random.default_rng([seed, 1]).standard_normal((periods, count))
    series = lfilter([1], [1, -0.9], shocks, axis=0)
    return SignalScaling.of(series).apply(series)


def beliefs(returns, signals=None, block_size=1):
    signals = np.empty((len(returns), 0)) if signals is None else signals
    return weigh_evidence(returns, signals, 12, block_size)


@pytest.mark.parametrize("estimate", [0.3, 2, 5])
def test_the_posterior_is_that_of_numerical_integration(estimate):
    chance, effects = 0.6, np.linspace(-10, 15, 50_001)
    spreads = np.sqrt(np.outer(shrinkage._COMMON[1:], shrinkage._OWN)).ravel() * 1.5
    weights = np.outer(shrinkage._COMMON_WEIGHTS, shrinkage._OWN_WEIGHTS).ravel()
    prior = chance * stats.norm.pdf(effects[:, None], 0, spreads) @ weights
    density = prior * stats.norm.pdf(estimate, effects) * (effects[1] - effects[0])
    total = density.sum() + (1 - chance) * stats.norm.pdf(estimate)
    mean, square = density @ effects / total, density @ effects**2 / total
    found = shrinkage.posterior(np.array([estimate]), np.ones(1), np.array([1.5]), chance)
    assert found.shares[0] * estimate == pytest.approx(mean, rel=1e-4)
    assert found.spreads[0] == pytest.approx(np.sqrt(square - mean**2), rel=1e-4)


def test_the_same_means_are_believed_more_with_every_year():
    rows = market(0, 60)
    rows += MEANS - rows.mean(axis=0)
    shares = [beliefs(np.tile(rows, (count, 1))).mean_share for count in (1, 2, 5, 12, 200)]
    assert shares == sorted(shares)
    assert shares[0] < 0.5
    assert shares[-1] > 0.98


def test_believed_means_are_nearer_the_truth_than_sample_means():
    errors = np.zeros(2)
    for seed in range(10):
        random = np.random.default_rng(seed)
        returns = random.normal(0.007, 0.04, (300, 1)) + random.normal(0, 0.04, (300, 20))
        found = beliefs(returns)
        errors += [np.var(each.means) for each in (found.believed, found.estimated)]
    assert errors[0] < 0.1 * errors[1]


def test_more_assets_than_rows_show_no_sure_thing():
    returns = np.random.default_rng(0).normal(0.005, 0.05, (40, 100))
    found = beliefs(returns)
    assert found.believed.means.std() < 0.2 * found.estimated.means.std()


def test_an_overwhelming_edge_is_believed_however_unusual():
    returns = market(0, 240)
    fund = returns[:, 0] + np.random.default_rng(1).normal(0.002, 0.001, 240)
    found = beliefs(np.column_stack([returns, fund, np.full(240, 0.001), returns[:, 1]]))
    lead, means = (fund - returns[:, 0]).mean(), found.believed.means
    assert means[3] - means[0] == pytest.approx(lead, rel=0.02)
    assert means[4] == pytest.approx(0.001)
    assert means[5] == pytest.approx(means[1])


def test_a_real_signal_is_believed_and_useless_ones_are_not():
    shares, effects = [], []
    for seed in range(20):
        signals = persistent(seed, count=3)
        found = beliefs(market(seed) + signals[:, :1] * [0.008, 0, 0], signals)
        shares.append(found.effect_shares)
        effects.append(found.estimated.effects[0, 0])
    real, *useless = np.mean(shares, axis=0)
    assert real > 0.8 > 0.15 > max(useless)
    assert np.mean(effects) == pytest.approx(0.008, rel=0.1)


def test_a_signal_of_volatility_is_not_taken_for_one_of_returns():
    on_returns, on_volatility = [], []
    for seed in range(20):
        signals = persistent(seed)
        skewed = 0.045 * (1 - np.random.default_rng(seed).exponential(size=(720, 1)))
        returns = np.hstack([0.008 + np.exp(0.4 * signals) * skewed, np.zeros((720, 1))])
        found = beliefs(returns, signals)
        on_returns.append(found.estimated.effects[0, 0])
        on_volatility.append(found.believed.volatility_effects[0])
    assert np.mean(on_returns) == pytest.approx(0, abs=0.001)
    assert np.mean(on_volatility) == pytest.approx(0.4, abs=0.05)


def test_a_yield_that_only_moves_with_prices_foretells_nothing():
    estimated, believed = [], []
    for seed in range(150):
        returns = market(seed, 121)
        signals = persistent(seed, shocks=MEANS[0] - returns[:-1, :1])
        found = beliefs(returns[1:], signals)
        estimated.append(found.estimated.effects[0, 0])
        believed.append(found.believed.effects[0, 0])
    assert np.mean(estimated) > 0.002
    assert abs(np.mean(believed)) < 0.15 * np.mean(estimated)


def test_blocks_are_kept_only_where_there_is_serial_dependence():
    def block_size(autocorrelation):
        histories = (lfilter([1], [1, -autocorrelation], market(s), axis=0) for s in range(10))
        return np.median([beliefs(each, block_size=6).block_size for each in histories])

    assert block_size(0) < 1.3
    assert block_size(0.3) > 4


def test_flat_returns_and_repeated_or_constant_signals_do_no_harm():
    signal = persistent(0, 48)
    found = beliefs(np.full((48, 2), 0.01), np.hstack([signal, signal, 0 * signal]), 3)
    assert found.believed.means == pytest.approx([0.01, 0.01])
    assert np.abs(np.vstack([found.believed.effects, found.mean_noise])).max() < 1e-12
