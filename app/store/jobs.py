"""Jobs as users see them: reading, renaming, cancelling and deleting. Workers use `queue`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import Field
from pydantic_core import to_json
from sqlalchemy import Text, bindparam, delete, func, select, type_coerce, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.store import blobs, space, turns
from app.store.lookup import Paging, find, is_id, not_found, page_json
from app.store.tables import (
    AllocationRow,
    DatasetRow,
    DatasetUseRow,
    JobRow,
    PolicyRow,
    PolicyUseRow,
    RequestRow,
    ResultRow,
    now,
)
from outpace.errors import ConflictError, NotFoundError, name_some
from outpace.specs.base import Name, Tags
from outpace.specs.service import UNFINISHED, Job, JobChange, JobProgress, JobStatus

LARGEST_POLLED_REQUEST = 2**18
"""Characters. A larger request is not read with a batch of polls, which it would hold up."""

_NAMED_OTHERWISE = {
    "parent": JobRow.parent_id,
    "dataset": JobRow.dataset_id,
    "dataset_name": DatasetRow.name.label("dataset_name"),
}
_COLUMNS: dict[str, Any] = {
    name: _NAMED_OTHERWISE[name] if name in _NAMED_OTHERWISE else getattr(JobRow, name)
    for name in Job.model_fields
    if name not in ("request", "links", "queue_position")
}
_ASKED = JobRow.id.in_(bindparam("ids", expanding=True))
_FILLED = type_coerce(RequestRow.filled, Text)
_SNAPSHOTS = (
    select(JobRow.owner, _FILLED, *_COLUMNS.values())
    .outerjoin(DatasetRow, DatasetRow.id == JobRow.dataset_id)
    .outerjoin(
        RequestRow, (JobRow.request_size <= bindparam("largest")) & (RequestRow.job_id == JobRow.id)
    )
    .where(_ASKED)
)
_PROGRESS = select(JobRow.id, *(getattr(JobRow, name) for name in JobProgress.model_fields))


class JobQuery(Paging):
    """The filters of a list of jobs."""

    status: JobStatus | None = None
    """Only the jobs with this status."""
    kind: Literal["rcnn", "sweep", "deep_portfolio", "backtest"] | None = None
    """Only the jobs of this kind."""
    dataset: Name | None = None
    """Only the jobs that run on the data set with this id."""
    parent: Name | None = None
    """Only the runs of the sweep with this id."""
    name: Name | None = None
    """Only the jobs with exactly this name."""
    tag: Tags = Field([])
    """Only the jobs that have this tag. Repeat it for those that have several."""


@dataclass(frozen=True)
class Snapshot:
    """A job as a poll sees it.

    Attributes:
        opening: The JSON of the `Job`, up to its request.
        request: The JSON of its request, unless that is too large to be read with a poll.
    """

    id: str
    owner: str
    finished: bool
    opening: bytes
    request: str | None

    def json(self) -> bytes:
        """The JSON of the `Job`, for one that has its request."""
        assert self.request
        return b"%b%b}" % (self.opening, self.request.encode())


def snapshots(
    session: Session, ids: Collection[str], largest_request: int = LARGEST_POLLED_REQUEST
) -> dict[str, Snapshot]:
    """The jobs with these ids. A request is passed on as text, which spares a poll most work."""
    asked = {"ids": list(ids), "largest": largest_request}
    rows = session.connection().execute(_SNAPSHOTS, asked).all()
    places = turns.positions(session, [row.id for row in rows if row.status == JobStatus.QUEUED])
    found, disk_is_full = {}, space.disk_is_full(session)
    for owner, request, *values in rows:
        fields = dict(zip(_COLUMNS, values, strict=True))
        id = fields["id"]
        fields |= {"queue_position": places.get(id), "links": _links(id)}
        if disk_is_full and fields["status"] in UNFINISHED:
            fields["stage"] = "the disk that holds the database is full"
        opening = to_json(fields)[:-1] + b',"request":'
        found[id] = Snapshot(id, owner, fields["status"] not in UNFINISHED, opening, request)
    return found


def job_json(session: Session, owner: str, job: Snapshot) -> list[bytes]:
    """The JSON of a `Job`, however large its request is."""
    request = job.request or session.scalar(select(_FILLED).where(RequestRow.job_id == job.id))
    if request is None or job.owner != owner:
        raise not_found(JobRow, job.id)
    return [replace(job, request=request).json()]


def sent_request_json(session: Session, owner: str, id: str) -> list[bytes]:
    """The request as it was sent. A job from before 0.3.0 has only the filled-in one."""
    sent = select(func.coalesce(RequestRow.sent, _FILLED)).join(JobRow).where(JobRow.owner == owner)
    if not is_id(id) or (request := session.scalar(sent.where(JobRow.id == id))) is None:
        raise not_found(JobRow, id)
    return [request.encode()]


def list_json(session: Session, owner: str, query: JobQuery) -> Iterator[bytes]:
    """A page of the owner's jobs, in pieces."""

    def items_json(rows: Sequence[JobRow]) -> Iterator[list[bytes] | None]:
        found = snapshots(session, [row.id for row in rows], largest_request=2**14)
        for row in rows:
            try:
                yield job_json(session, owner, found[row.id])
            except (KeyError, NotFoundError):
                yield None

    wanted = [
        (JobRow.status, query.status),
        (JobRow.kind, query.kind),
        (JobRow.dataset_id, query.dataset),
        (JobRow.parent_id, query.parent),
        (JobRow.name, query.name),
    ]
    filters = [column == value for column, value in wanted if value]
    tags = type_coerce(JobRow.tags, Text)
    # LIKE would ignore case on SQLite.
    filters += [func.replace(tags, f"\n{tag}\n", "") != tags for tag in query.tag]
    return page_json(session, JobRow, owner, query, items_json, *filters)


def progress_of(session: Session, ids: Collection[str]) -> dict[str, JobProgress]:
    """What the event streams of these jobs send."""
    rows = session.connection().execute(_PROGRESS.where(_ASKED), {"ids": list(ids)})
    return {row.id: JobProgress.model_validate(row, from_attributes=True) for row in rows}


def _links(id: str) -> dict[str, str]:
    path = f"/jobs/{id}"
    routes = "results", "events", "report", "request"
    return {"self": path} | {name: f"{path}/{name}" for name in routes}


def relabel(session: Session, owner: str, id: str, change: JobChange) -> None:
    """Changes a job's name, its tags, or both. Its request stays as it was."""
    find(session, JobRow, owner, id)
    if labels := change.model_dump(exclude_unset=True):
        session.connection().execute(update(JobRow).filter_by(id=id).values(labels))


def cancel(session: Session, owner: str, id: str) -> None:
    """Cancels a job, or a sweep and its runs. A worker stops the work at its next heartbeat."""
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
        blobs.delete_rows(session, AllocationRow, answered)
    elif live := session.scalars(select(AllocationRow.policy_id).where(answered).distinct()).all():
        raise ConflictError(
            f"These of its policies are needed by the record of their allocations: "
            f"{name_some(live)}. To delete that record too, add with_allocations=true."
        )
    try:
        for table in DatasetUseRow, PolicyUseRow, RequestRow:
            session.execute(delete(table).where(table.job_id.in_(family)))
        for holder in PolicyRow, ResultRow:
            blobs.delete_rows(session, holder, holder.job_id.in_(family))
        session.execute(delete(JobRow).where(JobRow.parent_id == id))
        session.execute(delete(JobRow).where(JobRow.id == id))
    except IntegrityError:
        raise ConflictError("One of its policies has just been used; try again.") from None
