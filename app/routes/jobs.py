"""Submitting jobs and fetching their results."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Request, Response

from app.routes.context import Owner, Transaction
from app.store import jobs
from app.store.lookup import Paging, find, page
from app.store.tables import JobRow
from outpace.backtest.series import export
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_DEEP_JOB, EXAMPLE_JOB
from outpace.errors import ConflictError
from outpace.specs.backtest_result import BacktestResult
from outpace.specs.base import Name
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.service import Job, JobStatus, Page

router = APIRouter(prefix="/jobs", tags=["jobs"])

_SERIES_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}


class JobQuery(Paging):
    status: JobStatus | None = None
    parent: Name | None = None


@router.post("", status_code=201)
def submit_job(
    body: Annotated[
        JobRequest,
        Body(discriminator="kind", examples=[EXAMPLE_JOB, EXAMPLE_DEEP_JOB, EXAMPLE_BACKTEST]),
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


@router.get(
    "/{id}/series",
    response_class=Response,
    responses={200: {"content": {each: {} for each in _SERIES_TYPES.values()}}},
)
def get_series(
    id: str, session: Transaction, owner: Owner, format: Literal["csv", "parquet"] = "csv"
) -> Response:
    """A finished backtest's wealth and weights, as one table."""
    found = jobs.result(session, owner, id)
    if isinstance(found, Job) or find(session, JobRow, owner, id).kind != "backtest":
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
    return jobs.cancel(session, owner, id)
