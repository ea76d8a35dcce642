"""The state changes that workers make. The row is the truth; a message only wakes a worker.

A claim holds a lease and an attempt number. Every later write names that attempt, so a worker
that lost its job, to a cancellation or an expired lease, can change nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, and_, func, select, update
from sqlalchemy.orm import Session

from app.store import blobs, policies, results
from app.store.database import clock
from app.store.policies import TrainedPolicy
from app.store.tables import (
    DatasetRow,
    DatasetUseRow,
    Document,
    JobRow,
    PolicyRow,
    PolicyUseRow,
    now,
)
from app.store.turns import Rotation
from outpace.errors import CrashedError, Problem
from outpace.specs.service import JobStatus

CPU_QUEUE, GPU_QUEUE = QUEUES = "cpu", "gpu"
MOST_CRASHES = 3

_REQUEUED = {"status": JobStatus.QUEUED, "progress": 0.0, "loss": None, "started_at": None}


@dataclass(frozen=True)
class Attempt:
    """One try at one job. Each claim of a job has a higher `number` than the last."""

    job_id: str
    number: int
    owner: str | None


@dataclass(frozen=True)
class Claim:
    """A job that a worker has just taken."""

    attempt: Attempt
    request: Document
    dataset_id: str | None


@dataclass(frozen=True)
class Progressed:
    """How far a running job has come."""

    share: float = 0
    stage: str = "starting"
    loss: float | None = None


def claim(session: Session, queue: str, lease_seconds: float) -> Claim | None:
    """Takes the job whose turn it is, or the next that no other worker is taking."""
    rotation = Rotation(session, queue)
    for line in rotation.lines:
        if taken := _claim_oldest(session, rotation.jobs_in(line), lease_seconds):
            rotation.note_turn(line)
            return taken
    return None


def _claim_oldest(
    session: Session, among: ColumnElement[bool], lease_seconds: float
) -> Claim | None:
    oldest = (
        select(JobRow.number)
        .where(among)
        .order_by(JobRow.number)
        .limit(1)
        .with_for_update(skip_locked=True)
        .scalar_subquery()
    )
    taken = session.execute(
        update(JobRow)
        .where(JobRow.number == oldest)
        .values(
            status=JobStatus.RUNNING,
            stage=Progressed.stage,
            attempt=JobRow.attempt + 1,
            lease_ends=clock(session) + lease_seconds,
            started_at=now(),
        )
        .returning(JobRow.id, JobRow.attempt, JobRow.owner, JobRow.dataset_id)
    ).first()
    if taken is None:
        return None
    request = session.scalars(select(JobRow.request).where(JobRow.id == taken.id)).one()
    return Claim(Attempt(*taken[:3]), request, taken.dataset_id)


def dataset_of(session: Session, claim: Claim) -> bytearray | None:
    """The file of the data set that the job runs on."""
    row = session.scalar(select(DatasetRow).where(DatasetRow.id == claim.dataset_id))
    return blobs.read(session, row.blob) if row else None


def policies_of(session: Session, claim: Claim) -> dict[str, bytes]:
    """The stored policies that the job names."""
    named = select(PolicyRow).join(PolicyUseRow).where(PolicyUseRow.job_id == claim.attempt.job_id)
    return {row.id: bytes(blobs.read(session, row.blob)) for row in session.scalars(named).all()}


def scenario_sets_of(session: Session, claim: Claim) -> dict[str, bytearray]:
    """The files of the data sets that the job names beside its own."""
    named = select(DatasetRow).join(DatasetUseRow).filter_by(job_id=claim.attempt.job_id)
    return {row.id: blobs.read(session, row.blob) for row in session.scalars(named).all()}


def lock(session: Session, attempt: Attempt) -> None:
    """Keeps the job from being taken back, lease or no lease, until the transaction ends."""
    session.execute(select(JobRow.number).where(_held(attempt)).with_for_update())


def heartbeat(session: Session, attempt: Attempt, lease_seconds: float, latest: Progressed) -> bool:
    """Extends the lease. False means that the job is no longer this worker's."""
    progress = {"progress": latest.share, "stage": latest.stage, "loss": latest.loss}
    lease_ends = clock(session) + lease_seconds
    return bool(_change(session, _held(attempt), lease_ends=lease_ends, **progress))


