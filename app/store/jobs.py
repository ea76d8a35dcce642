"""Jobs as users see them: submitting, reading and cancelling. Workers use `queue`."""

from functools import cache

from sqlalchemy import update
from sqlalchemy.orm import Session

from app.store import datasets
from app.store.lookup import find
from app.store.queue import CPU_QUEUE
from app.store.sweeps import NO_QUEUE
from app.store.tables import JobRow, PolicyRow, ResultRow, now
from outpace.errors import ConflictError
from outpace.jobs import Source, prepare
from outpace.policies import load_policy
from outpace.specs.kinds import JobRequest
from outpace.specs.service import UNFINISHED, Job, JobStatus
from outpace.specs.sweep import SweepRequest


def describe(row: JobRow) -> Job:
    links = {"self": f"/jobs/{row.id}", "results": f"/jobs/{row.id}/results"}
    own = {"links": links, "parent": row.parent_id}
    return Job.model_validate(
        {name: getattr(row, name) for name in Job.model_fields.keys() - own} | own
    )


def submit(session: Session, owner: str, request: JobRequest) -> Job:
    """Queues `request`, or refuses it for anything that can be known now."""
    source = Source(
        cache(lambda id: datasets.load(session, owner, id) if id else None),
        cache(lambda id: load_policy(find(session, PolicyRow, owner, id).weights)),
    )
    request, runs = prepare(request, source)
    row = _add(session, owner, request, None)
    for run in runs:
        _add(session, owner, run, row.id)
    return describe(row)


def _add(session: Session, owner: str, request: JobRequest, parent: str | None) -> JobRow:
    row = JobRow(
        owner=owner,
        kind=request.kind,
        queue=NO_QUEUE if isinstance(request, SweepRequest) else CPU_QUEUE,
        parent_id=parent,
        dataset_id=None if isinstance(request, SweepRequest) else request.data.dataset,
        status=JobStatus.QUEUED,
        request=request.model_dump(mode="json"),
    )
    session.add(row)
    session.flush()
    return row


def cancel(session: Session, owner: str, id: str) -> Job:
    """Also cancels a sweep's runs. A worker finds out at its next heartbeat, and kills the work."""
    row = find(session, JobRow, owner, id)
    session.execute(
        update(JobRow)
        .where((JobRow.id == id) | (JobRow.parent_id == id), JobRow.status.in_(UNFINISHED))
        .values(status=JobStatus.CANCELLED, stage=None, lease_ends=None, finished_at=now())
    )
    session.refresh(row)
    if row.status != JobStatus.CANCELLED:
        raise ConflictError(f"The job has already {row.status}, so it cannot be cancelled.")
    return describe(row)


def result(session: Session, owner: str, id: str) -> str | Job:
    """The result as JSON, or the job while it is unfinished."""
    row = find(session, JobRow, owner, id)
    if row.status in UNFINISHED:
        return describe(row)
    if row.status == JobStatus.SUCCEEDED:
        return session.get_one(ResultRow, id).content
    if row.error:
        raise ConflictError(f"The job failed, so it has no result. {row.error['detail']}")
    raise ConflictError("The job was cancelled, so it has no result. Submit it again.")
