"""How far a gain on the holdout can be trusted, and the verdict that follows."""

import numpy as np

from outpace.arrays import Floats
from outpace.metrics import CONFIDENCE, middle_range
from outpace.progress import Progress
from outpace.rcnn.evaluation import compare
from outpace.rcnn.problem import Stream
from outpace.rcnn.training import Fit
from outpace.scenarios.source import ScenarioSource
from outpace.specs.data import Span
from outpace.specs.rcnn_result import Evaluation, Gain, Holdout, Verdict

HISTORIES = 200
PATHS_PER_HISTORY = 512

_NOTHING = 1e-9  # An objective this small, with 1 paid in, is rounding.


def add_gains(fit: Fit, later: ScenarioSource, tested: Evaluation, progress: Progress) -> Holdout:
    """More paths from the same years would only shrink the simulation error.

    The doubt that matters is that those years are one short sample. So they are resampled into
    other histories of the same length, and the comparison is made again on paths from each.
    """
    key = fit.problem.key(Stream.HISTORIES)
    scores = np.empty((HISTORIES, 3))
    histories = later.redraw(fit.problem.layout, key, HISTORIES)
    for index, scenarios in enumerate(histories):
        chunks = fit.problem.in_chunks(scenarios, (key + index + 1) % 2**64, PATHS_PER_HISTORY)
        measures = np.hstack([compare(fit, paths)[1] for paths in chunks])
        scores[index] = [fit.problem.loss.scores(each).mean() for each in measures]
        progress.report(index / HISTORIES)
    policy, benchmark, mix = scores.T
    unit = fit.problem.objective_unit
    own = tested.objective / unit
    return Holdout(
        **dict(tested),
        gain_over_benchmark=_gain(own, tested.benchmark_objective / unit, policy, benchmark),
        gain_over_constant_mix=_gain(own, tested.constant_mix_objective / unit, policy, mix),
    )


def _gain(own: float, rival: float, own_redrawn: Floats, rival_redrawn: Floats) -> Gain:
    if abs(rival) <= _NOTHING:
        return Gain(estimate=None, low=None, high=None, confidence=CONFIDENCE)
    gains = (rival_redrawn - own_redrawn) / (np.abs(rival_redrawn) + _NOTHING)
    low, high = middle_range(gains)
    return Gain(estimate=(rival - own) / abs(rival), low=low, high=high, confidence=CONFIDENCE)


def untested(reason: str) -> Verdict:
    summary = (
        f"Not tested out of sample. {reason}. The resampled figures come from what the policy "
        "was trained on, and overstate what it would earn."
    )
    return Verdict(status="not_tested", summary=summary)


def judge(holdout: Holdout, span: Span) -> Verdict:
    benchmark, mix = holdout.gain_over_benchmark, holdout.gain_over_constant_mix
    facts = (
        f"On the held-out periods, {span.start} to {span.end}, the gain "
        f"is {_describe(benchmark)} over holding the benchmark, and {_describe(mix)} over the best "
        "constant mix."
    )
    if benchmark.high is not None and benchmark.high < 0:
        return Verdict(status="worse", summary=f"Worse than holding the benchmark. {facts}")
    if not _is_clear(benchmark):
        summary = f"No clear gain over holding the benchmark. {facts}"
        return Verdict(status="no_clear_gain", summary=summary)
    if not _is_clear(mix):
        summary = f"No clear gain over a constant mix, though it beats the benchmark. {facts}"
        return Verdict(status="no_gain_over_constant_mix", summary=summary)
    return Verdict(status="clear_gain", summary=f"A clear gain out of sample. {facts}")


def _is_clear(gain: Gain) -> bool:
    # Below a thousandth, a gain is within what the optimisers leave on the table.
    return (
        gain.low is not None and gain.estimate is not None and min(gain.low, gain.estimate) > 1e-3
    )


def _describe(gain: Gain) -> str:
    if gain.estimate is None:
        return "undefined (the rival never misses the target)"
    return f"{gain.estimate:.0%} ({gain.confidence:.0%} interval {gain.low:.0%} to {gain.high:.0%})"
