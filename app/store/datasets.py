"""Data sets. Once stored, one never changes."""

from contextlib import suppress

from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.store.database import Database
from app.store.lookup import find
from app.store.tables import DatasetRow, JobRow
from outpace.data.panel import MOST_CELLS, Panel
from outpace.data.samples import SAMPLES
from outpace.errors import ConflictError, InvalidRequestError, NotFoundError, name_some
from outpace.specs.service import Dataset


def describe(row: DatasetRow) -> Dataset:
    return Dataset(id=row.id, name=row.name, created_at=row.created_at, **row.summary)


def new_row(owner: str | None, name: str | None, panel: Panel, id: str | None = None) -> DatasetRow:
    """Takes a while for a large panel, so it needs no transaction."""
    summary = panel.summary().model_dump()
    return DatasetRow(id=id, owner=owner, name=name, summary=summary, content=panel.to_bytes())


def add(session: Session, row: DatasetRow) -> Dataset:
    session.add(row)
    session.flush()
    return describe(row)


def load(session: Session, owner: str, id: str) -> Panel:
    return Panel.from_bytes(find(session, DatasetRow, owner, id).content)


def load_sources(session: Session, owner: str, ids: list[str]) -> list[Panel]:
    """Those to derive from. An id in a request that leads nowhere is a fault of the request."""
    panels: list[Panel] = []
    cells = 0
    for number, id in enumerate(ids):
        try:
            panels.append(load(session, owner, id))
        except NotFoundError as error:
            raise InvalidRequestError(error.detail, f"/datasets/{number}") from None
        if (cells := cells + panels[-1].returns.size) > MOST_CELLS:
            raise InvalidRequestError(f"These hold over {MOST_CELLS:,} returns.", "/datasets")
    return panels


def remove(session: Session, owner: str, id: str) -> None:
    row = find(session, DatasetRow, owner, id)
    if row.owner is None:
        raise ConflictError("A sample cannot be deleted.")
    if jobs := session.scalars(select(JobRow.id).where(JobRow.dataset_id == id)).all():
        raise ConflictError(f"The data set is needed by these jobs: {name_some(jobs)}.")
    session.delete(row)
    try:
        session.flush()
    except IntegrityError:
        raise ConflictError("The data set is needed by a job that was just submitted.") from None


def install_samples(database: Database) -> None:
    for id, sample in SAMPLES.items():
        # Another replica may be doing the same.
        with suppress(IntegrityError), database.begin() as session:
            if not session.scalar(select(DatasetRow.id).where(DatasetRow.id == id)):
                add(session, new_row(None, sample.name, sample.panel(), id))
    _complete_summaries(database)


def _complete_summaries(database: Database) -> None:
    """Version 0.1.0 stored no statistics."""
    with database.begin() as session:
        lacking = DatasetRow.summary["frequency"].as_string().is_(None)
        ids = session.scalars(select(DatasetRow.id).where(lacking)).all()
    for id in ids:
        with database.begin() as session:
            if content := session.scalar(select(DatasetRow.content).where(DatasetRow.id == id)):
                summary = Panel.from_bytes(content).summary().model_dump()
                session.execute(update(DatasetRow).filter_by(id=id).values(summary=summary))
