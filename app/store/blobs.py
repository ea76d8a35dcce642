"""Large values, stored as chunks of at most 1 MiB.

No row then grows past what a database or its backup can handle, and a large value can be written
and deleted in several short transactions, which matters where SQLite allows one writer at a time.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate
from typing import Any

from sqlalchemy import ColumnElement, bindparam, delete, func, insert, select, update
from sqlalchemy.orm import Session

from app.store.database import Database, clock
from app.store.tables import Blob, ChunkRow, DiscardRow, HoldsBlob, new_id
from outpace.errors import NotFoundError, OutpaceError

CHUNK_BYTES = 2**20
CHUNKS_PER_TRANSACTION = 32
_CHUNKS_PER_QUERY = 4
_MOST_ROWS_DELETED = 1000
_ABANDONED_SECONDS = 3600
"""After this, the chunks of a value that was never finished are deleted."""

Bytes = bytes | bytearray | memoryview

_FROM_CHUNK = (
    select(ChunkRow.content)
    .where(ChunkRow.blob == bindparam("blob"), ChunkRow.number >= bindparam("first"))
    .order_by(ChunkRow.number)
    .limit(_CHUNKS_PER_QUERY)
)


def write(session: Session, parts: Iterable[Bytes]) -> Blob:
    """Stores `parts`, one after another, in the session's transaction."""
    blob, chunks = _cut(parts)
    _insert(session, blob, chunks, range(len(chunks)))
    return blob


@contextmanager
def writing(database: Database, parts: Iterable[Bytes]) -> Iterator[tuple[Session, Blob]]:
    """Stores `parts` in short transactions, and yields the last, for the row that holds the blob.

    Until that commits, the blob is marked as discarded, so a crash leaves nothing behind for long.
    """
    blob, chunks = _cut(parts)
    numbers, step = range(len(chunks)), CHUNKS_PER_TRANSACTION
    *earlier, last = (numbers[at : at + step] for at in numbers[::step])
    try:
        for batch in earlier:
            with database.begin() as session:
                if batch.start:
                    _unmark(session, blob)
                session.add(DiscardRow(blob=blob.name, due=clock(session) + _ABANDONED_SECONDS))
                _insert(session, blob, chunks, batch)
        with database.begin() as session:
            if earlier:
                _unmark(session, blob)
            _insert(session, blob, chunks, last)
            yield session, blob
    except Exception:
        if earlier:
            with suppress(Exception), database.begin() as session:
                session.execute(update(DiscardRow).filter_by(blob=blob.name).values(due=0))
        raise


def _unmark(session: Session, blob: Blob) -> None:
    """Fails if the blob came due meanwhile, as over a laptop's sleep, and may have lost chunks."""
    mark = delete(DiscardRow).filter_by(blob=blob.name).where(DiscardRow.due > clock(session) + 60)
    if not session.connection().execute(mark).rowcount:
        raise OutpaceError("Storing stood still for an hour; send the request again.")


def chunks_of(session: Session, blob: Blob) -> Iterator[bytes]:
    """The first `blob.size` bytes, a chunk at a time."""
    first, left = 0, blob.size
    while left > 0:
        found = session.scalars(_FROM_CHUNK, {"blob": blob.name, "first": first}).all()
        if not found:
            raise NotFoundError("It was deleted while it was being read.")
        for chunk in found:
            yield chunk[: max(left, 0)]
            first, left = first + 1, left - len(chunk)


def read(session: Session, blob: Blob) -> bytearray:
    """The whole value, held in memory once."""
    content, at = bytearray(blob.size), 0
    for chunk in chunks_of(session, blob):
        content[at : at + len(chunk)] = chunk
        at += len(chunk)
    return content


def delete_rows(session: Session, table: type[HoldsBlob], which: ColumnElement[bool]) -> None:
    """Deletes some rows at once, and leaves their blobs to `delete_discarded`."""
    deleted = delete(table).where(which).returning(table.blob_name)
    _discard(session, session.connection().scalars(deleted).all())


def swap(session: Session, row: HoldsBlob, new: Blob, **values: Any) -> None:
    """Gives `row` the blob `new`, and `values`, unless it has lost its blob since it was read."""
    table, old = type(row), row.blob
    same = (column == getattr(row, column.name) for column in table.__table__.primary_key)
    change = update(table).where(*same, table.blob_name == old.name)
    change = change.values(blob_name=new.name, blob_size=new.size, **values)
    _discard(session, [old.name if session.connection().execute(change).rowcount else new.name])


def delete_discarded(session: Session) -> bool:
    """Deletes one short transaction's worth of discarded chunks. False if none were left."""
    due = select(DiscardRow.blob).where(DiscardRow.due < clock(session)).limit(_MOST_ROWS_DELETED)
    names = session.scalars(due.with_for_update(skip_locked=True)).all()
    if not names:
        return False
    # From the end, so that a reader finds a value cut short and never one with a hole.
    chunks = session.execute(
        select(ChunkRow.blob, ChunkRow.number, func.length(ChunkRow.content).label("size"))
        .where(ChunkRow.blob.in_(names))
        .order_by(ChunkRow.blob.desc(), ChunkRow.number.desc())
        .limit(_MOST_ROWS_DELETED)
    ).all()
    totals = accumulate(each.size for each in chunks)
    lowest = {
        each.blob: each.number
        for each, total in zip(chunks, totals, strict=True)
        if total <= CHUNKS_PER_TRANSACTION * CHUNK_BYTES
    }
    for name, number in lowest.items():
        session.execute(delete(ChunkRow).where(ChunkRow.blob == name, ChunkRow.number >= number))
    has_chunks = select(ChunkRow.number).where(ChunkRow.blob == DiscardRow.blob).exists()
    session.execute(delete(DiscardRow).where(DiscardRow.blob.in_(names), ~has_chunks))
    return True


def _discard(session: Session, names: Sequence[str]) -> None:
    if names:
        session.connection().execute(insert(DiscardRow), [{"blob": name} for name in names])


def _cut(parts: Iterable[Bytes]) -> tuple[Blob, list[memoryview]]:
    chunks = [
        part[at : at + CHUNK_BYTES]
        for part in (memoryview(each) for each in parts)
        for at in range(0, len(part), CHUNK_BYTES)
    ]
    return Blob(new_id(), sum(map(len, chunks))), chunks


def _insert(session: Session, blob: Blob, chunks: Sequence[memoryview], numbers: range) -> None:
    for number in numbers:
        row = {"blob": blob.name, "number": number, "content": chunks[number]}
        session.connection().execute(insert(ChunkRow), row)
