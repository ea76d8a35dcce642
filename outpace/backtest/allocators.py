"""The classical allocators, by skfolio."""

from typing import Any

import numpy as np
import pandas as pd

from outpace.data.panel import Panel
from outpace.errors import InvalidDataError
from outpace.specs.backtest import Allocator


def allocate(spec: Allocator, past: Panel) -> dict[str, float]:
    """Weights for the columns of `past`."""
    if len(past.assets) == 1:
        return {past.assets[0]: 1.0}
    # skfolio parses views from text, so it is given plain names and never the user's.
    aliases = {name: f"a{column}" for column, name in enumerate(past.assets)}
    try:
        weights = (
            _model(spec, aliases, past)
            .fit(pd.DataFrame(past.returns, columns=list(aliases.values())))
            .weights_
        )
    except Exception as error:  # skfolio and its solvers share no base class.
        raise InvalidDataError(
            f"{spec.type} could not be fitted on {past.span.start} to {past.span.end}: {error}"
        ) from error
    weights = weights.clip(0) if spec.max_long == 1 else weights
    return dict(zip(past.assets, (weights / weights.sum()).tolist(), strict=True))


def _model(spec: Allocator, aliases: dict[str, str], past: Panel) -> Any:
    from skfolio import moments, optimization, prior  # Seconds to import, and rarely needed.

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
        return optimization.MeanRisk(**limits)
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
