"""The chance of reaching a fixed target."""

import math

import numpy as np

from outpace.arrays import Floats
from outpace.mandate.cash_flows import paid_in_and_out
from outpace.rcnn.problem import ControlProblem
from outpace.specs.objectives import target_of
from outpace.specs.rcnn_result import Goal, GoalOdds

_NEAR = 0.95
_ROUNDING = 1e-5
"""Wealth within this share of the target has reached it; float32 cannot tell more."""


def goal(problem: ControlProblem, own: Floats, benchmark: Floats, mix: Floats) -> Goal | None:
    """From each path's terminal wealth, as the kernel gives it. None without a fixed target."""
    if (target := target_of(problem.plan.request.objective)) is None:
        return None
    funding, request = problem.funding, problem.plan.request
    paid_in, paid_out = paid_in_and_out(request.cash_flows, problem.times)
    return Goal(
        target=target,
        paid_in=request.initial_wealth + math.fsum(paid_in),
        paid_out=math.fsum(paid_out),
        policy=odds(own, funding.unit, target),
        benchmark=odds(benchmark, funding.unit, target),
        constant_mix=odds(mix, funding.unit, target),
    )


def odds(final: Floats, unit: float, target: float) -> GoalOdds:
    """`final` holds each path's terminal wealth in multiples of `unit`, and `target` is money."""
    money = unit * final.astype(np.float64)
    return GoalOdds(
        probability=np.mean(money >= target * (1 - _ROUNDING)),
        probability_within_5pct=np.mean(money >= target * _NEAR),
        mean_shortfall=(target - money).clip(0).mean(),
    )
