"""How much of a noisy estimate to believe: its posterior under a hierarchical prior."""

from dataclasses import dataclass

import numpy as np

from outpace.arrays import Floats

# Multiples of the typical variance, with their prior weights. One is common to a family of
# estimates. The other is each estimate's own, and has a long tail, so that overwhelming evidence is
# believed however unusual it is.
_COMMON, _COMMON_WEIGHTS = np.array([0, 1 / 16, 1 / 4, 1, 4]), np.array([0.1, 0.25, 0.5, 0.15])
_OWN = 10.0 ** np.arange(7)
_OWN_WEIGHTS = np.array([0.94, 0.04, 0.012, 0.004, 0.002, 0.001, 0.001])

_EXACT = 1e-9
"""An estimate with a smaller standard error is taken as it is."""


@dataclass(frozen=True)
class Posterior:
    """`shares` of the estimates are the posterior means, and `spreads` the standard deviations."""

    shares: Floats
    spreads: Floats


def posterior(estimates: Floats, errors: Floats, typical: Floats, chance: float) -> Posterior:
    """For a family of independent, normally distributed estimates of effects.

    Args:
        errors: Their standard errors.
        typical: The prior's usual size for each effect.
        chance: The prior probability that the family has any effect at all.
    """
    shares, spreads, noisy = np.ones(len(errors)), np.zeros(len(errors)), errors > _EXACT
    squares = (estimates[noisy] / errors[noisy]) ** 2
    # The prior's variance over the error's: (common, own, estimates).
    ratios = np.multiply.outer(np.outer(_COMMON, _OWN), (typical[noisy] / errors[noisy]) ** 2)
    logs = np.log(_OWN_WEIGHTS)[:, None] - (np.log1p(ratios) + squares / (1 + ratios)) / 2
    evidence = np.logaddexp.reduce(logs, axis=1, keepdims=True)
    common = np.log(np.append(1 - chance, chance * _COMMON_WEIGHTS)) + evidence.sum(axis=(1, 2))
    weights = np.exp((common - np.logaddexp.reduce(common))[:, None, None] + (logs - evidence))
    believed = ratios / (1 + ratios)
    shares[noisy] = mean = (weights * believed).sum(axis=(0, 1))
    variance = (weights * (believed - mean) ** 2).sum(axis=(0, 1))
    spreads[noisy] = errors[noisy] * np.sqrt(mean + squares * variance)
    return Posterior(shares, spreads)
