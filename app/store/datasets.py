"""Data sets. Once stored, one never changes."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.store.database import Database
from app.store.lookup import find
from app.store.tables import DatasetRow, Document, JobRow
from outpace.data.panel import MOST_CELLS, Panel
from outpace.data.samples import SAMPLES
from outpace.data.stored import load_panel, stored_parts
from outpace.errors import ConflictError, InvalidRequestError, NotFoundError, name_some
from outpace.specs.service import Dataset


@dataclass(frozen=True)
class Packed:
    """A panel ready to be stored. Making one takes a while, and needs no transaction."""

    summary: Document
    parts: list[memoryview]

    @classmethod
    def of(cls, panel: Panel) -> "Packed":
        return cls(panel.summary().model_dump(), stored_parts(panel))


def describe(row: DatasetRow) -> Dataset:
    return Dataset(id=row.id, name=row.name, created_at=row.created_at, **row.summary)


def add(
    session: Session, owner: str | None, name: str | None, packed: Packed, id: str | None = None
) -> Dataset:
    row = DatasetRow(id=id, owner=owner, name=name, summary=packed.summary)
    connection = session.connection().connection.driver_connection
    is_sqlite = isinstance(connection, sqlite3.Connection)
    size = sum(map(len, packed.parts))
    row.content = func.zeroblob(size) if is_sqlite else b"".join(packed.parts)
    session.add(row)
    session.flush()
    if isinstance(connection, sqlite3.Connection):
        # As a parameter it would be copied twice, once while no other thread can run.
        with connection.blobopen(DatasetRow.__tablename__, "content", row.number) as blob:
            for part in packed.parts:
                blob.write(part)
    return describe(row)


def add_durably(database: Database, owner: str, name: str | None, packed: Packed) -> Dataset:
    """Commits it, and leaves SQLite's copying of its log into its main file to `tidy`."""
    with database.kw["bind"].connect() as connection, database(bind=connection) as session:
        pages = _pragma(connection, "wal_autocheckpoint")
        try:
            _pragma(connection, "wal_autocheckpoint=0")
            dataset = add(session, owner, name, packed)
            session.commit()
        finally:
            session.rollback()
            _pragma(connection, f"wal_autocheckpoint={pages}")
    return dataset


def tidy(session: Session) -> None:
    _pragma(session.connection(), "wal_checkpoint")


def _pragma(connection: Connection, statement: str) -> object:
    driver = connection.connection.driver_connection
    if isinstance(driver, sqlite3.Connection):
        return driver.execute(f"PRAGMA {statement}").fetchone()[0]
    return None


def load(session: Session, owner: str, id: str) -> Panel:
    return load_panel(find(session, DatasetRow, owner, id).content)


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
                add(session, None, sample.name, Packed.of(sample.panel()), id)
    _mark_sample_benchmarks(database)
    _complete_summaries(database)


def _mark_sample_benchmarks(database: Database) -> None:
    """Samples stored before 0.3.0 mark no benchmarks. Their returns stay as they are."""
    for id, sample in SAMPLES.items():
        with database.begin() as session:
            row = session.scalars(select(DatasetRow).filter_by(id=id)).one()
            if row.summary.get("benchmarks", []) != list(sample.benchmarks):
                packed = Packed.of(replace(load_panel(row.content), benchmarks=sample.benchmarks))
                row.summary, row.content = packed.summary, b"".join(packed.parts)


def _complete_summaries(database: Database) -> None:
    """Version 0.1.0 stored no statistics."""
    with database.begin() as session:
        lacking = DatasetRow.summary["frequency"].as_string().is_(None)
        ids = session.scalars(select(DatasetRow.id).where(lacking)).all()
    for id in ids:
        with database.begin() as session:
            if content := session.scalar(select(DatasetRow.content).where(DatasetRow.id == id)):
                summary = load_panel(content).summary().model_dump()
                session.execute(update(DatasetRow).filter_by(id=id).values(summary=summary))
