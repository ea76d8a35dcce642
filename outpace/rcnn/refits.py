"""The gain to expect, by Efron's bootstrap estimate of optimism.

A policy looks better on the history that it was fitted to than it is. To see by how much, other
histories are drawn from what training believes, and the policy and its constant mix are fitted to
each from the start. There the truth is known, so the error of the in-sample gain can be measured.
The mean error is taken off the real in-sample gain, and the errors' spread gives the interval.
"""

from collections.abc import Sequence

import numpy as np

from outpace.arrays import Floats
from outpace.progress import Progress
from outpace.rcnn.constant_mix import benchmark_as_held, without_inputs
from outpace.rcnn.descent import Descent
from outpace.rcnn.gains import GainScale, objectives
from outpace.rcnn.network import PolicyNetwork, starting_parameters
from outpace.rcnn.problem import ControlProblem, Stream, in_groups, together
from outpace.rcnn.training import Fit, batch_size
from outpace.rollout.passes import Rollout
from outpace.scenarios.source import RedrawableSource
from outpace.specs.rcnn_result import ExpectedGain

STEPS, BATCH_PATHS = 100, 128
"""A refit need only learn its history's luck, which takes far less work than the last percent."""
TEST_PATHS = 2048
IN_SAMPLE_PATHS = 32_768


def expected_gain(fit: Fit, progress: Progress) -> ExpectedGain:
    """Refits the plan's number of times, and corrects the gains of `fit` by what that shows."""
    problem, source, layout = fit.problem, fit.problem.source, fit.problem.layout
    assert isinstance(source, RedrawableSource), "The plan refuses refits of a model"
    estimated = source.estimated_sampler(layout)
    measured = objectives(problem, *fit.repeated(1), [estimated], IN_SAMPLE_PATHS)[:, 0]
    scale, errors = GainScale.of(fit, estimated, measured), []
    numbers, batch = range(problem.plan.refits), min(BATCH_PATHS, batch_size(problem))
    for group in progress.over(in_groups(numbers, batch * estimated.bytes_per_path, layout.device)):
        redrawn = source.redraw(layout, problem.key(Stream.REFITS), group)
        fitted = _refit([problem.on(each) for each in redrawn], group, batch, fit.mix_has_bands)
        in_sample = [each.estimated_sampler(layout) for each in redrawn]
        truth = source.believed_samplers(layout, problem.key(Stream.REFITS), group)
        seemed, was = (
            objectives(problem, *fitted, each, TEST_PATHS) for each in (in_sample, truth)
        )
        errors.append(scale.gains(seemed) - scale.gains(was))
    benchmark, mix = scale.intervals(np.hstack(errors), biased=True)
    return ExpectedGain(over_benchmark=benchmark, over_constant_mix=mix, refits=len(numbers))


def _refit(
    problems: Sequence[ControlProblem], numbers: Sequence[int], batch: int, banded: bool
) -> tuple[PolicyNetwork, PolicyNetwork]:
    """A policy and a constant mix for each problem, as they are tested.

    They start from the benchmark. A start at the real policy would hide part of the optimism.
    """
    first = problems[0]
    benchmark, steps = benchmark_as_held(first), min(STEPS, first.plan.steps)

    def starts(rollout: Rollout) -> list[Floats]:
        streams = (np.random.default_rng([first.key(Stream.STARTS), each]) for each in numbers)
        return [starting_parameters(rollout.architecture, benchmark, each) for each in streams]

    descents = [
        Descent(rollout, starts(rollout), first.loss, steps, first.device)
        for rollout in (first.training_rollout, without_inputs(first.training_rollout, banded))
    ]
    sampler = together([each.training.sampler for each in problems])
    for step in range(steps):
        paths = sampler.draw(first.key(Stream.TRAINING), batch, step * batch)
        for descent in descents:
            descent.learn(paths)
    policies, mixes = (each.network.parameters for each in descents)
    return PolicyNetwork(first.rollout, policies), PolicyNetwork(
        without_inputs(first.rollout, banded), mixes
    )
