"""What a result says of a future that the user supplied: assumptions, or a scenario set."""

import numpy as np

from outpace.arrays import Floats
from outpace.errors import name_some
from outpace.rcnn.gains import GainScale, objectives
from outpace.rcnn.plan import Plan
from outpace.rcnn.training import Fit
from outpace.scenarios.assumptions import covariance_of, fit_adjustment
from outpace.scenarios.historical import HistoricalSource
from outpace.scenarios.uploaded import UploadedSource
from outpace.specs.assumptions import Assumed, AssumedAsset, Assumptions, ReturnFigures
from outpace.specs.scenarios import PathsUsed

CHECK_PATHS = 8192
NEAR_ARBITRAGE = 1.0
"""No real asset keeps up this yearly information ratio over another."""


def paths_used(plan: Plan) -> PathsUsed | None:
    """How a scenario set was divided; None for any other source."""
    if not isinstance(source := plan.source, UploadedSource):
        return None
    return PathsUsed(training_paths=source.paths, test_paths=len(source.held_out))


def assumed_figures(fit: Fit) -> tuple[Assumed | None, list[str]]:
    """The figures that the assumptions gave each column of the data, and warnings about them."""
    plan, source = fit.problem.plan, fit.problem.source
    stated, columns = plan.request.assumptions, source.sample.panel.assets
    if stated and isinstance(source, HistoricalSource):
        original = source.without_assumptions()
        data, worth = original.sample.panel, _worth_on(fit, original)
        adjustment = fit_adjustment(data, stated)
    elif stated and isinstance(source, UploadedSource) and source.reader.adjustment:
        data, worth, adjustment = source.reader.data, None, source.reader.adjustment
    else:
        return None, []
    assets = {}
    for at, (name, place) in enumerate(zip(columns, data.places(columns), strict=True)):
        before = data.returns[:, [place]]
        after = adjustment.of_columns([at]).apply(before)
        assets[name] = AssumedAsset(
            **dict(_figures(after, data.periods_per_year)),
            is_stated=name in stated.annual_returns,
            in_data=_figures(before, data.periods_per_year),
        )
    result = Assumed(assets=dict(sorted(assets.items())), worth_bps_on_history=worth)
    return result, _left_out(result, stated) + _near_arbitrage(result, plan)


def _figures(returns: Floats, frequency: float) -> ReturnFigures:
    with np.errstate(divide="ignore"):
        growth = np.log1p(returns).mean()
    return ReturnFigures(
        compound_return=np.expm1(frequency * growth),
        arithmetic_return=(1 + returns.mean()) ** frequency - 1,
        volatility=returns.std(ddof=1) * frequency**0.5,
    )


def _worth_on(fit: Fit, history: HistoricalSource) -> float | None:
    """The fee that the policy's gain over the benchmark is worth on paths from `history`."""
    sampler = history.sampler(fit.problem.layout)
    measured = objectives(fit.problem, *fit.repeated(1), [sampler], CHECK_PATHS)[:, 0]
    return GainScale.of(fit, sampler, measured).measured()[0].worth_bps


def _left_out(result: Assumed, stated: Assumptions) -> list[str]:
    others = [
        f"{name} {each.compound_return:.1%}"
        for name, each in result.assets.items()
        if not each.is_stated
    ]
    if not others or not stated.annual_returns:
        return []
    origin = "the data, moved by their betas to the stated assets"
    return [
        f"These assets have no stated return, and take theirs from "
        f"{origin if stated.others == 'follow' else 'the data'}: {name_some(others)} a year, "
        "compound."
    ]


def _near_arbitrage(result: Assumed, plan: Plan) -> list[str]:
    """Names the pair of held assets that the assumptions set furthest apart for their risk."""
    panel = plan.source.sample.panel
    held, rate = panel.assets[: plan.architecture.assets], panel.periods_per_year
    covariance = rate * covariance_of([*panel.returns.T[: len(held)]])
    variances, figures = np.diag(covariance), [result.assets[name] for name in held]
    risks = np.sqrt((variances[:, None] + variances - 2 * covariance).clip(1e-8))
    now = np.array([each.arithmetic_return for each in figures])
    before = np.array([each.in_data.arithmetic_return for each in figures])
    leads = now[:, None] - now
    ratios = np.where(leads > 1.5 * (before[:, None] - before), leads / risks, 0)
    pair = np.unravel_index(ratios.argmax(), ratios.shape)
    if ratios[pair] < NEAR_ARBITRAGE:
        return []
    return [
        f"The assumptions put {held[pair[0]]} {leads[pair]:.1%} a year ahead of {held[pair[1]]}, "
        f"though the gap between them has a volatility of only {risks[pair]:.1%}. That is nearly "
        "an arbitrage, and the policy's gain may rest on it."
    ]
