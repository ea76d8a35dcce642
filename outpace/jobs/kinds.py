"""The table of job kinds. A new kind is a row here, beside its specs in `outpace.specs.kinds`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from outpace.backtest import plan as backtest
from outpace.backtest import selection
from outpace.backtest.job import run_backtest
from outpace.backtest.strategies import Finder, Trainer
from outpace.jobs import cost_estimate, deep, rcnn, sweep
from outpace.jobs.source import Source, found, plan_on_data
from outpace.policies.protocols import Keep
from outpace.progress import Progress
from outpace.specs.backtest import BacktestRequest, Trainable
from outpace.specs.kinds import JobRequest, JobResult


@dataclass(frozen=True)
class JobKind:
    """All that running and queueing a job need to know of its kind.

    Attributes:
        plan: Checks a request against its data, without torch. The plan's `request` has every
            default filled in.
        run: Carries out a plan.
        core_seconds: A rough estimate of a plan's work; for a sweep, of its largest run's.
        gains_from_gpu: Whether the device `auto` should take a GPU, for a filled-in request. No
            card has been timed, so this is true only where wide, parallel work rules the job.
        trained_jobs: The requests that train, among a request and those inside it.
        trainer: For a kind that a backtest's walk-forward can refit.
    """

    plan: Callable[[Any, Source], Any]
    run: Callable[[Any, Progress, Keep], JobResult]
    core_seconds: Callable[[Any], float]
    gains_from_gpu: Callable[[Any], bool]
    trained_jobs: Callable[[Any], Sequence[Trainable]] = lambda request: [request]
    trainer: Trainer | None = None


def _plan_backtest(request: BacktestRequest, source: Source) -> Any:
    trainers = {name: kind.trainer for name, kind in KINDS.items() if kind.trainer}
    source = replace(source, dataset=cache(source.dataset))
    find = Finder(
        partial(found, source.policy, pointer="/policy"),
        trainers.__getitem__,
        partial(found, source.dataset, pointer="/mode/dataset"),
    )
    uses = partial(selection.uses, request, find=find)
    return plan_on_data(request, source, uses, partial(backtest.make_plan, find=find))


KINDS: dict[str, JobKind] = {
    "rcnn": JobKind(rcnn.plan, rcnn.run, cost_estimate.rcnn_job, rcnn.gains_from_gpu, trainer=rcnn),
    "deep_portfolio": JobKind(
        deep.plan, deep.run, cost_estimate.deep_job, deep.gains_from_gpu, trainer=deep
    ),
    "sweep": JobKind(
        sweep.plan,
        sweep.run,
        lambda plan: max(run.core_seconds for run in plan.runs),
        lambda request: rcnn.gains_from_gpu(request.job),
        lambda request: [request.job],
    ),
    "backtest": JobKind(
        _plan_backtest,
        lambda plan, progress, _: run_backtest(plan, progress),
        cost_estimate.backtest_job,
        lambda _: False,
        lambda request: request.refitted_jobs,
    ),
}


def gains_from_gpu(request: JobRequest) -> bool:
    """Whether `auto` should take a GPU for a request whose defaults are filled in."""
    return KINDS[request.kind].gains_from_gpu(request)


def needs_gpu(request: JobRequest) -> bool:
    """Whether the request, or a job inside it, says `cuda`."""
    return any(job.device == "cuda" for job in KINDS[request.kind].trained_jobs(request))
