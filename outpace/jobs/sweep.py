"""A sweep's runs, and the table that gathers them. Who runs them is the caller's affair."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

from outpace.errors import InvalidRequestError, json_pointer
from outpace.specs.base import settled_seed
from outpace.specs.parsing import parse
from outpace.specs.problem import FieldProblem, Problem
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.sweep import Headline, HoldoutHeadline, Run, SweepRequest, SweepResult

MOST_RUNS = 200


@dataclass(frozen=True)
class Ending:
    """How one run ended: with an `rcnn` result as plain data, with an error, or cancelled."""

    job: str | None
    result: Mapping[str, Any] | None = None
    error: Problem | None = None


def with_seed(request: SweepRequest) -> SweepRequest:
    job = request.job.model_copy(update={"seed": settled_seed(request.job.seed)})
    return request.model_copy(update={"job": job})


def combinations(request: SweepRequest) -> list[dict[str, Any]]:
    if (count := math.prod(map(len, request.vary.values()))) > MOST_RUNS:
        raise InvalidRequestError(f"That is {count:,} runs; the limit is {MOST_RUNS}.", "/vary")
    return [
        dict(zip(request.vary, values, strict=True)) for values in product(*request.vary.values())
    ]


def run_request(request: SweepRequest, values: Mapping[str, Any]) -> RcnnRequest:
    body = request.job.model_dump(mode="json")
    for path, value in values.items():
        *outer, field = path.split(".")
        place = body
        for name in outer:
            place[name] = dict(inner) if isinstance(inner := place.get(name), dict) else {}
            place = place[name]
        place[field] = value
    varied: RcnnRequest = parse(RcnnRequest, body)
    return varied


@contextmanager
def blaming(values: Mapping[str, Any]) -> Iterator[None]:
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


def gather(request: SweepRequest, endings: Sequence[Ending]) -> SweepResult:
    runs = [_row(*each) for each in zip(combinations(request), endings, strict=True)]
    warnings = [
        "Picking the best of these runs uses up the holdout: the winner's figures then overstate "
        "what it will earn."
    ]
    if unfinished := sum(run.status != "succeeded" for run in runs):
        warnings.insert(0, f"{unfinished} of the {len(runs)} runs failed or were cancelled.")
    return SweepResult(warnings=warnings, runs=runs)


def _row(values: dict[str, Any], ending: Ending) -> Run:
    if (result := ending.result) is None:
        return Run(
            values=values,
            job=ending.job,
            status="failed" if ending.error else "cancelled",
            error=ending.error,
        )
    tests = {
        name: result[name] and {field: result[name][field] for field in spec.model_fields}
        for name, spec in (("holdout", HoldoutHeadline), ("resampled", Headline))
    }
    return Run(
        values=values,
        job=ending.job,
        status="succeeded",
        verdict=result["verdict"]["status"],
        policy=result["policy"],
        **tests,
    )