def succeed(
    session: Session,
    attempt: Attempt,
    result: results.PackedResult,
    trained: Sequence[TrainedPolicy],
) -> bool:
    """The result, the policies and the status, together or not at all.

    Like the other endings, it returns whether the job was still this worker's.
    """
    done = {"status": JobStatus.SUCCEEDED, "progress": 1.0, "finished_at": now()}
    if not _leave(session, _held(attempt), **done):
        return False
    results.save(session, attempt.job_id, result)
    for policy in trained:
        policies.save(session, attempt.owner, attempt.job_id, policy)
    return True


def fail(session: Session, attempt: Attempt, problem: Problem) -> bool:
    """Ends the job with `problem` as its error."""
    return bool(_leave(session, _held(attempt), **_failed(problem)))


def release(session: Session, attempt: Attempt) -> bool:
    """Hands a job back at a shutdown, which does not count against it."""
    return bool(_leave(session, _held(attempt), **_REQUEUED))


def crash(session: Session, attempt: Attempt) -> bool:
    """Queues the job again after its runner died, or fails it if that has happened too often."""
    return bool(_crash(session, _held(attempt)))


def expire_leases(session: Session) -> list[str]:
    """Treats each job whose worker fell silent as crashed, and returns their ids."""
    return _crash(
        session, unlocked(JobRow.status == JobStatus.RUNNING, JobRow.lease_ends < clock(session))
    )


def count_waiting(session: Session, at_most: int) -> dict[str, int]:
    """How many jobs wait in each queue, counting no further than `at_most`."""
    heads = (select(JobRow.number).where(waiting_in(queue)).limit(at_most) for queue in QUEUES)
    counts = (select(func.count()).select_from(head.subquery()).scalar_subquery() for head in heads)
    return dict(zip(QUEUES, session.execute(select(*counts)).one(), strict=True))


def waiting_in(queue: str) -> ColumnElement[bool]:
    """Selects the queued jobs of one queue."""
    return and_(JobRow.status == JobStatus.QUEUED, JobRow.queue == queue)


def unlocked(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Selects jobs that no other transaction has locked, so a frozen process blocks nobody."""
    return JobRow.number.in_(
        select(JobRow.number).where(*conditions).with_for_update(skip_locked=True)
    )


def _crash(session: Session, which: ColumnElement[bool]) -> list[str]:
    crashes = JobRow.crashes + 1
    problem = CrashedError(
        f"The process running this job died {MOST_CRASHES} times, most often from lack of memory. "
        "Make the job smaller, or give the worker more memory."
    ).problem
    failed = _leave(session, which & (crashes >= MOST_CRASHES), crashes=crashes, **_failed(problem))
    return failed + _leave(session, which & (crashes < MOST_CRASHES), crashes=crashes, **_REQUEUED)


def _failed(problem: Problem) -> dict[str, Any]:
    return {"status": JobStatus.FAILED, "error": problem.model_dump(), "finished_at": now()}


def _held(attempt: Attempt) -> ColumnElement[bool]:
    running = JobRow.status == JobStatus.RUNNING
    return and_(JobRow.id == attempt.job_id, JobRow.attempt == attempt.number, running)


def _leave(session: Session, which: ColumnElement[bool], **values: Any) -> list[str]:
    return _change(session, which, stage=None, lease_ends=None, **values)


def _change(session: Session, which: ColumnElement[bool], **values: Any) -> list[str]:
    """Returns the ids of the jobs that it changed."""
    change = update(JobRow).where(which).values(**values).returning(JobRow.id)
    return list(session.connection().scalars(change))
