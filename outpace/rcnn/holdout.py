"""The test on years or paths that training never saw, and how far its gains can be trusted."""

import numpy as np

from outpace.arrays import Floats
from outpace.progress import Progress
from outpace.rcnn.evaluation import compare, evaluate
from outpace.rcnn.gains import GainScale, objectives
from outpace.rcnn.problem import Stream
from outpace.rcnn.training import Fit
from outpace.scenarios.source import RedrawableSource, Sampler, ScenarioSource
from outpace.specs.rcnn_result import Holdout

HISTORIES = 64
PATHS_PER_HISTORY = 1024
PATH_RESAMPLES = 400

_AT_ONCE = 16


def hold_out(fit: Fit, later: ScenarioSource, progress: Progress) -> Holdout:
    """Tests a fit on the `later` years of its history, or on the rest of its scenario set."""
    problem, tested = fit.problem, evaluate(fit, later, progress.part(0, 0.5))
    figures = [tested.objective, tested.benchmark_objective, tested.constant_mix_objective]
    measured, sampler = np.array(figures) / problem.objective_unit, later.sampler(problem.layout)
    scale = GainScale.of(fit, sampler, measured)
    if isinstance(later, RedrawableSource):
        repeats = _on_other_histories(fit, later, progress.part(0.5, 1))
    else:
        assert later.paths
        repeats = _on_resampled_paths(fit, sampler, later.paths)
    benchmark, mix = scale.intervals(scale.gains(repeats), biased=False)
    return Holdout(**dict(tested), gain_over_benchmark=benchmark, gain_over_constant_mix=mix)


def _on_other_histories(fit: Fit, later: RedrawableSource, progress: Progress) -> Floats:
    """The three objectives, (3, histories), on other histories as long as the later years.

    Those are one short sample, and more paths from them would shrink only the simulation error.
    """
    problem, layout, found = fit.problem, fit.problem.layout, []
    for first in progress.over(range(0, HISTORIES, _AT_ONCE)):
        numbers = range(first, min(first + _AT_ONCE, HISTORIES))
        redrawn = later.redraw(layout, problem.key(Stream.HISTORIES), numbers)
        samplers = [each.sampler(layout) for each in redrawn]
        found.append(objectives(problem, *fit.repeated(len(samplers)), samplers, PATHS_PER_HISTORY))
    return np.hstack(found)


def _on_resampled_paths(fit: Fit, sampler: Sampler, count: int) -> Floats:
    """The three objectives, (3, resamples), on the test paths drawn again with replacement."""
    problem, key = fit.problem, fit.problem.key(Stream.HISTORIES)
    chunks, mix = problem.in_chunks(sampler, key, count), fit.mix_network
    measures = np.concatenate(
        [compare(problem.loss, fit.network, mix, each)[1] for each in chunks], -1
    )
    random = np.random.default_rng(key)
    picks = (random.integers(count, size=count) for _ in range(PATH_RESAMPLES))
    return np.transpose([problem.loss.scores(measures[..., each]).mean(-1) for each in picks])
