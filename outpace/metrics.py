"""Measures of performance, each defined once."""

import numpy as np

from outpace.rollout.layout import Floats


def tail_mean(outcomes: Floats, share: float) -> float:
    """The mean of the lowest `share` of `outcomes` (CVaR); the one on the edge counts in part."""
    size = share * len(outcomes)
    whole = min(int(size), len(outcomes) - 1)
    lowest = np.partition(outcomes, whole)[: whole + 1].astype(np.float64)
    return float((lowest[:whole].sum() + (size - whole) * lowest[whole]) / size)


def annual_return(growth: float, years: float) -> float:
    """The yearly rate that compounds to the factor `growth`."""
    return float(growth ** (1 / years) - 1)
