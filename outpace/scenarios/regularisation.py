"""Shrinkage of a history's mean returns by amounts that the user gives."""

from dataclasses import replace

import numpy as np

from outpace.arrays import Floats
from outpace.scenarios.assumed_history import StatedMeans
from outpace.scenarios.bootstrap import Bootstrap
from outpace.specs.scenarios import Regularisation


def regularise(
    scenarios: Bootstrap, settings: Regularisation, stated: StatedMeans | None = None
) -> Bootstrap:
    """Shrinks what sets the assets apart from the benchmark, except for the `stated` means."""
    if settings == Regularisation():
        return replace(scenarios, mean_noise=stated.noise(None)) if stated else scenarios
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
    changes = settings.shrinkage * (implied - means)
    history[:, :columns] += stated.unexplained(changes) if stated else changes
    # R'R is the covariance of the residuals' means.
    noise = settings.mean_noise * np.linalg.qr(residuals / len(returns)).R.T
    return replace(scenarios, history=history, mean_noise=stated.noise(noise) if stated else noise)


def _implied_means(
    means: Floats, betas: Floats, benchmark_mean: float, variances: Floats
) -> Floats:
    """The line of mean against beta that passes through the benchmark.

    Its slope is fitted with most weight on the best-known means, so that bills, if held, anchor it.
    """
    leverage = (betas - 1) / (variances + 1e-12)
    slope = leverage @ (means - benchmark_mean) / (leverage @ (betas - 1) + 1e-12)
    return np.asarray(benchmark_mean + slope * (betas - 1))
