"""The simple tracker that a frontier has to beat."""

import numpy as np
from scipy.optimize import nnls

from outpace.arrays import Floats
from outpace.deep.window import Window

_HEAVY = 1e3


def top_k(window: Window, sizes: list[int]) -> Floats:
    """(sizes, stocks): least squares on every stock, then again on those with the most weight."""
    order = np.argsort(-_least_squares(window.stocks, window.target), kind="stable")
    weights = np.zeros((len(sizes), window.count))
    for row, size in enumerate(sizes):
        weights[row, order[:size]] = _least_squares(window.stocks[:, order[:size]], window.target)
    return weights


def _least_squares(returns: Floats, target: Floats) -> Floats:
    """Long-only, with a heavy extra row to hold the sum at 1."""
    system = np.vstack([returns, np.full(returns.shape[1], _HEAVY)])
    weights, _ = nnls(system, np.append(target, _HEAVY), maxiter=30 * max(system.shape))
    return np.asarray(weights / weights.sum())
