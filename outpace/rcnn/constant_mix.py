"""The best constant weights under the same limits: the rival that a policy must beat."""

import math
from dataclasses import replace

import numpy as np

from outpace.arrays import Floats
from outpace.compute.launch import on_device
from outpace.errors import DivergedError
from outpace.mandate.limits import Polytope
from outpace.rcnn.network import PolicyNetwork
from outpace.rcnn.problem import ControlProblem, Stream, paths_within
from outpace.rcnn.solvers import Domain, minimise
from outpace.rollout.allocation import allocate
from outpace.rollout.layout import Architecture, Head
from outpace.rollout.passes import Rollout

_PATH_STEPS = 2**20
_BYTES = 2**27
_SMALLEST_LOSS = 1e-12


def holding_constant(rollout: Rollout) -> Rollout:
    """The same fund holding constant weights, as a network whose parameters are those weights.

    A hidden layer of no units leaves nothing but the last layer's biases.
    """
    policy = rollout.architecture
    architecture = Architecture(policy.assets, (0,), Head.DIRECT, signals=policy.signals)
    return replace(rollout, architecture=architecture)


def without_inputs(rollout: Rollout, banded: bool) -> Rollout:
    """A network of no hidden units holds constant weights, and within the same limits."""
    architecture = replace(rollout.architecture, hidden=(0,), banded=banded)
    return replace(rollout, architecture=architecture)


def benchmark_as_held(problem: ControlProblem) -> Floats:
    """Feasible weights near the benchmark's long positions in the assets."""
    longs = problem.layout.benchmark[: problem.architecture.assets].clip(0)
    return _feasible(problem, longs if longs.any() else np.ones(len(longs)))


def fit_constant_mix(problem: ControlProblem) -> Floats:
    """The constant weights with the least loss, on one fixed set of training paths.

    The solver sees each weight as a long part less a short part.
    """
    scenarios, limits = problem.training.sampler, problem.limits
    count = paths_within(scenarios, _BYTES, max(_PATH_STEPS // len(problem.times), 2048))
    paths, unit = scenarios.draw(problem.key(Stream.TRAINING), count), np.eye(limits.assets)
    net = np.hstack([unit, -unit]) if limits.max_short else unit
    rollout = holding_constant(problem.training_rollout)

    def scaled_loss(parts: Floats) -> tuple[float, Floats]:
        """On a signed log scale, so that one tolerance serves every size of loss."""
        mix = PolicyNetwork(rollout, on_device(net @ parts, problem.device))
        mean, gradient = mix.loss_and_gradient(problem.loss, paths)
        loss = mean.item()
        slopes = gradient.cpu().numpy().astype(float) / math.hypot(loss, _SMALLEST_LOSS)
        if not np.isfinite(slopes).all():
            raise DivergedError
        return math.asinh(loss / _SMALLEST_LOSS), slopes @ net

    start = (benchmark_as_held(problem) @ net).clip(0)
    weights = net @ minimise(scaled_loss, start, _domain(limits, net))
    return _feasible(problem, np.where(np.abs(weights) < 1e-9, 0, weights))


def _domain(limits: Polytope, net: Floats) -> Domain:
    """The limits on the parts that `net` takes to weights. In them the leverage cap is linear."""
    groups, signs = slice(2 * limits.assets, None), net.sum(axis=0)
    ends = np.sort([limits.lower @ net, limits.upper @ net], axis=0).clip(0)
    rows = np.vstack([limits.rows[groups] @ net, signs < 0])
    return Domain(ends.T, signs, rows, np.append(limits.limits[groups], limits.max_short))


def _feasible(problem: ControlProblem, weights: Floats) -> Floats:
    """`weights`, scaled to sum to 1 and put through the kernel's own cap and limits."""
    mix, policy = holding_constant(problem.rollout), problem.architecture
    limited = replace(mix.architecture, max_long=policy.max_long, region=policy.region)
    state = np.ones((limited.features - 1, 1))
    return allocate(limited, weights / weights.sum(), mix.calendar[:1], state).weights[:, 0]
