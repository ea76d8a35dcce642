"""Keeps a network with bands within `max_turnover`, in training and after it.

Widening every band at once trades less and raises the loss. The ratio of those two slopes is the
budget's Lagrange multiplier: the price of turnover at which training wants no other width.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import torch
from scipy.optimize import brentq
from torch import Tensor

from outpace.rcnn.network import PolicyNetwork
from outpace.rcnn.problem import ControlProblem, Stream
from outpace.rollout.layout import Architecture
from outpace.scenarios.paths import Paths

PATHS = 8192
AIM = 0.98
"""The share of the budget that is aimed for, so that simulation error seldom takes it over."""

_MEMORY = 0.9
_WIDENING = 0.4
"""A step's rise in the bands' logits, for each unit of log(turnover / budget)."""
_STIFFNESS = 4
"""The price follows this power of turnover / budget, so a budget with room to spare has none."""
_BINDING = 0.85
"""Training that ends above this share of the budget is held back by it."""
_SHIFTS = 0.25, 0.5, 1, 2, 4, 8, 16


def _band_biases(architecture: Architecture, parameters: Tensor) -> Tensor:
    """A view of the biases behind the bands' widths: (..., assets)."""
    columns = architecture.layer_shapes[-1][1]
    return parameters[..., -1 - columns * (architecture.assets - 1) :: columns]


class TurnoverBudget:
    """The price of turnover for each of some networks in training."""

    def __init__(self, network: PolicyNetwork) -> None:
        self._slopes = network.parameters.new_zeros(2, len(network.parameters))
        self._used = network.parameters.new_zeros(len(network.parameters))

    @property
    def binds(self) -> list[bool]:
        """For each network, whether it has lately used about all of its budget."""
        return list((self._used > _BINDING).cpu().tolist())

    def enforce(
        self, network: PolicyNetwork, batch: Paths, gradient: Tensor, left: float
    ) -> Tensor:
        """Widens the bands of those over budget, and adds the priced turnover to `gradient`.

        `left` is the share of the steps that is still to come.
        """
        rollout, parameters = network.rollout, network.parameters
        turnover, d_turnover = rollout.turnover_and_gradient(parameters, batch)
        used = turnover / (rollout.max_turnover or math.inf)
        self._used = torch.lerp(used, self._used, _MEMORY)
        slopes = _band_biases(rollout.architecture, torch.stack([gradient, -d_turnover])).sum(-1)
        self._slopes = torch.lerp(slopes, self._slopes, _MEMORY)
        loss_rise, turnover_fall = self._slopes.clamp(min=0)
        price = loss_rise / (turnover_fall + 1e-3 * turnover + 1e-9)
        price = price * (used**_STIFFNESS).clamp(max=2)
        widening = _WIDENING * left * used.clamp(1, 2).log()
        _band_biases(rollout.architecture, parameters).add_(widening[:, None])
        return torch.addcmul(gradient, price[:, None], d_turnover)

    def keep(self, networks: Tensor) -> None:
        """Goes on with these networks alone."""
        self._slopes, self._used = self._slopes[:, networks], self._used[networks]


def exceeds_budget(problem: ControlProblem, network: PolicyNetwork) -> bool:
    """Whether `network` trades more than the problem allows."""
    budget = problem.rollout.max_turnover
    return budget is not None and _turnover_meter(problem)(network) > AIM * budget


def meet_budget(problem: ControlProblem, network: PolicyNetwork, binds: bool) -> PolicyNetwork:
    """Scales the bands until the turnover is just within the budget, as far as bands can do that.

    Training's paths are regularised, and so trade somewhat differently from the source's own. A
    network whose budget neither `binds` nor is exceeded stays as it is.
    """
    budget, architecture = problem.rollout.max_turnover, network.rollout.architecture
    if budget is None or not architecture.banded:
        return network
    turnover = _turnover_meter(problem)

    def widened(shift: float) -> PolicyNetwork:
        parameters = network.parameters.clone()
        _band_biases(architecture, parameters).add_(shift)
        return replace(network, parameters=parameters)

    @cache
    def excess(shift: float) -> float:
        return turnover(widened(shift)) / (AIM * budget) - 1

    over = excess(0) > 0
    if not (over or binds):
        return network
    for shift in _SHIFTS if over else [-each for each in _SHIFTS[:3]]:
        if (excess(shift) > 0) != over:
            return widened(brentq(excess, 0, shift, xtol=0.005))
    return widened(_SHIFTS[-1]) if over else network


def _turnover_meter(problem: ControlProblem) -> Callable[[PolicyNetwork], float]:
    """Measures every network on the same paths, from the source that tests draw on."""
    sampler, key = problem.source.sampler(problem.layout), problem.key(Stream.SELECTION)
    count = problem.source.paths or PATHS
    return lambda network: network.turnover(problem.in_chunks(sampler, key, count))
