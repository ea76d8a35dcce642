"""The exact optimum when periods are independent, by dynamic programming.

The value is homogeneous of degree 2 in wealth and target, so the state is the one ratio
x = wealth / target. With g the target's growth over a step and x' = x (1 + p.R) / g,

    V_k(x) = min over feasible p of  mean over rows of  g^2 (miss(x')^2 dt + V_k+1(x')).

V is a cubic spline on a grid that is dense near x = 1. The feasible set is the hull of its
corners, so each minimisation is Newton's method over shares in the corners.
It shares no code with the product.
"""

from itertools import combinations, permutations, product

import numba
import numpy as np
from scipy.interpolate import CubicSpline

KNOTS_BELOW_ONE = 100
_ROOTS = np.arange(-KNOTS_BELOW_ONE, 1.7 * KNOTS_BELOW_ONE) / KNOTS_BELOW_ONE
GRID = 1 + _ROOTS * np.abs(_ROOTS)


def corners(assets, constraints):
    """Of the feasible weights, by trying every set of limits that could meet at a point."""
    unit, max_long = np.eye(len(assets)), constraints["max_long"]
    if constraints.keys() == {"max_long"}:
        pairs = permutations(unit, 2)
        return (
            unit
            if max_long == 1
            else np.array([max_long * i - (max_long - 1) * j for i, j in pairs])
        )
    limits = [(longs, max_long) for longs in product([0, 1], repeat=len(assets)) if any(longs)]
    for sign, field in (-1, "min_weight"), (1, "max_weight"):
        limits += [
            (sign * unit[assets.index(name)], sign * bound)
            for name, bound in constraints.get(field, {}).items()
        ]
        groups = [each for each in constraints.get("groups", {}).values() if field in each]
        limits += [(sign * np.isin(assets, each["assets"]), sign * each[field]) for each in groups]
    limits += [
        (-unit[at], 0)
        for at, name in enumerate(assets)
        if name not in constraints.get("shortable", assets)
    ]
    rows, bounds = (np.array(each, float) for each in zip(*limits, strict=True))
    found = []
    for met in map(list, combinations(range(len(rows)), len(assets) - 1)):
        system = np.vstack([rows[met], np.ones(len(assets))])
        if abs(np.linalg.det(system)) > 1e-9:
            point = np.linalg.solve(system, np.append(bounds[met], 1))
            found += [point] if (rows @ point <= bounds + 1e-9).all() else []
    return np.unique(np.round(found, 12), axis=0)


def solve(returns, benchmark_returns, hull, *, beta, steps, dt, two_sided, terminal):
    """The optimal objective for an initial wealth of 1.

    `returns` (rows, assets) and `benchmark_returns` (rows) list the equally likely outcomes of a
    step. `two_sided` selects the deviation (5.2) in place of the shortfall (5.3), and `terminal`
    counts the miss at the horizon alone.
    """
    growth = np.exp(beta * dt) * (1 + benchmark_returns)
    relative = (1 + returns) / growth[:, None]
    chance = growth**2 / len(growth)
    shares = np.full((len(GRID), len(hull)), 1 / len(hull))
    value = np.zeros(len(GRID))
    for back in range(steps):
        reach = GRID[-1] - 1  # Past the grid, V goes on as a multiple of (x - 1)^2.
        beyond = value[-1] * np.array([0, 1 / reach**2, 2 / reach, 1])
        spline = np.vstack([CubicSpline(GRID, value).c.T, beyond]).copy()
        weight = float(back == 0) if terminal else dt
        value = _step_back(spline, relative, chance, hull, shares, weight, two_sided)
    return value[KNOTS_BELOW_ONE]


@numba.njit(cache=True, fastmath=True)
def _expected(x, weights, spline, relative, chance, dt, two_sided, slopes, curvatures):
    """The expected cost of `weights`. Leaves each outcome's two derivatives in the last arrays."""
    total = 0.0
    for row in range(len(chance)):
        ratio = 0.0
        for asset in range(len(weights)):
            ratio += x * weights[asset] * relative[row, asset]
        ratio = max(ratio, 0.0)
        root = np.sqrt(abs(ratio - 1)) * np.sign(ratio - 1)
        piece = min(int((root + 1) * KNOTS_BELOW_ONE), len(GRID) - 1)
        h = ratio - GRID[piece]
        a, b, c, d = spline[piece, 0], spline[piece, 1], spline[piece, 2], spline[piece, 3]
        counts = dt if two_sided or ratio < 1 else 0.0
        total += chance[row] * (((a * h + b) * h + c) * h + d + counts * (ratio - 1) ** 2)
        slopes[row] = chance[row] * x * ((3 * a * h + 2 * b) * h + c + 2 * counts * (ratio - 1))
        curvatures[row] = chance[row] * x * x * max(6 * a * h + 2 * b + 2 * counts, 0.0)
    return total


@numba.njit(cache=True)
def _quadratic_minimum(shares, gradient, hessian):
    """Minimises the quadratic model on the simplex, moving share between two corners at a time."""
    shares, gradient = shares.copy(), gradient.copy()
    for _ in range(300):
        best, worst = np.argmin(gradient), np.argmax(np.where(shares > 0, gradient, -np.inf))
        gain = gradient[worst] - gradient[best]
        bend = hessian[best, best] + hessian[worst, worst] - 2 * hessian[best, worst]
        if gain <= 1e-6 * bend + 1e-18:
            break
        moved = shares[worst] if gain >= bend * shares[worst] else gain / bend
        shares[best] += moved
        shares[worst] -= moved
        for corner in range(len(shares)):
            gradient[corner] += moved * (hessian[best, corner] - hessian[worst, corner])
    return shares


@numba.njit(cache=True)
def _step_back(spline, relative, chance, hull, shares, dt, two_sided):
    value = np.empty(len(GRID))
    slopes, curvatures = np.empty(len(chance)), np.empty(len(chance))
    fixed = spline, relative, chance, dt, two_sided, slopes, curvatures
    for point, x in enumerate(GRID):
        value[point] = _expected(x, shares[point] @ hull, *fixed)
        for _ in range(20):
            hessian = hull @ ((relative.T * curvatures) @ relative) @ hull.T
            aim = _quadratic_minimum(shares[point], hull @ (slopes @ relative), hessian)
            trial = _expected(x, aim @ hull, *fixed)
            for _ in range(8):
                if trial <= value[point]:
                    break
                aim = (aim + shares[point]) / 2
                trial = _expected(x, aim @ hull, *fixed)
            gain = value[point] - trial
            if gain > 0:
                shares[point], value[point] = aim, trial
            if gain <= 1e-7 * abs(trial) + 1e-16:
                break
    return value


def optimum(history, request, periods_per_year):
    """The lowest objective that any policy can reach in a job that rebalances every period."""
    benchmark = sum(history[name] * weight for name, weight in request["benchmark"].items())
    assets = list(request.get("data", {}).get("assets", history.columns))
    kind = request["objective"].get("type", "cumulative_shortfall")
    return request["initial_wealth"] ** 2 * solve(
        np.ascontiguousarray(history[assets]),
        benchmark.to_numpy(),
        corners(assets, request["constraints"]),
        beta=request["objective"]["beta"],
        steps=round(request["horizon_years"] * periods_per_year),
        dt=1 / periods_per_year,
        two_sided=kind.endswith("deviation"),
        terminal=kind.startswith("terminal"),
    )
