"""The `deep_portfolio` job: encode, calibrate, validate and verify."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from outpace.arrays import Floats
from outpace.compute.streams import stream_key
from outpace.deep import verdict
from outpace.deep.baselines import top_k
from outpace.deep.encoders import encode
from outpace.deep.market import Encoding, encode_market
from outpace.deep.plan import DeepPlan
from outpace.deep.portfolio_map import (
    PortfolioMap,
    best_of_size,
    calibrate,
    input_columns,
    refit_payoffs,
)
from outpace.deep.tradable import fit_tradable
from outpace.deep.validation import RESAMPLES, Scorer, resample
from outpace.deep.window import Window
from outpace.policies.constant import ConstantPolicy
from outpace.policies.payoff import PayoffMap
from outpace.policies.protocols import Keep
from outpace.policies.relu_network import as_options
from outpace.progress import Progress
from outpace.specs import deep_result as spec
from outpace.specs.policies import ConstantTerms, PayoffTerms

PAYOFF_LABEL = (
    "A nonlinear payoff on the same period's returns, with no option premiums paid. It is not a "
    "portfolio, and its fit is not a return that anyone could have earned."
)


class _Stream(IntEnum):
    CALIBRATION = 0
    VALIDATION = 1


def run_deep_portfolio(plan: DeepPlan, progress: Progress, keep: Keep) -> spec.DeepResult:
    """Fits a portfolio of each size on the calibration rows, and scores it on the rest."""
    window, later = plan.calibration, plan.validation
    draws = resample(window, stream_key(plan.seed, _Stream.CALIBRATION), plan.request.resamples)
    counts = np.array([np.bincount(rows, minlength=len(window)) for rows in draws], float)
    scorer = Scorer(later, resample(later, stream_key(plan.seed, _Stream.VALIDATION), RESAMPLES))

    encodings = encode_market(plan, progress.part(0, 0.2, "encoding the market"))
    encoding = _best(encodings)
    maps = calibrate(plan, encodings, progress.part(0.2, 0.5, "calibrating the deep maps"))
    best_maps = [best_of_size(maps, size) for size in plan.sizes]
    deeps = list(_deep(plan, best_maps, counts, scorer, keep))
    tradables = _tradable(plan, encoding, counts, scorer, keep, progress)

    equal = scorer.earned(np.full(window.count, 1 / window.count))
    baselines_by_size = [
        spec.Baselines(equal_weight=equal, top_k=scorer.earned(each))
        for each in top_k(window, plan.sizes)
    ]
    frontier = [
        spec.FrontierPoint(size=size, tradable=tradable, baselines=baselines, deep=deep)
        for size, tradable, baselines, deep in zip(
            plan.sizes, tradables, baselines_by_size, deeps, strict=True
        )
    ]
    point, recommended = verdict.recommend(frontier)
    return spec.DeepResult(
        summary=verdict.summarise(plan, point),
        warnings=verdict.warn(plan, point),
        recommended=recommended,
        policy=point.tradable.current.policy,
        device=plan.device,
        calibration=window.rows.span,
        amended_periods=verdict.count_amended(plan),
        frontier=frontier,
        ranking=[
            spec.Ranked(asset=plan.stocks[stock], distance=encoding.distances[stock])
            for stock in encoding.ranking
        ],
        errors=spec.Errors(
            market_penalty=encoding.errors.market_penalty,
            market_map=[each.errors for each in encodings],
            portfolio_map=[each.errors for each in maps],
        ),
        validation=spec.Validation(
            **dict(later.rows.span),
            dates=[later.rows.label(row) for row in range(len(later))],
            index=later.index.tolist(),
            target=later.target.tolist(),
        ),
        calibration_series=_calibration_series(plan, encoding, best_maps),
    )


def fit_current(plan: DeepPlan, encoding: Encoding | None = None) -> Floats:
    """Tradable weights (sizes, stocks) from all the data, at `encoding`'s market penalty."""
    penalty = (encoding or _best(encode_market(plan, Progress()))).errors.market_penalty
    everything, once = plan.everything, np.ones((1, len(plan.everything)))
    (market,) = encode(plan, everything, once, np.array([penalty]), Progress())
    return np.asarray(fit_tradable(plan, everything, market, once, Progress())[0])


