"""What is made from a stored result: its JSON, its report and a backtest's series."""

from collections.abc import Iterator
from typing import IO, Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.store import policies, results
from app.store.database import Database
from app.store.lookup import find
from app.store.tables import DatasetRow, JobRow, PolicyRow
from outpace.backtest.series import export
from outpace.errors import ConflictError
from outpace.report import render
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.parsing import parse
from outpace.specs.service import UNFINISHED


def result_json(session: Session, owner: str, id: str) -> Iterator[bytes]:
    """The result of a job that has ended, in pieces."""
    return results.load(session, results.find_result(session, owner, id)).json()


def write_report(database: Database, owner: str, id: str, out: IO[bytes]) -> None:
    """Writes the HTML report of a job that has ended."""
    with database() as session:
        result = results.load(session, results.find_result(session, owner, id))
        job = find(session, JobRow, owner, id)
        request = parse(JobRequest, job.request)
        data_name = session.scalar(select(DatasetRow.name).where(DatasetRow.id == job.dataset_id))
        drawn = select(PolicyRow).where(PolicyRow.job_id == id)
        rows = session.scalars(drawn).all() if job.kind == "rcnn" else []
        own = {row.id: policies.load(session, row) for row in rows}
    out.write(render(request, result.parse(JobResult), own, data_name=data_name).encode())


def write_series(
    database: Database, owner: str, id: str, form: Literal["csv", "parquet"], out: IO[bytes]
) -> None:
    """Writes a backtest's wealth and weights as one table."""
    with database() as session:
        job = find(session, JobRow, owner, id)
        row = None if job.status in UNFINISHED else results.find_result(session, owner, id)
        if row is None or job.kind != "backtest":
            raise ConflictError("Only a backtest that has succeeded has series.")
        result = results.load(session, row).parse(JobResult)
    export(result, form, out)
