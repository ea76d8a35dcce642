"""Accepting a job: the checks, the limits and the rows."""

import hashlib
import json
from functools import cache, lru_cache, partial
from typing import Any

from pydantic_core import to_json
from sqlalchemy import func, insert, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.settings import Settings
from app.store import datasets, jobs, policies
from app.store.database import Database
from app.store.lookup import find
from app.store.sweeps import NO_QUEUE
from app.store.tables import DatasetUseRow, JobRow, PolicyRow, PolicyUseRow, RequestRow, new_id
from app.store.workers import queue_for
from outpace.data.panel import Panel
from outpace.errors import ConflictError, InvalidRequestError, QueueFullError
from outpace.jobs.running import prepare
from outpace.jobs.source import Prepared, Source
from outpace.jobs.sweep import combinations
from outpace.policies.protocols import Policy
from outpace.specs.backtest import BacktestRequest
from outpace.specs.kinds import JobRequest
from outpace.specs.service import JobStatus
from outpace.specs.sweep import SweepRequest

MOST_SWEEP_BYTES = 2**25
"""Of the requests of all of a sweep's runs, as JSON."""


def submit(
    database: Database, owner: str, request: JobRequest, limits: Settings, key: str | None = None
) -> jobs.Snapshot:
    """Queues `request` and returns the job, or refuses it for anything that can be known now.

    With an idempotency `key` that the owner has used before, returns the job that it made. No
    connection is held while the job is planned.
    """
    digest = _digest(request) if key else None
    if earlier := _earlier(database, owner, key, digest):
        return earlier
    if isinstance(request, SweepRequest):
        _require_small_runs(request)
    prepared = prepare(request, _source(database, owner))
    _require_modest(prepared.core_seconds / 3600, limits.max_core_hours)
    with database() as session:
        _require_room(session, owner, len(prepared.runs) or 1, limits.max_queued_jobs)
        each_job = [prepared, *prepared.runs]
        queues = [NO_QUEUE if each.runs else queue_for(session, each.request) for each in each_job]
    (row, *runs), requests = zip(*map(partial(_rows, owner), each_job, queues), strict=True)
    id = row["id"]
    try:
        with database.begin() as session:
            add = session.connection().execute
            add(insert(JobRow), row | {"idempotency_key": key, "request_digest": digest})
            if runs:
                add(insert(JobRow), [run | {"parent_id": id} for run in runs])
            add(insert(RequestRow), requests)
            if isinstance(request, BacktestRequest):
                session.add_all(PolicyUseRow(job_id=id, policy_id=p) for p in request.policy_ids)
                sets = request.scenario_set_ids
                session.add_all(DatasetUseRow(job_id=id, dataset_id=each) for each in sets)
            return jobs.snapshots(session, [id], row["request_size"])[id]
    except IntegrityError:
        if earlier := _earlier(database, owner, key, digest):
            return earlier
        raise ConflictError("A data set or policy that the job names was just deleted.") from None


def _source(database: Database, owner: str) -> Source:
    @lru_cache(1)  # A sweep may vary the data set, and each may be large.
    def dataset(id: str | None) -> Panel | None:
        return datasets.load(database, owner, id) if id else None

    @cache
    def policy(id: str) -> Policy:
        with database() as session:
            return policies.load(session, find(session, PolicyRow, owner, id))

    return Source(dataset, policy)


def _digest(request: JobRequest) -> str:
    sent = request.model_dump(mode="json", exclude_unset=True)
    return hashlib.sha256(json.dumps(sent, sort_keys=True).encode()).hexdigest()


def _earlier(
    database: Database, owner: str, key: str | None, digest: str | None
) -> jobs.Snapshot | None:
    same_key = select(JobRow).filter_by(owner=owner, idempotency_key=key)
    with database() as session:
        if key is None or (row := session.scalar(same_key)) is None:
            return None
        if row.request_digest != digest:
            raise InvalidRequestError(
                f"This Idempotency-Key made the job {row.id}, from another body. Use a new key.",
                "/idempotency-key",
            )
        return jobs.snapshots(session, [row.id], row.request_size).get(row.id)


def _require_small_runs(request: SweepRequest) -> None:
    runs = combinations(request)
    size = len(runs) * len(request.job.model_dump_json()) + len(to_json(runs))
    if size > MOST_SWEEP_BYTES:
        raise InvalidRequestError(
            f"The requests of these {len(runs)} runs come to {size:,} bytes, and the limit is "
            f"{MOST_SWEEP_BYTES:,}. Split the sweep.",
            "/vary",
        )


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


def _rows(owner: str, job: Prepared, queue: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The columns of its row of jobs, and those of its row of requests."""
    id, request, filled = new_id(), job.request, job.request.model_dump_json()
    on_data = {each.request.data.dataset for each in job.runs or [job]}
    columns = {
        "id": id,
        "owner": owner,
        "kind": request.kind,
        "name": request.name,
        "tags": request.tags,
        "queue": queue,
        "dataset_id": on_data.pop() if len(on_data) == 1 else None,
        "status": JobStatus.QUEUED,
        "request_size": len(filled),
    }
    sent = job.sent.model_dump_json(exclude_unset=True)
    return columns, {"job_id": id, "filled": filled, "sent": sent}
