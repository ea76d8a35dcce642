"""Shrinkage of a history's mean returns by amounts that the user gives."""

from dataclasses import replace

import numpy as np

from outpace.arrays import Floats
from outpace.scenarios.bootstrap import Bootstrap
from outpace.specs.scenarios import Regularisation


def regularise(scenarios: Bootstrap, settings: Regularisation) -> Bootstrap:
    """The benchmark's own mean is kept. What sets the assets apart from it is shrunk."""
    if settings == Regularisation():
        return scenarios
    columns = len(scenarios.benchmark)
    returns = scenarios.history[:, :columns].astype(np.float64)
    means = returns.mean(axis=0)
    centred = returns - means
    market = centred @ scenarios.benchmark
    betas = (
        np.linalg.lstsq(market[:, None], centred, 1e-12)[0][0]
        if market.std() > 1e-9
        else np.ones(columns)
    )
    residuals = centred - np.outer(market, betas)

    history = scenarios.history.copy()
    implied = _implied_means(means, betas, means @ scenarios.benchmark, centred.var(axis=0))
    history[:, :columns] += settings.shrinkage * (implied - means)
    # R'R is the covariance of the residuals' means.
    root = np.linalg.qr(residuals / len(returns)).R
    return replace(scenarios, history=history, mean_noise=settings.mean_noise * root.T)


def _implied_means(
    means: Floats, betas: Floats, benchmark_mean: float, variances: Floats
) -> Floats:
    """The line of mean against beta that passes through the benchmark.

    Its slope is fitted with most weight on the best-known means, so that bills, if held, anchor it.
    """
    leverage = (betas - 1) / (variances + 1e-12)
    slope = leverage @ (means - benchmark_mean) / (leverage @ (betas - 1) + 1e-12)
    return np.asarray(benchmark_mean + slope * (betas - 1))
