"""Submitting jobs and fetching their results."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Request, Response

from app.routes.context import Owner, Transaction
from app.store import jobs
from app.store.lookup import Paging, find, page
from app.store.tables import JobRow
from outpace.data.samples import EXAMPLE_DEEP_JOB, EXAMPLE_JOB
from outpace.specs.base import Name
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.service import Job, JobStatus, Page

router = APIRouter(prefix="/jobs", tags=["jobs"])


class JobQuery(Paging):
    status: JobStatus | None = None
    parent: Name | None = None


@router.post("", status_code=201)
def submit_job(
    body: Annotated[
        JobRequest, Body(discriminator="kind", examples=[EXAMPLE_JOB, EXAMPLE_DEEP_JOB])
    ],
    session: Transaction,
    owner: Owner,
    request: Request,
    response: Response,
) -> Job:
    """Queues a job. Whatever can be known now is refused now, with 422."""
    job = jobs.submit(session, owner, body)
    session.commit()
    request.state.dispatcher.nudge()
    response.headers["Location"] = job.links["self"]
    return job


@router.get("")
def list_jobs(query: Annotated[JobQuery, Query()], session: Transaction, owner: Owner) -> Page[Job]:
    filters = [JobRow.status == query.status] if query.status else []
    filters += [JobRow.parent_id == query.parent] if query.parent else []
    return page(session, JobRow, owner, query, jobs.describe, *filters)


@router.get("/{id}")
def get_job(id: str, session: Transaction, owner: Owner) -> Job:
    return jobs.describe(find(session, JobRow, owner, id))


@router.get(
    "/{id}/results",
    response_model=JobResult,
    responses={202: {"model": Job, "description": "The job has not ended yet"}},
)
def get_results(id: str, session: Transaction, owner: Owner) -> Response:
    """200 with the result, 202 until the job ends, 409 if it failed or was cancelled."""
    found = jobs.result(session, owner, id)
    if isinstance(found, Job):
        return Response(found.model_dump_json(), 202, {"Retry-After": "1"}, "application/json")
    return Response(found, media_type="application/json")


@router.post("/{id}/cancel")
def cancel_job(id: str, session: Transaction, owner: Owner) -> Job:
    return jobs.cancel(session, owner, id)
