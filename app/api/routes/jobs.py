"""Submitting jobs, following them and fetching their results."""

import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, Header, Query, Request, Response
from fastapi.openapi.models import Example
from fastapi.sse import EventSourceResponse

from app.api.routes.context import (
    NOT_ENDED,
    TAKES_WAIT,
    Owner,
    Transaction,
    asked_wait,
    in_transaction,
    not_ended,
)
from app.api.watching import Watcher
from app.store import jobs
from app.store.database import UNAVAILABLE
from app.store.lookup import Paging, find, page
from app.store.submission import submit
from app.store.tables import JobRow
from outpace.backtest.series import export
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_DEEP_JOB, EXAMPLE_JOB
from outpace.errors import ConflictError
from outpace.specs.backtest_result import BacktestResult
from outpace.specs.base import Name
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.service import UNFINISHED, Job, JobProgress, JobStatus, Page

log = logging.getLogger(__name__)
router = APIRouter(prefix="/jobs", tags=["jobs"])

_JSON = "application/json"
_SERIES_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
_EXAMPLE_SWEEP = {"kind": "sweep", "job": EXAMPLE_JOB, "vary": {"objective.beta": [0.01, 0.03]}}
_EXAMPLES = {
    str(each["kind"]): Example(summary=str(each["kind"]), value=each)
    for each in (EXAMPLE_JOB, _EXAMPLE_SWEEP, EXAMPLE_DEEP_JOB, EXAMPLE_BACKTEST)
}
_ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
_POLL_PARAMETERS = {"parameters": [_ID, *TAKES_WAIT["parameters"]]}

IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=255,
        description="Any text of your own. Sent again with the same body, it returns the same job.",
    ),
]


class JobQuery(Paging):
    status: JobStatus | None = None
    """Only the jobs with this status."""
    kind: Literal["rcnn", "sweep", "deep_portfolio", "backtest"] | None = None
    """Only the jobs of this kind."""
    dataset: Name | None = None
    """Only the jobs that run on this data set."""
    parent: Name | None = None
    """Only the runs of this sweep."""


@router.post("", status_code=201, response_model=Job, openapi_extra=TAKES_WAIT)
async def submit_job(
    body: Annotated[JobRequest, Body(discriminator="kind", openapi_examples=_EXAMPLES)],
    owner: Owner,
    request: Request,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Queues a job. Whatever can be known now is refused now, with 422."""
    state = request.state
    job = await in_transaction(request, submit, owner, body, state.settings, idempotency_key)
    state.dispatcher.nudge()
    log.info("Job %s was submitted by %s", job.id, owner, extra={"job": job.id})
    content = job.model_dump_json().encode()
    if wait := asked_wait(request):
        with suppress(*UNAVAILABLE):  # The job is stored, and the client must hear so.
            content = (await state.watcher.poll(owner, job.id, wait)).content
    return Response(content, 201, {"Location": job.links["self"]}, _JSON)


@router.get("/{id}", response_model=Job, openapi_extra=_POLL_PARAMETERS)
async def get_job(request: Request) -> Response:
    """The job's status and progress, and its request with every default."""
    return Response((await _polled(request)).content, media_type=_JSON)


@router.get(
    "/{id}/results",
    response_model=JobResult,
    responses={202: NOT_ENDED},
    openapi_extra=_POLL_PARAMETERS,
)
async def get_results(request: Request) -> Response:
    """200 with the result, 202 until the job ends, 409 if it failed or was cancelled."""
    job = await _polled(request)
    if not job.finished:
        return not_ended(job)
    result = await in_transaction(request, jobs.result, job.owner, request.path_params["id"])
    return Response(result, media_type=_JSON)


async def _polled(request: Request) -> jobs.Snapshot:
    """Polls read their own parameters: FastAPI would take longer over them than the query takes."""
    watcher: Watcher = request.state.watcher
    return await watcher.poll(request.state.owner, request.path_params["id"], asked_wait(request))


async def _own_job(id: str, owner: Owner, request: Request) -> str:
    """A dependency, so that a 404 comes before the stream begins."""
    await request.state.watcher.poll(owner, id)
    return id


@router.get("/{id}/events", response_class=EventSourceResponse)
async def get_events(
    job: Annotated[str, Depends(_own_job)], request: Request
) -> AsyncIterator[JobProgress]:
    """An event now and at each change. The stream closes when the job ends."""
    async for progress in request.state.watcher.changes(job):
        yield progress


@router.get("")
def list_jobs(query: Annotated[JobQuery, Query()], session: Transaction, owner: Owner) -> Page[Job]:
    """Your jobs, newest first. A sweep's runs are jobs too."""
    wanted = [
        (JobRow.status, query.status),
        (JobRow.kind, query.kind),
        (JobRow.dataset_id, query.dataset),
        (JobRow.parent_id, query.parent),
    ]
    filters = [column == value for column, value in wanted if value]
    return page(session, JobRow, owner, query, jobs.describe, *filters)


@router.get(
    "/{id}/series",
    response_class=Response,
    responses={200: {"content": {each: {} for each in _SERIES_TYPES.values()}}},
)
def get_series(
    id: str,
    session: Transaction,
    owner: Owner,
    format: Annotated[Literal["csv", "parquet"], Query(description="Of the file.")] = "csv",
) -> Response:
    """A finished backtest's wealth and weights, as one table."""
    row = find(session, JobRow, owner, id)
    found = None if row.status in UNFINISHED else jobs.result(session, owner, id)
    if found is None or row.kind != "backtest":
        raise ConflictError("Only a backtest that has succeeded has series.")
    headers = {"Content-Disposition": f'attachment; filename="{id}.{format}"'}
    return Response(
        export(BacktestResult.model_validate_json(found), format),
        200,
        headers,
        _SERIES_TYPES[format],
    )


@router.post("/{id}/cancel")
def cancel_job(id: str, session: Transaction, owner: Owner) -> Job:
    """Stops a queued or running job, and a sweep's runs."""
    return jobs.cancel(session, owner, id)


@router.delete("/{id}", status_code=204)
def delete_job(
    id: str,
    session: Transaction,
    owner: Owner,
    with_allocations: Annotated[
        bool, Query(description="Also delete the record of what its policies have answered.")
    ] = False,
) -> None:
    """Deletes an ended job, its result and its policies. Refused while anything needs them."""
    jobs.remove(session, owner, id, with_allocations)
