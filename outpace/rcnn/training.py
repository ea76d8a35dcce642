"""Fits the networks: several starts train briefly, and each problem's best goes on to the end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from torch import Tensor

from outpace.arrays import Floats
from outpace.compute.launch import on_device
from outpace.progress import Progress
from outpace.rcnn.budget import exceeds_budget, meet_budget
from outpace.rcnn.constant_mix import (
    benchmark_as_held,
    fit_constant_mix,
    holding_constant,
    without_inputs,
)
from outpace.rcnn.descent import Descent
from outpace.rcnn.network import PolicyNetwork, starting_parameters
from outpace.rcnn.problem import ControlProblem, Stream, in_groups, paths_within, together
from outpace.rollout import calendar as calendars
from outpace.rollout.passes import Rollout
from outpace.scenarios.paths import Paths
from outpace.scenarios.source import Sampler

BATCH_PATHS = 1024
STARTS = (0.0, 0.3, 0.6)
"""How far each start lies from the benchmark towards the best constant mix."""
RACE_SHARE = 0.1
SELECTION_PATHS = 8192
ENVELOPE_PATHS = 32_768
REPORT_STEPS = 20
CURVE_POINTS = 50

_BATCH_BYTES = 2**26
_CACHE_BYTES = 2**28


@dataclass(frozen=True)
class Fit:
    """The policy and the best constant mix for `problem`.

    Attributes:
        constant_mix: The best weights that are restored at every date.
        mix_network: The rival, as the kernel runs it: `constant_mix`, or where that would break
            the turnover budget, the best constant weights with tolerance bands that keep to it.
        curve: The mean training loss over equal stretches of the steps.
    """

    problem: ControlProblem
    network: PolicyNetwork
    constant_mix: Floats
    mix_network: PolicyNetwork
    curve: Floats

    @property
    def mix_has_bands(self) -> bool:
        """Whether the turnover budget keeps the constant mix from rebalancing in full."""
        return self.mix_network.rollout.architecture.banded

    def repeated(self, count: int) -> tuple[PolicyNetwork, PolicyNetwork]:
        """The policy and the constant mix, once for each of `count` sets of paths."""
        policy, mix = (
            replace(each, parameters=each.parameters.expand(count, -1))
            for each in (self.network, self.mix_network)
        )
        return policy, mix


def train(problems: Sequence[ControlProblem], progress: Progress) -> list[Fit]:
    """Fits a policy and a constant mix to each problem, many in a launch.

    The problems come from one request, and differ in their histories. No result depends on which
    others are trained beside it.
    """
    first = problems[0]
    size = batch_size(first) * first.training.sampler.bytes_per_path
    groups = in_groups(problems, size, first.device)
    return [
        fit
        for at, group in enumerate(groups)
        for fit in _train_together(group, progress.part(at / len(groups), (at + 1) / len(groups)))
    ]


def train_rival(
    problem: ControlProblem,
    simplified: Callable[[Rollout], Rollout],
    weights: Floats,
    progress: Progress,
) -> PolicyNetwork:
    """Trains the network that `simplified` makes of the policy's, starting from `weights`."""
    rollout, steps = simplified(problem.training_rollout), problem.plan.steps
    random = np.random.default_rng(problem.key(Stream.STARTS))
    start = starting_parameters(rollout.architecture, weights, random)
    descent = Descent(rollout, [start], problem.loss, steps, problem.device)
    batches = _Batches(problem, problem.training.sampler)
    for step in range(steps):
        descent.learn(batches.at(step))
        if step % REPORT_STEPS == 0:
            progress.report(step / steps)
    rival = PolicyNetwork(simplified(problem.rollout), descent.network.parameters[0])
    return meet_budget(problem, rival, descent.binds[0])


def batch_size(problem: ControlProblem) -> int:
    """The same on every device, so that they all follow one recipe."""
    return paths_within(problem.training.sampler, _BATCH_BYTES, BATCH_PATHS)


