"""The test on later years, and how far its gains can be trusted."""

import numpy as np

from outpace.progress import Progress
from outpace.rcnn.evaluation import evaluate
from outpace.rcnn.gains import GainScale, objectives
from outpace.rcnn.problem import Stream
from outpace.rcnn.training import Fit
from outpace.scenarios.source import RedrawableSource
from outpace.specs.rcnn_result import Holdout

HISTORIES = 64
PATHS_PER_HISTORY = 1024

_AT_ONCE = 16


def hold_out(fit: Fit, later: RedrawableSource, progress: Progress) -> Holdout:
    """Tests a fit to the earlier years on the `later` ones.

    Those are one short sample, and more paths from them would shrink only the simulation error. So
    the intervals come from repeating the comparison on other histories of the same length.
    """
    problem, tested = fit.problem, evaluate(fit, later, progress.part(0, 0.5))
    figures = [tested.objective, tested.benchmark_objective, tested.constant_mix_objective]
    measured, layout = np.array(figures) / problem.objective_unit, problem.layout
    scale, gains = GainScale.of(fit, later.sampler(layout), measured), []
    for first in progress.part(0.5, 1).over(range(0, HISTORIES, _AT_ONCE)):
        numbers = range(first, min(first + _AT_ONCE, HISTORIES))
        redrawn = later.redraw(layout, problem.key(Stream.HISTORIES), numbers)
        samplers = [each.sampler(layout) for each in redrawn]
        found = objectives(problem, *fit.repeated(len(samplers)), samplers, PATHS_PER_HISTORY)
        gains.append(scale.gains(found))
    benchmark, mix = scale.intervals(np.hstack(gains), biased=False)
    return Holdout(**dict(tested), gain_over_benchmark=benchmark, gain_over_constant_mix=mix)
