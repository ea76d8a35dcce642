"""The counts that an operator watches."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.store.queue import QUEUES, waiting_in
from app.store.tables import JobRow, now
from app.store.workers import count_live
from outpace.specs.service import JobStatus


@dataclass(frozen=True)
class Census:
    """Counts of jobs by status; and by queue, the waiting jobs, the longest wait and workers."""

    jobs: dict[str, float]
    queued: dict[str, float]
    oldest_seconds: dict[str, float]
    workers: dict[str, float]


def take_census(session: Session) -> Census:
    """Counts the jobs and the workers of every key."""
    census = Census(dict.fromkeys(JobStatus, 0), {}, {}, dict(count_live(session)))
    for status, count in session.execute(select(JobRow.status, func.count()).group_by("status")):
        census.jobs[status] = count
    for queue in QUEUES:
        waiting = select(func.count(), func.min(JobRow.created_at)).where(waiting_in(queue))
        census.queued[queue], oldest = session.execute(waiting).one()
        census.oldest_seconds[queue] = (now() - oldest).total_seconds() if oldest else 0
    return census
