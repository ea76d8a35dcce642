"""The state changes that workers make. The row is the truth; a message only wakes a worker.

A claim holds a lease and an attempt number. Every later write names that attempt, so a worker
that lost its job, to a cancellation or an expired lease, can change nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, and_, func, select, update
from sqlalchemy.orm import Session

from app.store.database import clock
from app.store.tables import DatasetRow, Document, JobRow, PolicyRow, ResultRow, now
from outpace import __version__
from outpace.errors import CrashedError
from outpace.specs.backtest import BacktestRequest
from outpace.specs.problem import Problem
from outpace.specs.service import JobStatus

CPU_QUEUE = "cpu"
MOST_CRASHES = 3

_REQUEUED = {"status": JobStatus.QUEUED, "progress": 0.0, "started_at": None}


@dataclass(frozen=True)
class Claim:
    job_id: str
    attempt: int
    owner: str | None
    request: Document
    dataset_id: str | None


@dataclass(frozen=True)
class TrainedPolicy:
    id: str
    terms: Document
    weights: bytes


def claim(session: Session, queue: str, lease_seconds: float) -> Claim | None:
    """Takes the oldest queued job."""
    oldest = (
        select(JobRow.number)
        .where(_waiting_in(queue))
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
            stage="starting",
            attempt=JobRow.attempt + 1,
            lease_ends=clock(session) + lease_seconds,
            started_at=now(),
        )
        .returning(JobRow.id, JobRow.attempt, JobRow.owner, JobRow.request, JobRow.dataset_id)
    ).first()
    return Claim(*taken) if taken else None


def dataset_of(session: Session, claim: Claim) -> bytes | None:
    return session.scalar(select(DatasetRow.content).where(DatasetRow.id == claim.dataset_id))


def policies_of(session: Session, claim: Claim) -> dict[str, bytes]:
    """The stored policies that the job names."""
    if claim.request["kind"] != "backtest":
        return {}
    named = PolicyRow.id.in_(BacktestRequest.model_validate(claim.request).policy_ids)
    rows = session.execute(select(PolicyRow.id, PolicyRow.weights).where(named))
    return {row.id: row.weights for row in rows}


def heartbeat(
    session: Session, claim: Claim, lease_seconds: float, progress: float, stage: str
) -> bool:
    """Extends the lease. False means that the job is no longer this worker's."""
    lease_ends = clock(session) + lease_seconds
    return bool(
        _change(session, _held(claim), lease_ends=lease_ends, progress=progress, stage=stage)
    )


def succeed(session: Session, claim: Claim, result: str, policies: Sequence[TrainedPolicy]) -> None:
    """The result, the policies and the status, together or not at all."""
    if _leave(session, _held(claim), status=JobStatus.SUCCEEDED, progress=1.0, finished_at=now()):
        session.add(ResultRow(job_id=claim.job_id, content=result, code_version=__version__))
        session.add_all(
            PolicyRow(owner=claim.owner, job_id=claim.job_id, **vars(policy)) for policy in policies
        )


def fail(session: Session, claim: Claim, problem: Problem) -> None:
    _leave(session, _held(claim), **_failed(problem))


def release(session: Session, claim: Claim) -> None:
    """Hands a job back at a shutdown, which does not count against it."""
    _leave(session, _held(claim), **_REQUEUED)


def crash(session: Session, claim: Claim) -> None:
    _crash(session, _held(claim))


def expire_leases(session: Session) -> int:
    """Treats each job whose worker fell silent as crashed. Returns how many there were."""
    silent = and_(JobRow.status == JobStatus.RUNNING, JobRow.lease_ends < clock(session))
    return _crash(session, silent)


def count_waiting(session: Session, queue: str) -> int:
    return session.scalars(select(func.count()).where(_waiting_in(queue))).one()


def _crash(session: Session, which: ColumnElement[bool]) -> int:
    crashes = JobRow.crashes + 1
    problem = CrashedError(
        f"The process running this job died {MOST_CRASHES} times, most often from lack of memory. "
        "Make the job smaller, or give the worker more memory."
    ).problem
    failed = _leave(session, which & (crashes >= MOST_CRASHES), crashes=crashes, **_failed(problem))
    return failed + _leave(session, which & (crashes < MOST_CRASHES), crashes=crashes, **_REQUEUED)


def _failed(problem: Problem) -> dict[str, Any]:
    return {"status": JobStatus.FAILED, "error": problem.model_dump(), "finished_at": now()}


def _waiting_in(queue: str) -> ColumnElement[bool]:
    return and_(JobRow.status == JobStatus.QUEUED, JobRow.queue == queue)


def _held(claim: Claim) -> ColumnElement[bool]:
    running = JobRow.status == JobStatus.RUNNING
    return and_(JobRow.id == claim.job_id, JobRow.attempt == claim.attempt, running)


def _leave(session: Session, which: ColumnElement[bool], **values: Any) -> int:
    return _change(session, which, stage=None, lease_ends=None, **values)


def _change(session: Session, which: ColumnElement[bool], **values: Any) -> int:
    return session.connection().execute(update(JobRow).where(which).values(**values)).rowcount
