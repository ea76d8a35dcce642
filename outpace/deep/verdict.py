"""Verify: which point of the frontier to take, and what to tell the user about it."""

from collections.abc import Callable

import numpy as np

from outpace.deep.plan import DeepPlan
from outpace.specs.deep_result import Amended, FrontierPoint, Recommended

CLOSE_ENOUGH = 1.05


def recommend(frontier: list[FrontierPoint]) -> tuple[FrontierPoint, Recommended]:
    """The smallest portfolio whose tracking error is close to the lowest."""

    def smallest_close(error: Callable[[FrontierPoint], float]) -> FrontierPoint:
        bar = CLOSE_ENOUGH * min(map(error, frontier)) + 1e-4  # A basis point is no reason to grow.
        return next(point for point in frontier if error(point) <= bar)

    point = smallest_close(lambda each: each.tradable.tracking_error)
    return point, Recommended(
        size=point.size,
        tracking_error=point.tradable.tracking_error,
        weights=point.tradable.current.weights,
        deep_size=smallest_close(lambda each: each.deep.tracking_error).size,
    )


def summarise(plan: DeepPlan, point: FrontierPoint) -> str:
    """How the recommended portfolio did in validation, in words."""
    tradable, span = point.tradable, plan.validation.rows.span
    error, excess = tradable.tracking_error_interval, tradable.excess_return_interval
    return (
        f"Out of sample, {span.start} to {span.end}, {len(tradable.weights)} stocks followed the "
        f"target with a tracking error of {tradable.tracking_error:.2%} ({error.confidence:.0%} "
        f"interval {error.low:.2%} to {error.high:.2%}); plain least squares had "
        f"{point.baselines.top_k.tracking_error:.2%}. Before costs they returned "
        f"{tradable.excess_return:+.2%} a year against the index ({excess.low:+.2%} to "
        f"{excess.high:+.2%})."
    )


def warn(plan: DeepPlan, point: FrontierPoint) -> list[str]:
    """What to know before relying on the recommended portfolio."""
    warnings = []
    if plan.request.target.type != "track" and point.tradable.excess_return_interval.low <= 0:
        warnings.append("The tradable weights show no clear gain over the index in validation.")
    if point.tradable.tracking_error > CLOSE_ENOUGH * point.baselines.top_k.tracking_error + 1e-4:
        warnings.append(
            "Plain least squares, free of the job's limits, tracked better in validation."
        )
    if len(plan.sizes) > 1:
        warnings.append(
            "The recommended size was picked on the validation data, so its error is slightly "
            "flattering."
        )
    if amended := count_amended(plan):
        warnings.append(
            f"The amended target changed {amended.calibration} calibration and "
            f"{amended.validation} validation periods. Errors are against it, and no holding of "
            "stocks can turn those losses into gains."
        )
    return warnings + list(plan.everything.rows.notes)


def count_amended(plan: DeepPlan) -> Amended | None:
    """How many periods an `amended` target changed; None for any other target."""
    if plan.request.target.type != "amended":
        return None
    calibration, validation = (
        int(np.count_nonzero(each.target != each.index))
        for each in (plan.calibration, plan.validation)
    )
    return Amended(calibration=calibration, validation=validation)
