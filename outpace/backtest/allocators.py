"""The classical allocators, by skfolio."""

import re
from typing import Any

import numpy as np
import pandas as pd

from outpace.arrays import Floats
from outpace.data.panel import Panel
from outpace.errors import InvalidDataError
from outpace.specs.backtest import Allocator

_LEAST_VOLATILITY = 1e-6
"""Of a period's return. A flat column, such as cash, gets this much, independent of the rest."""
_LEAST_SHRINKAGE = 1e-6


def allocate(spec: Allocator, past: Panel) -> dict[str, float]:
    """The allocator's weights for the columns of `past`, fitted on its rows."""
    if len(past.assets) == 1:
        return {past.assets[0]: 1.0}
    # skfolio parses views from text, so it is given plain names and never the user's.
    aliases = {name: f"a{column}" for column, name in enumerate(past.assets)}
    try:
        returns = pd.DataFrame(_full_rank(past.returns), columns=list(aliases.values()))
        weights = _model(spec, aliases, past).fit(returns).weights_
    except Exception as error:  # skfolio and its solvers share no base class.
        names = {alias: name for name, alias in aliases.items()}
        cause = re.sub(r"\w+", lambda word: names.get(word[0], word[0]), str(error))
        raise InvalidDataError(
            f"{spec.type} could not be fitted on {past.span.start} to {past.span.end}: {cause}"
        ) from error
    weights = weights.clip(0) if spec.max_long == 1 else weights
    return dict(zip(past.assets, (weights / weights.sum()).tolist(), strict=True))


def core_seconds(past_rows: int, assets: int) -> float:
    """What one fit takes, within a factor of 3 for each allocator from 3 assets to 800."""
    return 0.015 + 6e-6 * assets**2 + 2e-7 * assets * past_rows


def is_short(rows: int, assets: int) -> bool:
    """Whether so few rows cannot give a covariance of full rank, so that it is shrunk."""
    return rows <= assets


def _full_rank(returns: Floats) -> Floats:
    """`returns`, or if their covariance is singular, rows with the same means and one that is not.

    The allocators read nothing else of the rows. Correlations are shrunk towards 0, by Ledoit and
    Wolf's amount if the rows are too few. Variances are kept, or bills would get those of stocks.
    """
    from skfolio.moments import LedoitWolf

    (rows, assets), means = returns.shape, returns.mean(axis=0)
    volatilities = returns.std(axis=0, ddof=1)
    moves = volatilities >= _LEAST_VOLATILITY
    volatilities = np.maximum(volatilities, _LEAST_VOLATILITY)
    scores = moves * (returns - means) / volatilities
    shrinkage = _LEAST_SHRINKAGE
    if not is_short(rows, assets):
        if np.linalg.eigvalsh(scores.T @ scores / (rows - 1))[0] > 1e-10:
            return returns
    elif moves.sum() > 1:
        shrinkage = max(LedoitWolf(nearest=False).fit(scores[:, moves]).shrinkage_, shrinkage)
    # Each asset gets a pair of rows, up and down, in which it alone moves.
    alone = np.diag(np.sqrt(np.where(moves, shrinkage, 1) / 2))
    scores = np.vstack([scores * np.sqrt((1 - shrinkage) / (rows - 1)), alone, -alone])
    return np.asarray(means + scores * volatilities * np.sqrt(len(scores) - 1))


def _model(spec: Allocator, aliases: dict[str, str], past: Panel) -> Any:
    from skfolio import RiskMeasure, moments, optimization, prior  # Seconds to import.

    cap = min(spec.max_weight or spec.max_long, spec.max_long)
    if spec.type == "hrp":
        return optimization.HierarchicalRiskParity(max_weights=cap)
    if spec.type == "risk_parity":
        return optimization.RiskBudgeting(max_weights=cap)
    limits = {
        "max_weights": cap,
        "min_weights": 1 - spec.max_long,
        "max_short": spec.max_long - 1 or None,
    }
    if spec.type == "minimum_variance":
        # The same optimum, but a variance near 0 is below the solver's tolerance.
        return optimization.MeanRisk(risk_measure=RiskMeasure.STANDARD_DEVIATION, **limits)
    beliefs = None
    if spec.views:
        views = [
            " ".join(
                f"{'-' if weight < 0 else '+'} {abs(weight):.12f} * {aliases[name]}"
                for name, weight in view.weights.items()
            )
            + f" == {view.annual_return / past.periods_per_year:.15f}"
            for view in spec.views
        ]
        confidences = np.array([view.confidence / (1 + view.confidence) for view in spec.views])
        equilibrium = prior.EmpiricalPrior(moments.EquilibriumMu(spec.risk_aversion))
        beliefs = prior.BlackLitterman(
            views, prior_estimator=equilibrium, view_confidences=confidences
        )
    utility = optimization.ObjectiveFunction.MAXIMIZE_UTILITY
    return optimization.MeanRisk(
        utility, risk_aversion=spec.risk_aversion / 2, prior_estimator=beliefs, **limits
    )
