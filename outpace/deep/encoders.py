"""The paper's four ways of encoding the market, behind one interface (sections 2.1 to 3.2)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from outpace.arrays import Floats
from outpace.deep.networks import Batch, fit_networks
from outpace.deep.plan import DeepPlan
from outpace.deep.window import Window, spread
from outpace.progress import Progress

_SPARSE_ROUNDS = 40


@dataclass(frozen=True)
class MarketMap:
    """`reconstruct` takes returns (rows, stocks) through the encoding and back.

    `means` are the expected returns. Without factors the map implies no covariance of its own.
    """

    reconstruct: Callable[[Floats], Floats]
    means: Floats
    has_factors: bool


def encode(
    plan: DeepPlan, window: Window, row_weights: Floats, penalties: Floats, progress: Progress
) -> list[MarketMap]:
    """One map for each row of `row_weights` (members, rows), with its penalty."""
    shares = row_weights / row_weights.sum(axis=1, keepdims=True)
    match plan.request.market_map.type:
        case "autoencoder":
            return _autoencoder(plan, window, shares, penalties, progress)
        case "sparse_factors":
            return _sparse_factors(plan, window, shares, penalties)
        case "markowitz" | "black_litterman":
            return _moments(plan, window, shares, penalties)


def _autoencoder(
    plan: DeepPlan, window: Window, shares: Floats, penalties: Floats, progress: Progress
) -> list[MarketMap]:
    """Equation 1."""
    returns, hidden = window.stocks, plan.request.market_map.hidden
    batch = Batch([returns], returns, shares[None], penalties[None], hidden, plan.seed, plan.device)
    (networks,) = fit_networks(batch, progress)
    return [
        MarketMap(each, means, True) for each, means in zip(networks, shares @ returns, strict=True)
    ]


def _sparse_factors(
    plan: DeepPlan, window: Window, shares: Floats, penalties: Floats
) -> list[MarketMap]:
    """Equation 3, on standardised returns and with factors of unit variance."""
    returns, scale = window.stocks, spread(window.stocks)
    count = min(plan.request.market_map.hidden[0], *returns.shape)
    maps = []
    for share, penalty in zip(shares, penalties, strict=True):
        means = share @ returns
        weighted = np.sqrt(share)[:, None] * (returns - means) / scale
        betas = sparse_betas(torch.tensor(weighted), count, penalty).numpy()
        maps.append(MarketMap(partial(_project, means, scale, betas), means, True))
    return maps


def sparse_betas(returns: torch.Tensor, count: int, penalty: float) -> torch.Tensor:
    """Minimises |returns - factors betas|^2 / 2 + penalty |betas|_1 over both, with |factor| = 1.

    The paper's alternation, one factor at a time: both halves then have a closed form.
    """
    tall = len(returns) >= returns.shape[1]
    leading = torch.linalg.eigh(returns.T @ returns if tall else returns @ returns.T)[1][:, -count:]
    factors = torch.nn.functional.normalize((returns @ leading if tall else leading).T)
    betas = factors @ returns
    for _ in range(_SPARSE_ROUNDS):
        for k in range(count):
            others = torch.arange(count) != k
            aim = returns @ betas[k] - (betas[others] @ betas[k]) @ factors[others]
            factors[k] = torch.nn.functional.normalize(aim, dim=0)
            loading = factors[k] @ returns - (factors[others] @ factors[k]) @ betas[others]
            betas[k] = torch.nn.functional.softshrink(loading, float(penalty))
    return betas


def _project(means: Floats, scale: Floats, betas: Floats, returns: Floats) -> Floats:
    """Finds each period's factors by least squares, and rebuilds the returns from them."""
    factors = (returns - means) / scale @ np.linalg.pinv(betas)
    return np.asarray(means + factors @ betas * scale)


def _moments(plan: DeepPlan, window: Window, shares: Floats, penalties: Floats) -> list[MarketMap]:
    """Markowitz encodes every period as the mean. Black-Litterman first moves it to the views."""
    views = plan.request.market_map.views
    picks = np.array([[view.weights.get(name, 0) for name in plan.stocks] for view in views])
    expected = np.array([view.annual_return for view in views]) / window.rows.periods_per_year
    maps = []
    for share, penalty in zip(shares, penalties, strict=True):
        means = share @ window.stocks
        if views and penalty:
            centred = np.sqrt(share)[:, None] * (window.stocks - means)
            means = blend_views(
                means, centred, picks, expected, [penalty * each.confidence for each in views]
            )
        maps.append(MarketMap(partial(_repeat, means), means, False))
    return maps


def blend_views(
    means: Floats, centred: Floats, picks: Floats, expected: Floats, strengths: Sequence[float]
) -> Floats:
    """Minimises |mu - means|^2_Sigma + |P mu - q|^2_Omega, where Sigma = centred' centred.

    Omega is diagonal: each view's own variance under Sigma, over its strength.
    """
    viewed = centred @ picks.T
    covariance = viewed.T @ viewed
    view_variances = np.diag(covariance.diagonal() / strengths)
    surprises = np.linalg.lstsq(covariance + view_variances, expected - picks @ means)[0]
    return np.asarray(means + centred.T @ (viewed @ surprises))


def _repeat(means: Floats, returns: Floats) -> Floats:
    return np.broadcast_to(means, returns.shape)
