"""Measures of performance, each defined once."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from outpace.rollout.layout import Floats

CONFIDENCE = 0.95


def middle_range(resampled: Floats) -> tuple[float, float]:
    """The interval that holds the middle `CONFIDENCE` of a resampled figure."""
    low, high = np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def tail_mean(outcomes: Floats, share: float) -> float:
    """The mean of the lowest `share` of `outcomes` (CVaR); the one on the edge counts in part."""
    size = share * len(outcomes)
    whole = min(int(size), len(outcomes) - 1)
    lowest = np.partition(outcomes, whole)[: whole + 1].astype(np.float64)
    return float((lowest[:whole].sum() + (size - whole) * lowest[whole]) / size)


def annual_return(growth: ArrayLike, years: float | Floats) -> NDArray[np.float64]:
    """The yearly rate that compounds to the factor `growth`."""
    return np.asarray(np.asarray(growth, np.float64) ** (1 / years) - 1)


def turnover(weights: Floats, returns: Floats) -> float:
    """Purchases plus sales in a period, as a share of wealth, to restore constant `weights`."""
    grown = weights * (1 + returns)
    wealth = grown.sum(axis=1, keepdims=True)
    alive = np.logical_and.accumulate(wealth[:, 0] > 0)
    return float(np.abs(grown[alive] / wealth[alive] - weights).sum() / len(returns))
