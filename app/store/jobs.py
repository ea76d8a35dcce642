"""Jobs as users see them: reading, cancelling and deleting. Workers use `queue`."""

from collections.abc import Collection
from dataclasses import dataclass

from pydantic_core import to_json
from sqlalchemy import Text, bindparam, cast, delete, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.store.lookup import find, not_found
from app.store.tables import AllocationRow, JobRow, PolicyRow, PolicyUseRow, ResultRow, now
from outpace.errors import ConflictError, name_some
from outpace.specs.service import UNFINISHED, Job, JobProgress, JobStatus

_COLUMNS = {"id": JobRow.id, "parent": JobRow.parent_id} | {
    name: getattr(JobRow, name)
    for name in Job.model_fields
    if name not in ("parent", "request", "links")
}
_ASKED = JobRow.id.in_(bindparam("ids", expanding=True))
_SNAPSHOTS = select(JobRow.owner, cast(JobRow.request, Text), *_COLUMNS.values()).where(_ASKED)
_PROGRESS = select(JobRow.id, *(getattr(JobRow, name) for name in JobProgress.model_fields))


@dataclass(frozen=True)
class Snapshot:
    """A job as a poll sees it. `content` is the `Job` as JSON."""

    owner: str
    finished: bool
    content: bytes


def describe(row: JobRow) -> Job:
    fields = {name: getattr(row, column.key) for name, column in _COLUMNS.items()}
    return Job.model_validate(fields | {"request": row.request, "links": _links(row.id)})


def snapshots(session: Session, ids: Collection[str]) -> dict[str, Snapshot]:
    """The stored request is passed on as text, which spares a poll most of its work."""
    found = {}
    for owner, request, *values in (
        session.connection().execute(_SNAPSHOTS, {"ids": list(ids)}).all()
    ):
        fields = dict(zip(_COLUMNS, values, strict=True), links=_links(values[0]))
        content = b'%b,"request":%b}' % (to_json(fields)[:-1], request.encode())
        found[values[0]] = Snapshot(owner, fields["status"] not in UNFINISHED, content)
    return found


def progress_of(session: Session, ids: Collection[str]) -> dict[str, JobProgress]:
    rows = session.connection().execute(_PROGRESS.where(_ASKED), {"ids": list(ids)})
    return {row.id: JobProgress.model_validate(row, from_attributes=True) for row in rows}


def _links(id: str) -> dict[str, str]:
    path = f"/jobs/{id}"
    return {"self": path} | {name: f"{path}/{name}" for name in ("results", "events", "report")}


def cancel(session: Session, owner: str, id: str) -> Job:
    """Also cancels a sweep's runs. A worker finds out at its next heartbeat, and kills the work."""
    row = find(session, JobRow, owner, id)
    session.execute(
        update(JobRow)
        .where((JobRow.id == id) | (JobRow.parent_id == id), JobRow.status.in_(UNFINISHED))
        .values(status=JobStatus.CANCELLED, stage=None, lease_ends=None, finished_at=now())
    )
    session.expire(row)
    row = find(session, JobRow, owner, id)
    if row.status != JobStatus.CANCELLED:
        raise ConflictError(f"The job has already {row.status}, so it cannot be cancelled.")
    return describe(row)


def result(session: Session, owner: str, id: str) -> str:
    """The result of a job that has ended, as JSON."""
    row = find(session, JobRow, owner, id)
    if row.error:
        raise ConflictError(f"The job failed, so it has no result. {row.error['detail']}")
    if row.status == JobStatus.CANCELLED:
        raise ConflictError("The job was cancelled, so it has no result. Submit it again.")
    if stored := session.get(ResultRow, id):
        return stored.content
    raise not_found(JobRow, id)


def remove(session: Session, owner: str, id: str, with_allocations: bool = False) -> None:
    """Deletes an ended job with its result and its policies, and a sweep with its runs."""
    row = find(session, JobRow, owner, id)
    if row.status in UNFINISHED:
        raise ConflictError(f"The job is {row.status}; cancel it first.")
    if row.parent_id:
        raise ConflictError(f"The job is needed by its sweep, {row.parent_id}; delete that.")
    family = select(JobRow.id).where((JobRow.id == id) | (JobRow.parent_id == id))
    policies = select(PolicyRow.id).where(PolicyRow.job_id.in_(family))
    users = select(PolicyUseRow.job_id).where(PolicyUseRow.policy_id.in_(policies))
    if backtests := session.scalars(users.distinct()).all():
        raise ConflictError(f"Its policies are needed by these backtests: {name_some(backtests)}.")
    answered = AllocationRow.policy_id.in_(policies)
    if with_allocations:
        session.execute(delete(AllocationRow).where(answered))
    elif live := session.scalars(select(AllocationRow.policy_id).where(answered).distinct()).all():
        raise ConflictError(
            f"These of its policies are needed by the record of their allocations: "
            f"{name_some(live)}. To delete that record too, add with_allocations=true."
        )
    try:
        for table in PolicyUseRow, PolicyRow, ResultRow:
            session.execute(delete(table).where(table.job_id.in_(family)))
        session.execute(delete(JobRow).where(JobRow.parent_id == id))
        session.execute(delete(JobRow).where(JobRow.id == id))
    except IntegrityError:
        raise ConflictError("One of its policies has just been used; try again.") from None
