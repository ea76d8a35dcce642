"""Shrinkage of a history's mean returns, which are what a policy overfits first."""

from dataclasses import replace

import numpy as np

from outpace.arrays import Floats
from outpace.scenarios.bootstrap import Bootstrap
from outpace.specs.scenarios import Regularisation

TRUSTED_YEARS_PER_ASSET = 8
SHRINKAGE = 0.8
MEAN_NOISE = 2.0


def choose(assets: int, years: float) -> Regularisation:
    """Each asset after the first adds a mean to estimate, and only years, not rows, pin one down.

    With enough years for each, the fit is left alone. Doubt is in full from half as many.
    """
    doubt = float(np.clip(TRUSTED_YEARS_PER_ASSET * (assets - 1) / years - 1, 0, 1))
    return Regularisation(
        shrinkage=round(doubt * SHRINKAGE, 3), mean_noise=round(doubt * MEAN_NOISE, 3)
    )


def regularise(scenarios: Bootstrap, settings: Regularisation) -> Bootstrap:
    """The benchmark's own mean is kept; the doubt is about what sets the assets apart from it."""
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
