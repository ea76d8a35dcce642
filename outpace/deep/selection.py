"""The few stocks, and their weights, that carry the least active risk.

A local search. Every possible swap is scored at once in closed form, as if no limit were met on
the way, and the most promising are then solved exactly.
"""

from dataclasses import dataclass
from functools import cached_property

import daqp
import numpy as np
from numpy.typing import NDArray

from outpace.arrays import Floats

Positions = NDArray[np.intp]

_DUST = 1e-9  # A smaller weight is no holding.
_TRIED_MOVES = 4
_LEAST_GAIN = 1e-3  # Share of the risk that a move must remove; the estimates are far rougher.
_EQUALITY = 5  # daqp's code for it.


@dataclass(frozen=True)
class ActiveRisk:
    """|rows w - targets|^2 + sum of specific (w - index)^2, scaled to be of order 1.

    The covariance is never formed, so memory grows with the number of stocks and not its square.
    """

    rows: Floats
    targets: Floats
    specific: Floats
    index: Floats

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of the risk's quadratic term."""
        return np.asarray(np.square(self.rows).sum(axis=0) + self.specific)

    @cached_property
    def pull(self) -> Floats:
        """The linear term: the risk is w' C w - 2 pull' w + constant."""
        return np.asarray(self.targets @ self.rows + self.specific * self.index)

    @cached_property
    def constant(self) -> float:
        """The risk of holding nothing."""
        return float(self.targets @ self.targets + self.specific @ np.square(self.index))

    @cached_property
    def _known(self) -> dict[int, Floats]:
        return {}

    def covariances(self, stocks: Positions) -> Floats:
        """(stocks, all stocks)."""
        if new := [stock for stock in stocks.tolist() if stock not in self._known]:
            found = self.rows[:, new].T @ self.rows
            found[np.arange(len(new)), new] += self.specific[new]
            self._known.update(zip(new, found, strict=True))
        return np.array([self._known[stock] for stock in stocks.tolist()])


@dataclass(frozen=True)
class Limits:
    """`cap` bounds each weight's size. The `required` stocks are held long, at `floor` or more."""

    cap: float
    max_short: float
    required: Positions
    floor: float
    excluded: Positions


@dataclass(frozen=True)
class Portfolio:
    """The held `stocks` as column numbers, their weights, and the active risk that is left."""

    stocks: Positions
    weights: Floats
    risk: float

    def among(self, count: int) -> Floats:
        """The weights of all `count` stocks."""
        weights = np.zeros(count)
        weights[self.stocks] = self.weights
        return weights


def select(risk: ActiveRisk, limits: Limits, size: int) -> Portfolio:
    """At most `size` stocks, starting from the index's largest. The limits must be feasible."""
    priority = risk.index.copy()
    priority[limits.required] = np.inf
    priority[limits.excluded] = -np.inf
    first = np.argsort(-priority, kind="stable")[: min(size, len(priority) - len(limits.excluded))]
    best = _weigh(risk, limits, first, np.ones(len(first)))
    if best is None:
        raise ArithmeticError("No weights meet the limits.")
    while better := _improve(risk, limits, best, size):
        best = better
    return best


def _weigh(risk: ActiveRisk, limits: Limits, stocks: Positions, signs: Floats) -> Portfolio | None:
    """The best weights of the given signs, by quadratic programming; None if there are none."""
    covariance, pull, short = risk.covariances(stocks)[:, stocks], risk.pull[stocks], signs < 0
    lower, upper = np.where(short, -limits.cap, 0.0), np.where(short, 0.0, limits.cap)
    lower[(stocks[:, None] == limits.required).any(axis=1)] = limits.floor
    kinds = np.zeros(len(stocks) + 2, np.intc)
    kinds[-2] = _EQUALITY
    weights, _, status, _ = daqp.solve(
        np.ascontiguousarray(covariance),
        -pull,
        np.array([np.ones(len(stocks)), short]),
        np.append(upper, [1, 1]),
        np.append(lower, [1, -limits.max_short]),
        kinds,
        primal_tol=1e-10,
    )
    if status < 1:
        return None
    value = weights @ covariance @ weights - 2 * pull @ weights + risk.constant
    held = np.abs(weights) > _DUST
    return Portfolio(stocks[held], weights[held] / weights[held].sum(), value)


def _improve(risk: ActiveRisk, limits: Limits, now: Portfolio, size: int) -> Portfolio | None:
    changes, entries = _score_moves(risk, limits, now)
    changes[:, now.stocks] = changes[:, limits.excluded] = np.inf
    changes[:-1][(now.stocks[:, None] == limits.required).any(axis=1)] = np.inf
    if len(now.stocks) >= size:
        changes[-1] = np.inf
    least_gain = _LEAST_GAIN * now.risk / size + 1e-12
    for _ in range(_TRIED_MOVES):
        leaving, entering = np.unravel_index(np.argmin(changes), changes.shape)
        if changes[leaving, entering] > -least_gain:
            break
        changes[leaving, entering] = np.inf
        staying = np.arange(len(now.stocks)) != leaving
        stocks = np.append(now.stocks[staying], entering)
        trial = _weigh(
            risk, limits, stocks, np.append(now.weights[staying], entries[leaving, entering])
        )
        if trial and trial.risk < now.risk - least_gain:
            return trial
    return None


def _score_moves(risk: ActiveRisk, limits: Limits, now: Portfolio) -> tuple[Floats, Floats]:
    """The change in risk, and the new stock's weight, when row i leaves and column j enters.

    In the extra last row nothing leaves.
    """
    covariances = risk.covariances(now.stocks)
    slopes = now.weights @ covariances - risk.pull
    weights = now.weights[:, None]
    # One stock simply takes another's weight. That is exact, and within every limit.
    spreads = risk.variances + risk.variances[now.stocks, None] - 2 * covariances
    taking_over = weights * (2 * (slopes - slopes[now.stocks, None]) + weights * spreads)
    changes = np.vstack([taking_over, np.full(len(slopes), np.inf)])
    entries = np.append(now.weights, 0)[:, None].repeat(len(slopes), axis=1)

    # Holdings that are not at a limit make room. Adding t of stock j moves them by -t hedges[j].
    free = np.flatnonzero(np.abs(now.weights) < limits.cap - _DUST)
    free = free if len(free) else np.arange(len(now.stocks))
    bordered = np.vstack([covariances[free], np.ones(len(slopes))])
    system = np.column_stack([bordered[:, now.stocks[free]], np.arange(len(free) + 1) < len(free)])
    inverse = np.linalg.inv(system)
    hedges = inverse @ bordered
    curvature = np.maximum(risk.variances - (bordered * hedges).sum(axis=0), 1e-12)
    slope = slopes - slopes[now.stocks[free]] @ hedges[:-1]
    # Forcing holding i to 0 adds stiffness_i (w_i - t hedge_ij)^2; the last row has no stiffness.
    stiffness = np.append(1 / np.maximum(inverse.diagonal()[:-1], 1e-9), 0)[:, None]
    leaving = np.append(now.weights[free], 0)[:, None]
    resistance = stiffness * hedges
    entry = (resistance * leaving - slope) / (curvature + resistance * hedges)
    entry = entry.clip(-min(limits.cap, limits.max_short), limits.cap)
    change = entry * (2 * slope + entry * curvature) + stiffness * np.square(
        leaving - entry * hedges
    )
    rows = np.append(free, len(now.stocks))
    entries[rows] = np.where(change < changes[rows], entry, entries[rows])
    changes[rows] = np.minimum(change, changes[rows])
    return changes, entries
