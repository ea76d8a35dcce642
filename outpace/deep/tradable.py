"""Weights that can be held: the least active risk under the market map's denoised view."""

import numpy as np

from outpace.arrays import Floats
from outpace.deep.encoders import MarketMap
from outpace.deep.index_weights import choose_index_model
from outpace.deep.plan import DeepPlan
from outpace.deep.selection import ActiveRisk, select
from outpace.deep.window import Window
from outpace.progress import Progress

FACTOR_SHARE = 0.7
"""How much of the covariance comes from the market map; the rest is the sample's."""
SPECIFIC_SHRINKAGE = 0.3
"""How far each specific variance moves towards the typical one, on a log scale."""


def fit_tradable(
    plan: DeepPlan, window: Window, market: MarketMap, counts: Floats, progress: Progress
) -> Floats:
    """Weights (members, sizes, stocks), where each member counts the rows as `counts` says."""
    row_weights = counts * window.recency
    indexes = choose_index_model(window).weights(window, row_weights)
    common = market.reconstruct(window.stocks)
    weights = np.empty((len(counts), len(plan.sizes), window.count))
    for member, index in enumerate(indexes):
        means = market.means + (counts[member] - 1) @ window.stocks / len(window)
        shares = row_weights[member] / row_weights[member].sum()
        risk = _active_risk(
            plan, window, common if market.has_factors else None, means, index, shares
        )
        weights[member] = [
            select(risk, plan.limits, size).among(window.count) for size in plan.sizes
        ]
        progress.report((member + 1) / len(counts))
    return weights


def _active_risk(
    plan: DeepPlan,
    window: Window,
    common: Floats | None,
    means: Floats,
    index: Floats,
    shares: Floats,
) -> ActiveRisk:
    """The expected squared distance from the target: the index's holdings, plus what it adds."""

    def deviations(values: Floats) -> Floats:
        return np.asarray((np.sqrt(shares) * (values - shares @ values).T).T[shares > 0])

    added = window.target - window.index
    rows, extra = deviations(window.stocks), deviations(added)
    typical = max(float(np.median(np.square(rows).sum(axis=0))), 1e-12)
    specific = np.full(window.count, 1e-6 * typical)
    if common is not None:
        common = deviations(common)
        logs = np.log(np.square(rows - common).sum(axis=0) + specific)
        specific += FACTOR_SHARE * np.exp(logs + SPECIFIC_SHRINKAGE * (np.median(logs) - logs))
        own, shared = np.sqrt([1 - FACTOR_SHARE, FACTOR_SHARE])
        rows, extra = (
            np.vstack([own * rows, shared * common]),
            np.append(own * extra, shared * extra),
        )
    # An error in the mean adds up over periods, and to outperform is to be on target over a year.
    periods = window.rows.periods_per_year if plan.request.target.type == "outperform" else 1
    rows, extra = (
        np.vstack([rows, periods**0.5 * means]),
        np.append(extra, periods**0.5 * added.mean()),
    )
    unit = typical**0.5
    return ActiveRisk(rows / unit, (rows @ index + extra) / unit, specific / typical, index)
