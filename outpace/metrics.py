"""Measures of performance, each defined once."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from outpace.arrays import Floats
from outpace.specs.rcnn_result import Fan

CONFIDENCE = 0.95
LEVELS = np.array([int(name.removeprefix("p")) / 100 for name in Fan.model_fields])
MOST_CHART_DATES = 401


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


def drawdown_series(returns: Floats) -> Floats:
    """How far below its peak the fund is after each period, counting the start as a peak."""
    level = np.cumprod(1 + returns, axis=-1)
    return np.asarray(1 - level / np.maximum(np.maximum.accumulate(level, axis=-1), 1))


def turnover(weights: Floats, returns: Floats) -> float:
    """Purchases plus sales in a period, as a share of wealth, to restore constant `weights`."""
    grown = weights * (1 + returns)
    wealth = grown.sum(axis=1, keepdims=True)
    alive = np.logical_and.accumulate(wealth[:, 0] > 0)
    return float(np.abs(grown[alive] / wealth[alive] - weights).sum() / len(returns))


def chart_dates(last: int) -> NDArray[np.int64]:
    """Every date from 0 to `last`, or evenly spaced ones if there are very many."""
    return np.append(np.arange(0, last, -(-last // (MOST_CHART_DATES - 1))), last)


def fan(dates: Iterable[Floats], unit: float = 1) -> Fan:
    """The quantiles of each date's values, times `unit`."""
    series = unit * np.array([_quantiles(values) for values in dates]).round(6)
    return Fan(**dict(zip(Fan.model_fields, series.T.tolist(), strict=True)))


def _quantiles(values: Floats) -> Floats:
    """As `np.quantile` at `LEVELS`, which is several times slower."""
    ordered, position = np.sort(values), LEVELS * (len(values) - 1)
    below = position.astype(int)
    lower, upper = ordered[below].astype(np.float64), ordered[below + 1]
    return np.asarray(lower + (upper - lower) * (position - below))
