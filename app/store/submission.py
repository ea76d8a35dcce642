"""Accepting a job: the checks, the limits and the rows."""

import hashlib
import json
from functools import cache

from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.settings import Settings
from app.store import datasets, jobs
from app.store.lookup import find
from app.store.sweeps import NO_QUEUE
from app.store.tables import JobRow, PolicyRow, PolicyUseRow
from app.store.workers import queue_for
from outpace.errors import ConflictError, InvalidRequestError, QueueFullError
from outpace.jobs.running import prepare
from outpace.jobs.source import Source
from outpace.policies.kinds import load_policy
from outpace.specs.backtest import BacktestRequest
from outpace.specs.kinds import JobRequest
from outpace.specs.service import Job, JobStatus
from outpace.specs.sweep import SweepRequest


def submit(
    session: Session, owner: str, request: JobRequest, limits: Settings, key: str | None = None
) -> Job:
    """Queues `request`, or refuses it for anything that can be known now.

    With an idempotency `key` that the owner has used before, returns the job that it made.
    """
    digest = _digest(request) if key else None
    if earlier := _earlier(session, owner, key, digest):
        return earlier
    source = Source(
        cache(lambda id: datasets.load(session, owner, id) if id else None),
        cache(lambda id: load_policy(find(session, PolicyRow, owner, id).weights)),
    )
    job = prepare(request, source)
    _require_room(session, owner, len(job.runs) or 1, limits.max_queued_jobs)
    _require_modest(job.core_seconds / 3600, limits.max_core_hours)
    try:
        row = _add(session, owner, job.request, idempotency_key=key, request_digest=digest)
        for run in job.runs:
            _add(session, owner, run.request, parent_id=row.id)
    except IntegrityError:
        session.rollback()
        if earlier := _earlier(session, owner, key, digest):
            return earlier
        raise ConflictError("A data set or policy that the job names was just deleted.") from None
    return jobs.describe(row)


def _digest(request: JobRequest) -> str:
    sent = request.model_dump(mode="json", exclude_unset=True)
    return hashlib.sha256(json.dumps(sent, sort_keys=True).encode()).hexdigest()


def _earlier(session: Session, owner: str, key: str | None, digest: str | None) -> Job | None:
    same_key = select(JobRow).where(JobRow.owner == owner, JobRow.idempotency_key == key)
    row = session.scalar(same_key) if key else None
    if row and row.request_digest != digest:
        raise InvalidRequestError(
            f"This Idempotency-Key made the job {row.id}, from another body. Use a new key.",
            "/idempotency-key",
        )
    return jobs.describe(row) if row else None


def _require_room(session: Session, owner: str, more: int, limit: int) -> None:
    queued = session.scalars(
        select(func.count().filter(JobRow.owner == owner)).where(
            # Found by status: an owner may have far more finished jobs than anyone has queued.
            JobRow.status == JobStatus.QUEUED,
            JobRow.queue != NO_QUEUE,
        )
    ).one()
    if queued + more > limit:
        raise QueueFullError(
            f"You have {queued:,} jobs queued, and {more:,} more would pass the limit of "
            f"{limit:,}. Wait for some to start, or cancel them."
        )


def _require_modest(hours: float, limit: float) -> None:
    if hours > limit:
        raise InvalidRequestError(
            f"The job would take about {hours:,.3g} core-hours, and the limit is {limit:g}. Use "
            "fewer training steps, test paths, assets, rebalancing dates or refits."
        )


def _add(session: Session, owner: str, request: JobRequest, **columns: str | None) -> JobRow:
    row = JobRow(
        owner=owner,
        kind=request.kind,
        queue=NO_QUEUE if isinstance(request, SweepRequest) else queue_for(session, request),
        dataset_id=None if isinstance(request, SweepRequest) else request.data.dataset,
        status=JobStatus.QUEUED,
        request=request.model_dump(mode="json"),
        **columns,
    )
    session.add(row)
    session.flush()
    if isinstance(request, BacktestRequest):
        session.add_all(PolicyUseRow(job_id=row.id, policy_id=id) for id in request.policy_ids)
        session.flush()
    return row
