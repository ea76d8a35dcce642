"""A sweep is a row that no worker takes. It follows its child jobs, and ends when they have."""

from collections.abc import Sequence

from sqlalchemy import Row, Update, select, update
from sqlalchemy.orm import Session

from app.store import results
from app.store.tables import Document, JobRow, ResultRow, now
from outpace.errors import Problem
from outpace.jobs import sweep
from outpace.jobs.failures import explain
from outpace.specs.service import UNFINISHED, JobStatus
from outpace.specs.sweep import SweepRequest

NO_QUEUE = "none"

_Child = Row[str, str, float, Document | None]


def follow_children(session: Session) -> None:
    """Brings every unfinished sweep up to date. Call it after a child's ending has committed."""
    unfinished = JobRow.status.in_(UNFINISHED)
    for parent in session.scalars(
        select(JobRow).where(unfinished, JobRow.queue == NO_QUEUE).order_by(JobRow.number)
    ).all():
        columns = select(JobRow.id, JobRow.status, JobRow.progress, JobRow.error)
        children = session.execute(
            columns.where(JobRow.parent_id == parent.id).order_by(JobRow.number)
        ).all()
        if all(child.status == JobStatus.QUEUED for child in children):
            continue
        ended = sum(child.status not in UNFINISHED for child in children)
        done = ended + sum(child.progress for child in children if child.status in UNFINISHED)
        change = (
            update(JobRow)
            .where(JobRow.id == parent.id, unfinished)
            .values(progress=done / len(children), started_at=parent.started_at or now())
        )
        if ended < len(children):
            stage = f"{ended} of {len(children)} runs ended"
            session.connection().execute(change.values(status=JobStatus.RUNNING, stage=stage))
            continue
        _finish(session, parent, children, change.values(stage=None, finished_at=now()))


def _finish(session: Session, parent: JobRow, children: Sequence[_Child], ending: Update) -> None:
    """Stores the sweep's table. A sweep that cannot have one fails, and holds up no other."""
    runs = [_finished_run(session, child) for child in children]
    stored_request = parent.request
    try:
        request = SweepRequest.model_validate(stored_request)
        table = results.encode(request, sweep.gather(request, runs))
    except Exception as error:
        problem = explain(error, parent.id).problem.model_dump()
        session.connection().execute(ending.values(status=JobStatus.FAILED, error=problem))
        return
    if session.connection().execute(ending.values(status=JobStatus.SUCCEEDED)).rowcount:
        results.save(session, parent.id, table)


def _finished_run(session: Session, child: _Child) -> sweep.FinishedRun:
    row = session.get(ResultRow, child.id)
    error = Problem.model_validate(child.error) if child.error else None
    return sweep.FinishedRun(child.id, results.outline(session, row) if row else None, error)
