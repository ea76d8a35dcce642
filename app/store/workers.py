"""Which queues have a live worker, and what that means for the jobs in them."""

from collections.abc import Collection

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from app.store.database import clock
from app.store.queue import CPU_QUEUE, GPU_QUEUE, QUEUES, unlocked, waiting_in
from app.store.tables import JobRow, WorkerRow
from outpace.errors import InvalidRequestError
from outpace.jobs.kinds import gains_from_gpu, needs_gpu
from outpace.specs.kinds import JobRequest
from outpace.specs.parsing import parse

_REMEMBERED_SECONDS = 24 * 3600
_UNSERVED = {
    CPU_QUEUE: "waiting: no worker is running",
    GPU_QUEUE: "waiting: no worker with a GPU is running",
}


def announce(session: Session, name: str, queues: Collection[str], lease_seconds: float) -> None:
    """Records that a worker serves `queues` for one more lease. With 0 seconds, it has stopped."""
    lease_ends = session.scalars(select(clock(session))).one() + lease_seconds
    for queue in queues:
        session.merge(WorkerRow(name=name, queue=queue, lease_ends=lease_ends))


def count_live(session: Session, name_prefix: str = "") -> dict[str, int]:
    """How many slots serve each queue, of those whose names start with `name_prefix`."""
    live = select(WorkerRow.queue, func.count()).where(
        WorkerRow.lease_ends > clock(session),
        WorkerRow.name.startswith(name_prefix, autoescape=True),
    )
    counts = session.execute(live.group_by(WorkerRow.queue))
    return dict.fromkeys(QUEUES, 0) | dict(counts.all())


def queue_for(session: Session, request: JobRequest) -> str:
    """The queue for a new job. It is refused if it needs a GPU and no worker has had one.

    A GPU worker seen in the last day is expected back, so that a restart refuses no job.
    """
    if not needs_gpu(request):
        prefers = getattr(request, "device", None) == "auto" and gains_from_gpu(request)
        return GPU_QUEUE if prefers and count_live(session)[GPU_QUEUE] else CPU_QUEUE
    if not session.scalar(select(WorkerRow.name).where(WorkerRow.queue == GPU_QUEUE).limit(1)):
        raise InvalidRequestError(
            "No worker has a GPU. Use the device auto or cpu, or start a GPU worker first.",
            "/device",
        )
    return GPU_QUEUE


def explain_waits(session: Session) -> None:
    """Says in each queued job's `stage` whether its queue lacks a worker.

    While no worker has a GPU, the jobs that can do without one move to the CPU's queue.
    """
    forgotten = WorkerRow.lease_ends < clock(session) - _REMEMBERED_SECONDS
    session.execute(delete(WorkerRow).where(forgotten))
    live = count_live(session)
    if not live[GPU_QUEUE]:
        unmarked = select(JobRow).where(waiting_in(GPU_QUEUE), JobRow.stage.is_(None))
        for row in session.scalars(unmarked.with_for_update(skip_locked=True)).all():
            if not needs_gpu(parse(JobRequest, row.request)):
                row.queue = CPU_QUEUE
        session.flush()
    for queue in QUEUES:
        stage = None if live[queue] else _UNSERVED[queue]
        stale = unlocked(waiting_in(queue), JobRow.stage.is_distinct_from(stage))
        session.connection().execute(update(JobRow).where(stale).values(stage=stage))
