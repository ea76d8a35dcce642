"""A sweep's runs, and the table that gathers them. The service runs them as child jobs."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any, cast

from outpace.data.sharing import sharing
from outpace.errors import FieldProblem, InvalidRequestError, Problem, json_pointer
from outpace.jobs import rcnn
from outpace.jobs.cost_estimate import rcnn_job
from outpace.jobs.failures import explain, require_finite
from outpace.jobs.source import Prepared, Source
from outpace.policies.protocols import Keep
from outpace.progress import Progress
from outpace.specs.base import settled_seed
from outpace.specs.parsing import parse
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.sweep import Headline, HoldoutHeadline, Run, SweepRequest, SweepResult

MOST_RUNS = 200


@dataclass(frozen=True)
class FinishedRun:
    """How one run ended: with an `rcnn` result as plain data, with an error, or cancelled."""

    job: str | None
    result: Mapping[str, Any] | None = None
    error: Problem | None = None


@dataclass(frozen=True)
class SweepPlan:
    """`runs` are the checked requests. Each is planned again in its turn, to save memory."""

    request: SweepRequest
    runs: list[Prepared]
    source: Source


def plan(request: SweepRequest, source: Source) -> SweepPlan:
    """Settles the seed that the runs share, and checks every run."""
    job = request.job.model_copy(update={"seed": settled_seed(request.job.seed)})
    request, every = request.model_copy(update={"job": job}), combinations(request)
    sent, runs = [], {}
    for values in every:
        with _naming_run(values):
            sent.append(run_request(request, values))
    # Runs with the same data and limits go together, since each shares with the one before.
    alike = [each.model_dump_json(include={"data", "signals", "constraints"}) for each in sent]
    with sharing() as next_plan:
        for number in sorted(range(len(sent)), key=alike.__getitem__):
            with _naming_run(every[number]):
                own = rcnn.plan(sent[number], source)
            runs[number] = Prepared(sent[number], own.request, rcnn_job(own))
            next_plan()
    return SweepPlan(request, [runs[number] for number in sorted(runs)], source)


def run(plan: SweepPlan, progress: Progress, keep: Keep) -> SweepResult:
    """Carries out the runs in this process. As in the service, one that fails loses no other."""
    finished, count = [], len(plan.runs)
    for number, each in enumerate(plan.runs):
        part = progress.part(number / count, (number + 1) / count, f"run {number + 1}")
        try:
            result = rcnn.run(rcnn.plan(cast(RcnnRequest, each.request), plan.source), part, keep)
            require_finite(result)
            finished.append(FinishedRun(None, result.model_dump()))
        except Exception as error:
            finished.append(FinishedRun(None, error=explain(error, part.stage).problem))
    return gather(plan.request, finished)


def combinations(request: SweepRequest) -> list[dict[str, Any]]:
    """Each run's values, by the paths in `vary`. The last path changes fastest."""
    if (count := math.prod(map(len, request.vary.values()))) > MOST_RUNS:
        raise InvalidRequestError(f"That is {count:,} runs; the limit is {MOST_RUNS}.", "/vary")
    return [
        dict(zip(request.vary, values, strict=True)) for values in product(*request.vary.values())
    ]


def run_request(request: SweepRequest, values: Mapping[str, Any]) -> RcnnRequest:
    """The sweep's job as it was sent, with one run's `values` put in."""
    body = request.job.model_dump(exclude_unset=True)
    # An object goes in before its fields, or it would overwrite them.
    for path, value in sorted(values.items(), key=lambda each: each[0].count(".")):
        *outer, field = path.split(".")
        place = body
        for name in outer:
            place[name] = dict(inner) if isinstance(inner := place.get(name), dict) else {}
            place = place[name]
        place[field] = value
    varied: RcnnRequest = parse(RcnnRequest, body)
    return varied


@contextmanager
def _naming_run(values: Mapping[str, Any]) -> Iterator[None]:
    """Makes a run's refusal say which run it was, and point into the sweep's request."""
    try:
        yield
    except InvalidRequestError as error:
        varied = {json_pointer(*path.split(".")): json_pointer("vary", path) for path in values}
        errors = [
            FieldProblem(
                pointer=varied.get(each.pointer, f"/job{each.pointer}"), detail=each.detail
            )
            for each in error.errors
        ]
        raise InvalidRequestError(
            f"In the run with {json.dumps(values)}: {error.detail}", errors=errors
        ) from None


def gather(request: SweepRequest, finished: Sequence[FinishedRun]) -> SweepResult:
    """The sweep's table, from its runs in the order of `combinations`."""
    runs = [_row(*each) for each in zip(combinations(request), finished, strict=True)]
    warnings = [
        "Picking the best of these runs uses up the holdout, and the refits do not allow for it: "
        "the winner's figures then overstate what it will earn."
    ]
    if any(path.partition(".")[0] == "assumptions" for path in request.vary):
        warnings.append(
            "Each run is trained and judged on its own assumptions, so the table cannot say which "
            "are right. To see what a wrong one costs, give a policy other assumptions in a "
            "backtest's stress."
        )
    if unfinished := sum(run.status != "succeeded" for run in runs):
        warnings.insert(0, f"{unfinished} of the {len(runs)} runs failed or were cancelled.")
    return SweepResult(warnings=warnings, runs=runs)


def _row(values: dict[str, Any], run: FinishedRun) -> Run:
    if (result := run.result) is None:
        return Run(
            values=values,
            job=run.job,
            status="failed" if run.error else "cancelled",
            error=run.error,
        )
    tests = {
        name: result[name] and {field: result[name][field] for field in spec.model_fields}
        for name, spec in (("holdout", HoldoutHeadline), ("resampled", Headline))
    }
    return Run(
        values=values,
        job=run.job,
        status="succeeded",
        verdict=result["verdict"]["status"],
        policy=result["policy"],
        expected_gain=result.get("expected_gain"),
        **tests,
    )
