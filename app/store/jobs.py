"""Jobs as users see them: submitting, reading and cancelling. Workers use `queue`."""

from sqlalchemy import update
from sqlalchemy.orm import Session

from app.store import datasets
from app.store.lookup import find
from app.store.queue import CPU_QUEUE
from app.store.tables import JobRow, ResultRow, now
from outpace.errors import ConflictError, InvalidRequestError, NotFoundError
from outpace.jobs import prepare
from outpace.specs.kinds import JobRequest
from outpace.specs.service import Job, JobStatus

UNFINISHED = JobStatus.QUEUED, JobStatus.RUNNING


def describe(row: JobRow) -> Job:
    links = {"self": f"/jobs/{row.id}", "results": f"/jobs/{row.id}/results"}
    stored = {name: getattr(row, name) for name in Job.model_fields if name != "links"}
    return Job(links=links, **stored)


def submit(session: Session, owner: str, request: JobRequest) -> Job:
    """Queues `request`, or refuses it for anything that can be known now."""
    dataset = request.data.dataset
    if dataset is None:
        raise InvalidRequestError("Name a data set; see GET /datasets.", "/data/dataset")
    try:
        panel = datasets.load(session, owner, dataset)
    except NotFoundError as error:
        raise InvalidRequestError(error.detail, "/data/dataset") from None
    row = JobRow(
        owner=owner,
        kind=request.kind,
        queue=CPU_QUEUE,
        dataset_id=dataset,
        status=JobStatus.QUEUED,
        request=prepare(request, panel).model_dump(mode="json"),
    )
    session.add(row)
    session.flush()
    return describe(row)


def cancel(session: Session, owner: str, id: str) -> Job:
    """A running job's worker finds out at its next heartbeat, and kills the computation."""
    row = find(session, JobRow, owner, id)
    session.execute(
        update(JobRow)
        .where(JobRow.id == id, JobRow.status.in_(UNFINISHED))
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
