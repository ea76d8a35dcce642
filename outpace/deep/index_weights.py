"""Estimates what the index holds at the end of a window, from returns alone.

An index that holds shares has weights that drift with prices. Its return in an earlier period is
then a mix of the stocks at their final weights, each scaled by how it has done against the index
since. Undoing that drift gives today's weights, where a plain regression gives a stale average.
"""

from dataclasses import dataclass

import numpy as np
import torch

from outpace.arrays import Floats
from outpace.deep.window import FOLDS, Window, out_of_fold

DRIFTS = 0.0, 0.5, 1.0
"""From an index that restores its weights each period to one that never trades."""
RIDGES = np.array([1e-5, 0.01, 0.03, 0.1, 0.3, 1.0])

_MOST_STEPS = 600
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class IndexModel:
    """How far the index's weights drift with prices, and how much their estimate is penalised."""

    drift: float
    ridge: float

    def weights(self, window: Window, row_weights: Floats) -> Floats:
        """(members, stocks), for each row of `row_weights`."""
        ridges = np.full(len(row_weights), self.ridge)
        return _solve(_active(window) * _relative_sizes(window, self.drift), row_weights, ridges)


def choose_index_model(window: Window) -> IndexModel:
    """The drift and the ridge that best explain left-out rows of the window."""
    row_weights = np.tile(window.folds[:-1] * window.recency, (len(RIDGES), 1))
    scores: dict[IndexModel, float] = {}
    for drift in DRIFTS:
        sizes = _relative_sizes(window, drift)
        active = _active(window) * sizes
        weights = _solve(active, row_weights, RIDGES.repeat(FOLDS))
        residuals = (weights @ active.T) / (weights @ sizes.T)
        errors = np.square(out_of_fold(residuals.reshape(len(RIDGES), FOLDS, -1))) @ window.recency
        scores |= {
            IndexModel(drift, ridge): error for ridge, error in zip(RIDGES, errors, strict=True)
        }
    return min(scores, key=scores.__getitem__)


def _active(window: Window) -> Floats:
    return window.stocks - window.index[:, None]


def _relative_sizes(window: Window, drift: float) -> Floats:
    """Each stock's weight at the start of each period, over its weight at the end of the window."""
    growth = np.log1p(np.maximum(window.rows.returns[:, : 1 + window.count], -0.99))
    since = np.cumsum((growth[:, 1:] - growth[:, :1])[::-1], axis=0)[::-1]
    return np.asarray(np.exp(np.clip(-drift * since, -5, 5)))


def _solve(active: Floats, row_weights: Floats, ridges: Floats) -> Floats:
    """For each member, the long-only weights that sum to 1 with the least ridged active variance.

    The ridge is in proportion to each stock's active variance, so a volatile stock is presumed
    small. The objective is homogeneous, so the sum can be a penalty and be put right afterwards.
    What remains is a batch of accelerated projected gradient descents, linear in the data's size.
    """
    rows, stocks = active.shape
    scale = np.sqrt(np.square(active).mean(axis=0))
    scale = np.maximum(scale, 1e-6 * scale.max() + 1e-300)
    z, total = torch.tensor(active / scale), torch.tensor(scale.min() / scale)
    total /= total.norm()
    shares = torch.tensor(row_weights / row_weights.sum(axis=1, keepdims=True))
    ridge = torch.tensor(ridges[:, None] * stocks / rows)

    def curvature(values: torch.Tensor) -> torch.Tensor:
        return torch.addcmul(((values @ z.T) * shares) @ z, ridge, values)

    probe = torch.cos(torch.arange(stocks, dtype=torch.float64)).expand(len(shares), -1)
    for _ in range(20):
        probe = curvature(torch.nn.functional.normalize(probe))
    largest = probe.norm(dim=1, keepdim=True)
    rate, stiffness = 1 / (1.6 * largest), 0.4 * largest

    now = ahead = total.expand(len(shares), -1)
    age = torch.zeros_like(rate)
    for step in range(_MOST_STEPS):
        slope = torch.addcmul(curvature(ahead), stiffness * (ahead @ total[:, None] - 1), total)
        following = torch.addcmul(ahead, rate, slope, value=-1).clamp_(min=0)
        move, now = following - now, following
        # Momentum restarts when it points uphill.
        age = (age + 1) * ((slope * move).sum(dim=1, keepdim=True) <= 0)
        ahead = torch.addcmul(now, age / (age + 3), move)
        if step % 10 == 9 and (move.norm(dim=1) <= _TOLERANCE * now.norm(dim=1)).all():
            break
    weights = (now * total).numpy()
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
