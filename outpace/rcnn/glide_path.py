"""The best policy that sees time alone, and what it gives up against the full one."""

from dataclasses import replace
from functools import partial

import numpy as np

from outpace.arrays import Floats
from outpace.errors import DivergedError
from outpace.policies.rcnn import RcnnPolicy
from outpace.progress import Progress
from outpace.rcnn.budget import exceeds_budget
from outpace.rcnn.evaluation import turnover_in_test
from outpace.rcnn.gains import GainScale
from outpace.rcnn.goal import odds
from outpace.rcnn.network import PolicyNetwork
from outpace.rcnn.problem import Stream
from outpace.rcnn.training import Fit, train_rival
from outpace.rollout import calendar as calendars
from outpace.rollout.layout import FEATURE_LIMITS, STATE_FEATURES
from outpace.rollout.passes import Rollout
from outpace.scenarios.signals import SignalScaling
from outpace.scenarios.source import Sampler
from outpace.specs.objectives import target_of
from outpace.specs.rcnn import Network
from outpace.specs.rcnn_result import Gain, TrainedGlidePath

_NETWORK = Network()
_BATCHES = 16
"""The spread of the gain over this many parts of the test paths gives its interval."""


def train_glide_path(fit: Fit, progress: Progress) -> PolicyNetwork:
    """It rebalances in full at every date, unless that would break the turnover budget."""
    problem, train = fit.problem, partial(train_rival, fit.problem, weights=fit.constant_mix)
    if not fit.mix_has_bands:
        plain = train(partial(_seeing_time_alone, banded=False), progress=progress.part(0, 0.5))
        if not exceeds_budget(problem, plain):
            return plain
    return train(partial(_seeing_time_alone, banded=True), progress=progress.part(0.5, 1))


def _seeing_time_alone(rollout: Rollout, banded: bool) -> Rollout:
    """Every other feature is held at 0."""
    architecture = replace(rollout.architecture, hidden=tuple(_NETWORK.hidden), banded=banded)
    calendar = calendars.limited(rollout.calendar, np.array(0), np.array(0))
    return replace(rollout, architecture=architecture, calendar=calendar)


def as_policy(glide: PolicyNetwork, full: RcnnPolicy) -> RcnnPolicy:
    """The glide path under the terms of the `full` policy, less its signals."""
    network = glide.rollout.architecture
    first, *rest = network.layers(glide.parameters.cpu().numpy())
    changes = {"signals": [], "built_in_signals": [], "network": _NETWORK, "time_only": True}
    changes |= {"sees_holdings": network.banded, "no_trade_bands": network.banded}
    return RcnnPolicy(
        full.terms.model_copy(update=changes),
        np.concatenate([first[:, [*range(STATE_FEATURES), -1]], *rest], axis=None),
        full.times,
        glide.rollout.calendar[:, : FEATURE_LIMITS + 2 * STATE_FEATURES],
        SignalScaling(np.empty(0), np.empty(0)),
        full.region,
    )


def describe(fit: Fit, glide: PolicyNetwork, stored_as: str) -> TrainedGlidePath:
    """Its table, and its figures on the paths that the full policy was tested on."""
    problem, request = fit.problem, fit.problem.plan.request
    sampler, found = problem.source.sampler(problem.layout), []
    count = problem.source.paths or request.scenarios.test_paths
    for paths in problem.in_chunks(sampler, problem.key(Stream.TEST), count):
        funds = fit.network.run(paths), glide.run(paths)
        found.append([*map(problem.loss.measures, funds), funds[1].final.cpu().numpy().copy()])
    if not np.isfinite(by_path := np.hstack(found)).all():
        raise DivergedError
    scores, times = problem.loss.scores(by_path[:2]), problem.times[:-1]
    yearly = np.searchsorted(times, np.arange(times[-1] + 1e-9) - 1e-9)
    dates = np.union1d(yearly, [len(times) - 1]).tolist()
    table, target = glide.by_date(dates), target_of(request.objective)

    def by_name(rows: Floats) -> dict[str, list[float]]:
        return dict(sorted(zip(problem.assets, rows.tolist(), strict=True)))

    return TrainedGlidePath(
        policy=stored_as,
        times=times[dates].tolist(),
        weights=by_name(table.aims),
        bands=by_name(table.widths) if glide.rollout.architecture.banded else None,
        objective=problem.objective_unit * scores[1].mean(),
        turnover=turnover_in_test(problem, glide, problem.source),
        gives_up=_gain(fit, sampler, scores),
        goal=None if target is None else odds(by_path[2], problem.funding.unit, target),
    )


def _gain(fit: Fit, sampler: Sampler, scores: Floats) -> Gain:
    """From (2, paths): the parts of the full policy's objective, and of the glide path's."""
    scale, count = GainScale.of(fit, sampler, scores.mean(1)), min(_BATCHES, scores.shape[1])
    batches = np.transpose([each.mean(1) for each in np.array_split(scores, count, axis=1)])
    (gain,) = scale.intervals(scale.gains(batches) / count**0.5, biased=False)
    return gain
