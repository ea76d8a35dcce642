"""The least of a smooth function within bounds and a few linear limits."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import LinearConstraint, minimize

from outpace.arrays import Floats

Objective = Callable[[Floats], tuple[float, Floats]]
"""The value and the gradient. The value should be on a log scale, so one tolerance serves."""

MOST_DENSE = 500
"""Unknowns. Past this, the cubic cost of a quadratic programme outweighs that of the objective."""

_PENALTIES = 3, 10, 30, 100, 1000
"""One for each round. Under a mild one the search travels fast; a stiff one pins the limits."""
_ROUND = {"maxfun": 100, "maxcor": 20, "ftol": 1e-8}


@dataclass(frozen=True)
class Domain:
    """The x within `bounds` (unknowns, 2) that have `total @ x == 1` and `rows @ x <= limits`."""

    bounds: Floats
    total: Floats
    rows: Floats
    limits: Floats


def minimise(objective: Objective, start: Floats, domain: Domain) -> Floats:
    """The least point within `domain`, by the method that suits its size."""
    solve = by_quadratic_programmes if len(start) <= MOST_DENSE else by_multipliers
    return solve(objective, start, domain)


def by_quadratic_programmes(objective: Objective, start: Floats, domain: Domain) -> Floats:
    """SLSQP. A step costs time in proportion to the cube of the unknowns."""
    linear = [LinearConstraint(domain.total, 1, 1), LinearConstraint(domain.rows, ub=domain.limits)]
    fitted = minimize(
        objective,
        start,
        jac=True,
        method="SLSQP",
        bounds=domain.bounds,
        constraints=linear,
        options={"ftol": 1e-6, "maxiter": 200},
    )
    return np.asarray(fitted.x)


def by_multipliers(objective: Objective, start: Floats, domain: Domain) -> Floats:
    """The augmented Lagrangian. A step costs time in proportion to the unknowns."""
    rows, limits = np.vstack([domain.total, domain.rows]), np.append(1, domain.limits)
    floors = np.append(-np.inf, np.zeros(len(domain.rows)))

    def prices(point: Floats, multipliers: Floats, penalty: float) -> Floats:
        return np.asarray(np.maximum(multipliers + penalty * (rows @ point - limits), floors))

    def augmented(point: Floats, multipliers: Floats, penalty: float) -> tuple[float, Floats]:
        # The objective sees a total of 1. Otherwise more money could outweigh any penalty.
        total = max(float(domain.total @ point), 0.1)
        value, slopes = objective(point / total)
        slopes = (slopes - slopes @ point / total * domain.total) / total
        price = prices(point, multipliers, penalty)
        return value + float(price @ price) / (2 * penalty), slopes + price @ rows

    point = start
    multipliers: Floats = np.zeros(len(rows))
    for penalty in _PENALTIES:
        point = minimize(
            augmented,
            point,
            (multipliers, penalty),
            method="L-BFGS-B",
            jac=True,
            bounds=domain.bounds,
            options=_ROUND,
        ).x
        multipliers = prices(point, multipliers, penalty)
    return point