def _best(encodings: list[Encoding]) -> Encoding:
    return min(encodings, key=lambda each: each.errors.cross_validation_error)


def _calibration_series(
    plan: DeepPlan, encoding: Encoding, maps: list[PortfolioMap]
) -> spec.CalibrationSeries:
    window = plan.calibration
    encoded = encoding.map.reconstruct(window.stocks)
    most, least = (
        spec.Encoded(
            asset=plan.stocks[stock],
            returns=window.stocks[:, stock].tolist(),
            encoded=encoded[:, stock].tolist(),
        )
        for stock in encoding.ranking[[0, -1]]
    )
    return spec.CalibrationSeries(
        dates=[window.rows.label(row) for row in range(len(window))],
        index=window.index.tolist(),
        target=window.target.tolist(),
        most_communal=most,
        least_communal=least,
        fits=[each.payoff(window).tolist() for each in maps],
    )


def _deep(
    plan: DeepPlan, maps: list[PortfolioMap], counts: Floats, scorer: Scorer, keep: Keep
) -> Iterator[spec.Deep]:
    window = plan.calibration
    for fitted, refitted in zip(maps, refit_payoffs(plan, maps, counts), strict=True):
        inputs = [window.rows.assets[column] for column in input_columns(window, fitted.stocks)]
        terms = PayoffTerms(
            inputs=inputs,
            index=plan.request.index,
            periods_per_year=window.rows.periods_per_year,
            trained_on=window.rows.span,
        )
        error, (cash, options) = fitted.errors.validation_error, as_options(fitted.network, inputs)
        yield spec.Deep(
            label=PAYOFF_LABEL,
            assets=inputs[: len(fitted.stocks)],
            tracking_error=error,
            tracking_error_interval=scorer.error_interval(error, refitted),
            calibration_error=float(window.error(fitted.payoff(window) - window.target)),
            market_penalty=fitted.errors.market_penalty,
            portfolio_penalty=fitted.errors.portfolio_penalty,
            cash=cash,
            options=options,
            fit=fitted.payoff(plan.validation).tolist(),
            map=keep(PayoffMap(terms, fitted.network)),
        )


def _tradable(
    plan: DeepPlan,
    encoding: Encoding,
    counts: Floats,
    scorer: Scorer,
    keep: Keep,
    progress: Progress,
) -> list[spec.Tradable]:
    window, everything = plan.calibration, plan.everything
    counts = np.vstack([np.ones(len(window)), counts])
    fitted = fit_tradable(
        plan, window, encoding.map, counts, progress.part(0.5, 0.85, "choosing stocks")
    )
    progress.part(0.85, 1, "refitting on all the data")
    today = fit_current(plan, encoding)

    def held(weights: Floats, rows: Window) -> spec.Current:
        named = plan.by_name(weights)
        terms = ConstantTerms(
            assets=list(named),
            weights=named,
            index=plan.request.index,
            periods_per_year=rows.rows.periods_per_year,
            trained_on=rows.rows.span,
        )
        return spec.Current(weights=named, policy=keep(ConstantPolicy(terms)))

    points = []
    for weights, refits, current in zip(fitted[0], fitted[1:].swapaxes(0, 1), today, strict=True):
        earned = scorer.earned(weights)
        points.append(
            spec.Tradable(
                **dict(earned),
                **dict(held(weights, window)),
                tracking_error_interval=scorer.error_interval(
                    earned.tracking_error, scorer.returns(refits)
                ),
                excess_return_interval=scorer.excess_interval(weights),
                selection_frequency=plan.by_name((refits != 0).mean(axis=0)),
                returns=scorer.returns(weights).tolist(),
                current=held(current, everything),
            )
        )
    return points
