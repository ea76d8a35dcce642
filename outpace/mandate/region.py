"""The kernel's `Region` for some limits, by linear programmes; or which of them conflict."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import orth
from scipy.optimize import linprog

from outpace.arrays import Floats
from outpace.data.sharing import shared
from outpace.errors import InvalidRequestError, name_some
from outpace.mandate.limits import POINTER, Polytope

_SLACK = 1e-9


@dataclass(frozen=True, eq=False)
class Region:
    """Limits on the weights, as seen from an `anchor` that is inside every one not always met.

    A step d from the anchor is feasible when `equalities @ d` is 0, and when none of
    `walls @ d`, `per_rise * d` and `-per_fall * d` is above 1. The rows of `equalities` are
    orthonormal.
    """

    lower: Floats
    upper: Floats
    anchor: Floats
    per_fall: Floats
    per_rise: Floats
    equalities: Floats
    walls: Floats


@shared
def find_region(polytope: Polytope) -> Region | None:
    """None where the leverage cap is the only limit, which the paper's activation holds itself."""
    if polytope.is_only_the_cap:
        return None
    _require_feasible(polytope)
    polytope, tight, settled = _settle_the_cap(polytope, _always_tight(polytope))
    assets, count = polytope.assets, len(polytope.rows)
    anchor = _centre(polytope, tight)
    room = polytope.limits - polytope.rows @ anchor
    per_room = np.divide(1, room, out=np.zeros(count), where=~tight[:count])
    equalities = np.vstack([np.ones(assets), *settled, polytope.rows[tight[:count]]])
    fixed = tight[:assets] | tight[assets : 2 * assets]
    return Region(
        lower=np.where(fixed, anchor, polytope.lower),
        upper=np.where(fixed, anchor, polytope.upper),
        anchor=anchor,
        per_fall=per_room[:assets],
        per_rise=per_room[assets : 2 * assets],
        equalities=orth(equalities.T, 1e-9).T,
        walls=(polytope.rows * per_room[:, None])[2 * assets :],
    )


def _lifted(polytope: Polytope) -> tuple[Any, Floats, Floats]:
    """The inequalities, their limits and the sum's row, over the weights and a short part of each.

    After the polytope's own rows come: short part >= -weight; short part >= 0; the cap.
    """
    assets, unit = polytope.assets, sparse.eye_array(polytope.assets)
    blocks = [[polytope.rows, None], [-unit, -unit], [None, -unit], [None, np.ones((1, assets))]]
    limits = np.concatenate([polytope.limits, np.zeros(2 * assets), [polytope.max_short]])
    return sparse.block_array(blocks).tocsr(), limits, np.repeat([1.0, 0.0], assets)


def _maximise(
    gains: Floats, inequalities: Any, limits: Floats, total: Floats, goal: float, bounds: Any
) -> Any:
    """Over the lifted weights, which are free, and then variables with `gains` and `bounds`."""
    free = inequalities.shape[1] - len(gains)
    costs, row = (
        np.append(np.zeros(free), -gains),
        np.append(total, np.zeros(inequalities.shape[1] - len(total))),
    )
    solved = linprog(costs, inequalities, limits, row[None], [goal], [(None, None)] * free + bounds)
    if not solved.success:
        raise InvalidRequestError(
            "The limits leave almost no room; loosen or equate them.", POINTER
        )
    return solved


def _require_feasible(polytope: Polytope) -> None:
    if (least := polytope.lower.sum()) > 1 + _SLACK:
        raise InvalidRequestError(
            f"The minima total {_percent(least)}, which is over 100%.", POINTER
        )
    if (most := polytope.upper.sum()) < 1 - _SLACK:
        raise InvalidRequestError(
            f"The maxima total {_percent(most)}, which is under 100%.", POINTER
        )
    rows, limits, total = _lifted(polytope)
    # Every limit gives way by the same amount. Those that set that amount are the ones in conflict.
    solved = _maximise(
        np.ones(1), sparse.hstack([rows, np.ones((len(limits), 1))]), limits, total, 1, [(None, 0)]
    )
    if solved.x[-1] < -_SLACK:
        cap = f"max_long {1 + polytope.max_short:g}"
        names = np.array(polytope.names + [cap] * (2 * polytope.assets + 1))
        conflict = dict.fromkeys(names[np.abs(solved.ineqlin.marginals) > _SLACK].tolist())
        raise InvalidRequestError(
            f"No weights that sum to 1 meet these limits together: {name_some(conflict, '; ')}.",
            POINTER,
        )


def _percent(share: float) -> str:
    return f"{100 * share:,.6g}%"


def _always_tight(polytope: Polytope) -> Any:
    """Which lifted inequalities hold with equality at every feasible point.

    The polytope is scaled up freely, so every other one can be given a slack of 1 at once.
    """
    rows, limits, total = _lifted(polytope)
    count = len(limits)
    system = sparse.hstack([rows, -limits[:, None], sparse.eye_array(count)])
    gains, bounds = np.append(0, np.ones(count)), [(1, 1e7)] + [(0, 1)] * count
    return (
        _maximise(gains, system, np.zeros(count), np.append(total, -1), 0, bounds).x[-count:] < 0.5
    )


def _settle_the_cap(polytope: Polytope, tight: Any) -> tuple[Polytope, Any, list[Floats]]:
    """Where the limits use up the cap, each asset's side is settled, and the cap is an equality."""
    if not tight[-1] or polytope.max_short == 0:
        return polytope, tight, []
    count, assets = len(polytope.rows), polytope.assets
    short, long = tight[count:-1].reshape(2, assets)
    sided = np.flatnonzero(np.append(long, short))
    limits = polytope.limits.copy()
    limits[sided] = np.minimum(limits[sided], 0)
    polytope = replace(polytope, limits=limits)
    return polytope, _always_tight(polytope), [short.astype(float)]


def _centre(polytope: Polytope, tight: Any) -> Floats:
    """The feasible weights whose smallest slack, as a share of that limit's range, is largest."""
    rows, limits, total = _lifted(polytope)
    ranges = np.minimum(polytope.upper - polytope.lower, 1)
    groups = np.minimum(np.abs(polytope.rows[2 * polytope.assets :]) @ ranges, 1)
    scales = np.concatenate(
        [ranges, ranges, groups, np.zeros(2 * polytope.assets), [polytope.max_short]]
    )
    system = sparse.hstack([rows, (scales * ~tight)[:, None]])
    return np.asarray(
        _maximise(np.ones(1), system, limits, total, 1, [(0, 1)]).x[: polytope.assets]
    )
