import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from sklearn.linear_model import Lasso

import outpace
from outpace.deep.encoders import blend_views, sparse_betas
from outpace.deep.networks import Batch, fit_networks
from outpace.progress import Progress
from tests.oracles import plain_networks as plain

VIEW = {"weights": {"S01": 1, "S00": -1}, "annual_return": 0.5, "confidence": 100}


@pytest.mark.parametrize(("hidden", "encodes"), [([5], True), ([5], False), ([6, 4], False)])
def test_batched_networks_reach_what_one_reaches_alone(market, hidden, encodes):
    torch.manual_seed(0)
    stocks = market.to_numpy()[:, :12]
    outputs = stocks if encodes else np.maximum(market.to_numpy()[:, 12:], -0.01)
    inputs, penalties = [stocks, stocks[:, :5]], np.array([0.003, 0.03])
    row_weights = np.random.default_rng(0).integers(0, 3, (2, 200)).astype(float)
    fitted = fit_networks(
        Batch(inputs, outputs, row_weights[None], penalties[None], hidden, 1), Progress()
    )
    for x, networks in zip(inputs, fitted, strict=True):
        for network, rows, penalty in zip(networks, row_weights, penalties, strict=True):
            weights = [layer[:, :-1] for layer in network.layers]
            weights[0], weights[-1] = weights[0] * x.std(0), weights[-1] / outputs.std(0)[:, None]
            predicted = (network(x) - outputs.mean(0)) / outputs.std(0)
            ours = plain.objective(
                torch.tensor(predicted),
                map(torch.tensor, weights),
                plain.standardised(outputs),
                torch.tensor(rows),
                penalty,
            )
            assert ours < 1.1 * plain.fit_one(x, outputs, rows, penalty, hidden)


def test_sparse_betas_are_the_lasso_of_their_factors(market):
    returns = plain.standardised(market.to_numpy()).double() / 200**0.5
    betas = sparse_betas(returns, 1, 0.7)
    factor = torch.nn.functional.normalize(returns @ betas.T, dim=0)
    lasso = Lasso(0.7 / 200, fit_intercept=False, tol=1e-12).fit(factor, returns)
    np.testing.assert_allclose(betas.T, lasso.coef_, atol=1e-6)
    assert 0 < betas.count_nonzero() < 13


def test_unpenalised_factors_are_principal_components(market):
    returns = plain.standardised(market.to_numpy()).double()
    betas = sparse_betas(returns, 3, 0)
    left = returns - returns @ torch.linalg.pinv(betas) @ betas
    assert left.square().sum() == pytest.approx(torch.linalg.svdvals(returns)[3:].square().sum())


def test_views_are_blended_by_the_papers_ridge(market):
    returns = 100 * market.to_numpy()[:, :4]
    means, covariance = returns.mean(0), np.cov(returns.T, bias=True)
    picks, expected, strengths = (
        np.array([[1, -1, 0, 0], [0, 0, 1, 0]]),
        np.array([1, -1]),
        [2, 0.5],
    )
    doubts = np.diag(picks @ covariance @ picks.T) / strengths

    def penalised(mu):
        return (mu - means) @ np.linalg.solve(covariance, mu - means) + (
            (picks @ mu - expected) ** 2 / doubts
        ).sum()

    found = blend_views(means, (returns - means) / 200**0.5, picks, expected, strengths)
    np.testing.assert_allclose(found, minimize(penalised, means).x, atol=1e-4)


@pytest.mark.parametrize(
    "market_map",
    [
        {"hidden": [2]},
        {"hidden": [6, 2, 6]},
        {"type": "sparse_factors", "hidden": [2]},
        {"type": "markowitz"},
        {"type": "black_litterman", "views": [VIEW]},
    ],
)
def test_every_encoder_ranks_and_tracks(market, deep_job, market_map):
    result = outpace.run(deep_job | {"market_map": market_map}, market).result
    order = [int(each.asset[1:]) for each in result.ranking]
    assert np.corrcoef(order, range(12))[0, 1] > 0.6
    point = result.frontier[-1]
    assert point.tradable.tracking_error < 1.15 * point.baselines.top_k.tracking_error


def test_a_view_moves_the_outperforming_weights(market, deep_job):
    deep_job |= {"target": {"type": "outperform", "rate": 0.03}, "sizes": [12]}
    without, viewed = (
        outpace.run(deep_job | {"market_map": each}, market).result.frontier[0].tradable.weights
        for each in ({"type": "markowitz"}, {"type": "black_litterman", "views": [VIEW]})
    )
    assert (
        viewed["S01"] - viewed.get("S00", 0) > without.get("S01", 0) - without.get("S00", 0) + 0.02
    )


def test_the_reported_loss_is_the_mean_squared_error():
    inputs = np.random.default_rng(0).normal(size=(60, 3))
    outputs, losses = np.abs(inputs[:, :2]), []
    batch = Batch([inputs], outputs, np.ones((1, 2, 60)), np.array([[0.01, 0.1]]), [4], 1)
    (fitted,) = fit_networks(batch, Progress(on_loss=losses.append))
    errors = [np.mean(((each(inputs) - outputs) / outputs.std(axis=0)) ** 2) for each in fitted]
    assert losses[0] > losses[-1] == pytest.approx(np.mean(errors), rel=0.01)
