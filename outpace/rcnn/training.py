"""Fits the network: several starts train briefly, and the best goes on to the end."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from outpace.arrays import Floats
from outpace.compute.launch import on_device
from outpace.errors import DivergedError
from outpace.progress import Progress
from outpace.rcnn.constant_mix import benchmark_as_held, fit_constant_mix
from outpace.rcnn.network import PolicyNetwork, starting_parameters
from outpace.rcnn.optimiser import Soap
from outpace.rcnn.problem import ControlProblem, Stream, paths_within
from outpace.rollout import calendar as calendars
from outpace.rollout.layout import Architecture, Head
from outpace.scenarios.paths import Paths

BATCH_PATHS = 1024
LEARNING_RATE = 0.07
WARM_UP_STEPS = 20
STARTS = (0.0, 0.3, 0.6)
"""How far each start lies from the benchmark towards the best constant mix."""
TETHER = 0.15
TETHER_SHARE = 0.4
"""For this share of the steps, a fading pull draws the last layer back to where it began.

Early on every path is behind, and the gradient asks for full leverage at every state. Unchecked,
it can drive the outputs so deep into the activation's flat region that they never come back.
"""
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

    `curve` holds the mean training loss over equal stretches of the steps.
    """

    problem: ControlProblem
    network: PolicyNetwork
    constant_mix: Floats
    curve: Floats


class _Batches:
    """The training paths, in equal batches that repeat once they run out."""

    def __init__(self, problem: ControlProblem, paths: int, steps: int) -> None:
        self._sampler, self._key = problem.training_sampler, problem.key(Stream.TRAINING)
        largest = batch_size(problem)
        self._count = math.ceil(paths / largest)
        self._paths = paths
        room = _CACHE_BYTES // (largest * problem.training_sampler.bytes_per_path)
        self._kept = min(room, steps - self._count)
        self._cache: dict[int, Paths] = {}

    def at(self, step: int) -> Paths:
        index = step % self._count
        first, stop = (edge * self._paths // self._count for edge in (index, index + 1))
        batch = self._cache.get(index) or self._sampler.draw(self._key, stop - first, first)
        if index < self._kept:
            self._cache[index] = batch
        return batch


class _Start:
    """One start, with its optimiser and its record of losses."""

    def __init__(self, problem: ControlProblem, parameters: Floats) -> None:
        shapes = problem.architecture.layer_shapes
        self.network = PolicyNetwork(
            problem.training_rollout, on_device(parameters, problem.device)
        )
        self.losses: list[float] = []
        self._loss, self._optimiser = problem.loss, Soap(self.network.parameters, shapes)
        self._last_layer = self.network.parameters[-math.prod(shapes[-1]) :]
        self._anchor = self._last_layer.clone()

    def learn(self, batch: Paths, rate: float, tether: float) -> None:
        loss, gradient = self.network.loss_and_gradient(self._loss, batch)
        self.losses.append(loss)
        if not math.isfinite(loss):
            raise DivergedError
        self._last_layer.lerp_(self._anchor, rate * tether)
        self._optimiser.step(gradient, rate)

    @property
    def recent_loss(self) -> float:
        return float(np.mean(self.losses[-REPORT_STEPS:]))


def train(problems: Sequence[ControlProblem], progress: Progress) -> list[Fit]:
    """Fits a policy and a constant mix to each problem."""
    share = 1 / len(problems)
    return [
        _fit(problem, progress.part(at * share, (at + 1) * share))
        for at, problem in enumerate(problems)
    ]


def _fit(problem: ControlProblem, progress: Progress) -> Fit:
    request, mix = problem.plan.request, fit_constant_mix(problem)
    paths, steps = request.scenarios.train_paths, request.training.steps
    batches, starts = _Batches(problem, paths, steps), _starts(problem, mix)
    race_steps = round(RACE_SHARE * steps)
    work, done = steps + race_steps * (len(starts) - 1), 0
    for step in range(steps):
        if step == race_steps:
            starts = [_best_start(problem, starts)]
        batch, rate = batches.at(step), _learning_rate(problem.architecture, step, steps)
        tether = TETHER * max(1 - step / (TETHER_SHARE * steps), 0)
        for start in starts:
            start.learn(batch, rate, tether)
        done += len(starts)
        if step % REPORT_STEPS == 0:
            progress.report(done / work, min(each.recent_loss for each in starts))
    stretches = np.array_split(np.array(starts[0].losses), min(CURVE_POINTS, steps))
    network = _held_to_states_seen(problem, starts[0].network, min(paths, ENVELOPE_PATHS))
    return Fit(problem, network, mix, np.array([stretch.mean() for stretch in stretches]))


def batch_size(problem: ControlProblem) -> int:
    """The same on every device, so that they all follow one recipe."""
    return paths_within(problem.training_sampler, _BATCH_BYTES, BATCH_PATHS)


def _learning_rate(architecture: Architecture, step: int, steps: int) -> float:
    """A warm-up, then a cosine to 0."""
    rate = LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1)
    if architecture.head is not Head.SOFTMAX:
        # The weights must take up each other's errors, whose sum grows as the root of their number.
        rate *= min(math.sqrt(4 / architecture.assets), 1)
    return rate * (1 + math.cos(math.pi * step / steps)) / 2


def _starts(problem: ControlProblem, mix: Floats) -> list[_Start]:
    random = np.random.default_rng(problem.key(Stream.STARTS))
    benchmark = benchmark_as_held(problem)
    mixes = ((1 - share) * benchmark + share * mix for share in STARTS)
    return [
        _Start(problem, starting_parameters(problem.architecture, weights, random))
        for weights in mixes
    ]


def _best_start(problem: ControlProblem, starts: list[_Start]) -> _Start:
    def score(start: _Start) -> float:
        chunks = problem.in_chunks(
            problem.training_sampler, problem.key(Stream.SELECTION), SELECTION_PATHS
        )
        return start.network.mean_loss(problem.loss, chunks)

    return min(starts, key=score)


def _held_to_states_seen(
    problem: ControlProblem, network: PolicyNetwork, paths: int
) -> PolicyNetwork:
    """Limits each date's features to their range on the training paths.

    Past that range the network's output is arbitrary. Tests and live use share the limits.
    """
    lows, highs = [], []
    for chunk in problem.in_chunks(problem.training_sampler, problem.key(Stream.TRAINING), paths):
        low, high = network.rollout.recording(network.parameters, chunk).feature_ranges()
        lows.append(low)
        highs.append(high)
    # Nothing is decided at the horizon, so the last date before it lends its range.
    dates = np.minimum(np.arange(len(problem.times)), len(problem.times) - 2)
    calendar = calendars.limited(
        problem.rollout.calendar, np.min(lows, 0)[dates], np.max(highs, 0)[dates]
    )
    return PolicyNetwork(replace(problem.rollout, calendar=calendar), network.parameters)