class _Batches:
    """The training paths, in equal batches that repeat once they run out."""

    def __init__(self, problem: ControlProblem, sampler: Sampler) -> None:
        self._sampler, self._key = sampler, problem.key(Stream.TRAINING)
        self._paths, largest = problem.plan.request.scenarios.train_paths, batch_size(problem)
        self._count = math.ceil(self._paths / largest)
        room = _CACHE_BYTES // (largest * sampler.bytes_per_path)
        self._kept = min(room, problem.plan.steps - self._count)
        self._cache: dict[int, Paths] = {}

    def at(self, step: int) -> Paths:
        index = step % self._count
        first, stop = (edge * self._paths // self._count for edge in (index, index + 1))
        batch = self._cache.get(index) or self._sampler.draw(self._key, stop - first, first)
        if index < self._kept:
            self._cache[index] = batch
        return batch


def _train_together(problems: Sequence[ControlProblem], progress: Progress) -> list[Fit]:
    first, mixes = problems[0], [fit_constant_mix(each) for each in problems]
    sampler, steps = together([each.training.sampler for each in problems]), first.plan.steps
    starts = [start for each in zip(problems, mixes, strict=True) for start in _starts(*each)]
    rollout = Rollout.stack([each.training_rollout for each in problems])
    descent = Descent(rollout, starts, first.loss, steps, first.device)
    batches, race_steps = _Batches(first, sampler), round(RACE_SHARE * steps)
    for step in range(steps):
        if step == race_steps:
            chunks = first.in_chunks(sampler, first.key(Stream.SELECTION), SELECTION_PATHS)
            scores = descent.network.mean_loss(first.loss, chunks).reshape(len(problems), -1)
            descent.keep([at * len(STARTS) + int(row.argmin()) for at, row in enumerate(scores)])
        descent.learn(batches.at(step))
        if step % REPORT_STEPS == 0:
            extra = len(STARTS) - 1
            done = (step + extra * min(step, race_steps)) / (steps + extra * race_steps)
            latest = np.mean(descent.losses[-REPORT_STEPS:], axis=0).reshape(len(problems), -1)
            progress.report(done, float(latest[-1].min()))
    stretches = np.array_split(np.array(descent.losses).T, min(CURVE_POINTS, steps), axis=1)
    curves = np.transpose([[each.mean() for each in stretch] for stretch in stretches])
    fits = []
    for at, (problem, mix) in enumerate(zip(problems, mixes, strict=True)):
        network = _held_to_states_seen(problem, descent.network.parameters[at])
        network = meet_budget(problem, network, descent.binds[at])
        fits.append(Fit(problem, network, mix, _mix_network(problem, mix), curves[at]))
    return fits


def _mix_network(problem: ControlProblem, mix: Floats) -> PolicyNetwork:
    plain = PolicyNetwork(holding_constant(problem.rollout), on_device(mix, problem.device))
    if not exceeds_budget(problem, plain):
        return plain
    return train_rival(problem, partial(without_inputs, banded=True), mix, Progress())


def _starts(problem: ControlProblem, mix: Floats) -> list[Floats]:
    random = np.random.default_rng(problem.key(Stream.STARTS))
    benchmark = benchmark_as_held(problem)
    return [
        starting_parameters(problem.architecture, (1 - share) * benchmark + share * mix, random)
        for share in STARTS
    ]


def _held_to_states_seen(problem: ControlProblem, parameters: Tensor) -> PolicyNetwork:
    """Limits each date's features to their range on the training paths.

    Past that range the network's output is arbitrary. Tests and live use share the limits.
    """
    paths = min(problem.plan.request.scenarios.train_paths, ENVELOPE_PATHS)
    lows, highs = [], []
    for chunk in problem.in_chunks(problem.training.sampler, problem.key(Stream.TRAINING), paths):
        low, high = problem.training_rollout.recording(parameters, chunk).feature_ranges()
        lows.append(low)
        highs.append(high)
    # Nothing is decided at the horizon, so the last date before it lends its range.
    dates = np.minimum(np.arange(len(problem.times)), len(problem.times) - 2)
    calendar = calendars.limited(
        problem.rollout.calendar, np.min(lows, 0)[dates], np.max(highs, 0)[dates]
    )
    return PolicyNetwork(replace(problem.rollout, calendar=calendar), parameters)
