"""The results of jobs. Each is one blob: its outline, and then its numbers."""

import logging
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app.store import blobs
from app.store.database import Database
from app.store.lookup import find, not_found
from app.store.outlines import Outlined
from app.store.tables import Blob, Document, JobRow, ResultRow
from outpace import __version__
from outpace.errors import ConflictError
from outpace.report import compose
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.parsing import parse
from outpace.specs.service import JobStatus, JobVerdict

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PackedResult:
    """A result ready to be saved, with the verdict that lists show."""

    content: Outlined
    verdict: Document | None


def encode(request: JobRequest, result: JobResult) -> PackedResult:
    """Does the slow part of saving, which needs no transaction."""
    return PackedResult(Outlined.of(result.model_dump(mode="json")), _verdict(request, result))


def save(session: Session, job_id: str, result: PackedResult) -> None:
    """Call it in the transaction that marks the job as succeeded."""
    outline, numbers = result.content.outline, result.content.numbers
    blob = blobs.write(session, [outline, numbers])
    session.add(
        ResultRow(job_id=job_id, blob=blob, outline_size=len(outline), code_version=__version__)
    )
    _set_verdict(session, job_id, result.verdict)


def find_result(session: Session, owner: str, id: str) -> ResultRow:
    """The result of a job that has ended. One that failed or was cancelled is a conflict."""
    job = find(session, JobRow, owner, id)
    if job.error:
        raise ConflictError(f"The job failed, so it has no result. {job.error['detail']}")
    if job.status == JobStatus.CANCELLED:
        raise ConflictError("The job was cancelled, so it has no result. Submit it again.")
    if row := session.get(ResultRow, id):
        return row
    raise not_found(JobRow, id)


def load(session: Session, row: ResultRow) -> Outlined:
    """The whole result."""
    content, end = memoryview(blobs.read(session, row.blob)), row.outline_size or row.blob_size
    return Outlined(bytes(content[:end]), content[end:] if row.outline_size else b"")


def outline(session: Session, row: ResultRow) -> Any:
    """The result as plain data, without its long lists of numbers."""
    return from_json(blobs.read(session, Blob(row.blob_name, row.outline_size or row.blob_size)))


def in_plain_json(session: Session) -> list[str]:
    """The ids of the jobs whose results `reencode` has yet to see, newest first."""
    plain = select(JobRow.id).join(ResultRow).where(ResultRow.outline_size.is_(None))
    return list(session.scalars(plain.order_by(JobRow.number.desc())))


def reencode(database: Database, id: str) -> None:
    """Gives a result from before 0.3.0 the binary form and a verdict. Its JSON stays the same."""
    plain = (ResultRow.job_id == id) & ResultRow.outline_size.is_(None)
    with database() as session:
        if (row := session.scalar(select(ResultRow).where(plain))) is None:
            return
        request = session.scalar(select(JobRow.request).where(JobRow.id == id))
        content = Outlined.of(outline(session, row))
    verdict = _verdict(parse(JobRequest, request), content.parse(JobResult))
    with blobs.writing(database, [content.outline, content.numbers]) as (session, blob):
        blobs.swap(session, row, blob, outline_size=len(content.outline))
        _set_verdict(session, id, verdict)


def _verdict(request: JobRequest, result: JobResult) -> Document | None:
    try:
        said = compose(request, result, {}).verdict
    except Exception:  # A fault in a report must not cost a finished job its result.
        log.exception("The verdict of a %s job cannot be put in words", request.kind)
        return None
    status = getattr(getattr(result, "verdict", None), "status", None)
    return JobVerdict(status=status, tone=said.tone, headline=said.headline).model_dump()


def _set_verdict(session: Session, job_id: str, verdict: Document | None) -> None:
    session.connection().execute(update(JobRow).filter_by(id=job_id).values(verdict=verdict))
