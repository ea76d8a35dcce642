"""Submitting jobs, following them and fetching their results."""

import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse

from app.api import tasks
from app.api.offloading import Work, fetch, offload, offload_with_body, respond
from app.api.openapi import json_body
from app.api.routes.context import (
    NOT_ENDED,
    TAKES_WAIT,
    Owner,
    Transaction,
    asked_wait,
    in_transaction,
    not_ended,
    reply_with_job,
)
from app.api.watching import Watcher
from app.store import downloads, jobs
from app.store.database import UNAVAILABLE
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_DEEP_JOB, EXAMPLE_JOB
from outpace.errors import OutpaceError
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.service import Job, JobChange, JobProgress, Page

log = logging.getLogger(__name__)
router = APIRouter(prefix="/jobs", tags=["jobs"])

_SERIES_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
_EXAMPLE_SWEEP = {"kind": "sweep", "job": EXAMPLE_JOB, "vary": {"objective.beta": [0.01, 0.03]}}
_EXAMPLES = {
    str(each["kind"]): {"summary": each["kind"], "value": each}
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


@router.post(
    "",
    status_code=201,
    response_model=Job,
    openapi_extra=TAKES_WAIT | json_body(JobRequest, examples=_EXAMPLES),
)
async def submit_job(
    owner: Owner, request: Request, idempotency_key: IdempotencyKey = None
) -> Response:
    """Queues a job. Whatever can be known now is refused now, with 422."""
    id, out = await offload_with_body(request, Work.SUBMISSION, tasks.submit_job, idempotency_key)
    request.state.dispatcher.nudge()
    log.info("Job %s was submitted by %s", id, owner, extra={"job": id})
    headers = {"Location": f"/jobs/{id}"}
    reply = respond(out, 201, headers)
    if wait := asked_wait(request):
        with suppress(OutpaceError, *UNAVAILABLE):  # The job is stored, so the client must hear.
            job = await request.state.watcher.poll(owner, id, wait)
            reply = await reply_with_job(request, job, 201, headers)
    return reply


@router.get("/{id}", response_model=Job, openapi_extra=_POLL_PARAMETERS)
async def get_job(request: Request) -> Response:
    """The job's status and progress, and its request with every default."""
    return await reply_with_job(request, await _polled(request))


@router.patch("/{id}", response_model=Job)
async def relabel_job(id: str, change: JobChange, owner: Owner, request: Request) -> Response:
    """Changes the job's name, its tags, or both."""
    await in_transaction(request, jobs.relabel, owner, id, change)
    return await reply_with_job(request, await request.state.watcher.poll(owner, id))


@router.get("/{id}/request", response_model=JobRequest)
async def get_request(id: str, request: Request) -> Response:
    """The request as it was sent. Edit this one to run it again with a change.

    The job's own `request` also holds defaults that were worked out from the data and the other
    fields, such as a block size, and those would not follow your change.
    """
    return await fetch(request, Work.LOOKUP, jobs.sent_request_json, id)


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
        return await not_ended(request, job)
    return await fetch(request, Work.RESULT, downloads.result_json, job.id)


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


@router.get("", response_model=Page[Job])
async def list_jobs(query: Annotated[jobs.JobQuery, Query()], request: Request) -> Response:
    """Your jobs, newest first. A sweep's runs are jobs too."""
    return await fetch(request, Work.LOOKUP, jobs.list_json, query)


@router.get(
    "/{id}/series",
    response_class=Response,
    responses={200: {"content": {each: {} for each in _SERIES_TYPES.values()}}},
)
async def get_series(
    id: str,
    request: Request,
    format: Annotated[Literal["csv", "parquet"], Query(description="The kind of file.")] = "csv",
) -> Response:
    """A finished backtest's wealth and weights, as one table."""
    _, out = await offload(request, Work.TABLE, tasks.write_series, id, format)
    headers = {"Content-Disposition": f'attachment; filename="{id}.{format}"'}
    return respond(out, 200, headers, _SERIES_TYPES[format])


@router.post("/{id}/cancel", response_model=Job)
async def cancel_job(id: str, owner: Owner, request: Request) -> Response:
    """Stops a queued or running job, and a sweep's runs."""
    await in_transaction(request, jobs.cancel, owner, id)
    return await reply_with_job(request, await request.state.watcher.poll(owner, id))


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
