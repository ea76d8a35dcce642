"""Data sets. Once stored, only the name of one can change."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import ColumnElement, Text, cast, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.store import blobs
from app.store.database import Database
from app.store.lookup import Paging, each_as_json, find, page_json
from app.store.tables import DatasetRow, DatasetUseRow, JobRow
from outpace.data.panel import MOST_CELLS, Panel
from outpace.data.samples import SAMPLES
from outpace.data.stored import load_panel, stored_parts
from outpace.errors import ConflictError, InvalidRequestError, NotFoundError, name_some
from outpace.specs.base import Name
from outpace.specs.service import Dataset, DatasetChange

log = logging.getLogger(__name__)


class DatasetQuery(Paging):
    """The filters of a list of data sets."""

    name: Name | None = None
    """Only the data sets with exactly this name."""


def describe(row: DatasetRow) -> Dataset:
    """The data set as the API shows it."""
    return Dataset(id=row.id, name=row.name, created_at=row.created_at, **row.summary)


def dataset_json(session: Session, owner: str, id: str) -> list[bytes]:
    """The JSON of one `Dataset`."""
    return [describe(find(session, DatasetRow, owner, id)).model_dump_json().encode()]


def list_json(session: Session, owner: str, query: DatasetQuery) -> Iterator[bytes]:
    """A page of the owner's data sets and the samples, in pieces."""
    filters = [DatasetRow.name == query.name] if query.name else []
    return page_json(session, DatasetRow, owner, query, each_as_json(describe), *filters)


def add(
    database: Database, owner: str | None, name: str | None, panel: Panel, id: str | None = None
) -> Dataset:
    """Stores `panel` as a new data set. One with no owner is a sample."""
    summary = panel.summary().model_dump()
    with blobs.writing(database, stored_parts(panel)) as (session, blob):
        session.add(row := DatasetRow(id=id, owner=owner, name=name, summary=summary, blob=blob))
    return describe(row)


def load(database: Database, owner: str, id: str) -> Panel:
    """The returns of one of the owner's data sets, or of a sample."""
    with database() as session:
        return load_panel(blobs.read(session, find(session, DatasetRow, owner, id).blob))


def load_sources(database: Database, owner: str, ids: list[str]) -> list[Panel]:
    """The data sets to derive from. An unknown id among them is a fault of the request."""
    panels: list[Panel] = []
    cells = 0
    for number, id in enumerate(ids):
        try:
            panels.append(load(database, owner, id))
        except NotFoundError as error:
            raise InvalidRequestError(error.detail, f"/datasets/{number}") from None
        if (cells := cells + panels[-1].returns.size) > MOST_CELLS:
            raise InvalidRequestError(f"These hold over {MOST_CELLS:,} returns.", "/datasets")
    return panels


def rename(session: Session, owner: str, id: str, change: DatasetChange) -> None:
    """Gives one of the owner's data sets another name, or none."""
    row = find(session, DatasetRow, owner, id)
    if row.owner is None:
        raise ConflictError("A sample cannot be renamed.")
    if "name" in change.model_fields_set:
        session.execute(update(DatasetRow).filter_by(id=id).values(name=change.name))


def remove(session: Session, owner: str, id: str) -> None:
    """Deletes a data set that no job runs on."""
    row = find(session, DatasetRow, owner, id)
    if row.owner is None:
        raise ConflictError("A sample cannot be deleted.")
    stressed = select(DatasetUseRow.job_id).where(DatasetUseRow.dataset_id == id)
    if jobs := session.scalars(select(JobRow.id).filter_by(dataset_id=id).union(stressed)).all():
        raise ConflictError(f"The data set is needed by these jobs: {name_some(jobs)}.")
    try:
        blobs.delete_rows(session, DatasetRow, DatasetRow.id == id)
    except IntegrityError:
        raise ConflictError("The data set is needed by a job that was just submitted.") from None


def install_samples(database: Database) -> None:
    """Stores the samples that the database lacks, and marks the benchmarks of older ones."""
    marked = select(DatasetRow.id, _has_field("benchmarks")).where(DatasetRow.id.in_(SAMPLES))
    with database() as session:
        stored = dict(session.execute(marked).all())
    for id, sample in SAMPLES.items():
        if id not in stored:
            with suppress(IntegrityError):  # Another replica may be doing the same.
                add(database, None, sample.name, sample.panel(), id)
        elif not stored[id]:
            try:
                bring_up_to_date(database, id)
            except Exception:  # Nothing that is stored may stop a start.
                log.exception("The sample %s stays as it was stored", id)


def outdated(session: Session) -> list[str]:
    """The ids of the data sets that have no statistics yet."""
    return list(session.scalars(select(DatasetRow.id).where(~_has_field("statistics"))))


def _has_field(name: str) -> ColumnElement[bool]:
    """The summary is searched as text, since PostgreSQL refuses to parse JSON that holds a NUL."""
    return cast(DatasetRow.summary, Text).contains(f'"{name}":')


def bring_up_to_date(database: Database, id: str) -> None:
    """Adds the statistics, which 0.1.0 did not store, and a sample's benchmarks, new in 0.3.0."""
    with database() as session:
        row = session.scalars(select(DatasetRow).filter_by(id=id)).one()
        panel = load_panel(blobs.read(session, row.blob))
    panel = replace(panel, benchmarks=SAMPLES[id].benchmarks) if id in SAMPLES else panel
    summary = panel.summary().model_dump()
    with blobs.writing(database, stored_parts(panel)) as (session, blob):
        blobs.swap(session, row, blob, summary=summary)
