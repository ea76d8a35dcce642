"""Data sets. Once stored, one never changes."""

from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.store.database import Database
from app.store.lookup import find
from app.store.tables import DatasetRow, JobRow
from outpace.data.panel import Panel
from outpace.data.samples import SAMPLES
from outpace.errors import ConflictError, name_some
from outpace.specs.service import Dataset


def describe(row: DatasetRow) -> Dataset:
    return Dataset(id=row.id, name=row.name, created_at=row.created_at, **row.summary)


def add(
    session: Session, owner: str | None, name: str | None, panel: Panel, id: str | None = None
) -> Dataset:
    summary = panel.summary().model_dump()
    row = DatasetRow(id=id, owner=owner, name=name, summary=summary, content=panel.to_bytes())
    session.add(row)
    session.flush()
    return describe(row)


def load(session: Session, owner: str, id: str) -> Panel:
    return Panel.from_bytes(find(session, DatasetRow, owner, id).content)


def remove(session: Session, owner: str, id: str) -> None:
    row = find(session, DatasetRow, owner, id)
    if row.owner is None:
        raise ConflictError("A sample cannot be deleted.")
    if jobs := session.scalars(select(JobRow.id).where(JobRow.dataset_id == id)).all():
        raise ConflictError(f"The data set is needed by these jobs: {name_some(jobs)}.")
    session.delete(row)
    session.flush()


def install_samples(database: Database) -> None:
    for id, sample in SAMPLES.items():
        # Another replica may be doing the same.
        with suppress(IntegrityError), database.begin() as session:
            if not session.scalar(select(DatasetRow.id).where(DatasetRow.id == id)):
                add(session, None, sample.name, sample.panel(), id)
