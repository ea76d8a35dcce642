"""A sweep is a row that no worker takes. It follows its child jobs, and ends when they have."""

import json

from sqlalchemy import Row, select, update
from sqlalchemy.orm import Session

from app.store.tables import Document, JobRow, ResultRow, now
from outpace import __version__
from outpace.jobs import sweep
from outpace.specs.problem import Problem
from outpace.specs.service import UNFINISHED, JobStatus
from outpace.specs.sweep import SweepRequest

NO_QUEUE = "none"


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
        request = SweepRequest.model_validate(parent.request)
        table = sweep.gather(request, [_ending(session, child) for child in children])
        finish = change.values(status=JobStatus.SUCCEEDED, stage=None, finished_at=now())
        if session.connection().execute(finish).rowcount:
            session.add(
                ResultRow(
                    job_id=parent.id, content=table.model_dump_json(), code_version=__version__
                )
            )


def _ending(session: Session, child: Row[str, str, float, Document | None]) -> sweep.FinishedRun:
    result = session.scalar(select(ResultRow.content).where(ResultRow.job_id == child.id))
    error = Problem.model_validate(child.error) if child.error else None
    return sweep.FinishedRun(child.id, json.loads(result) if result else None, error)
