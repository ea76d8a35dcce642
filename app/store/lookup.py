"""Finding one of an owner's resources, or a page of them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field
from pydantic_core import to_json
from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session
from sqlalchemy.orm.exc import ObjectDeletedError

from app.store.tables import DatasetRow, Resource
from outpace.errors import NotFoundError
from outpace.specs.base import Spec

Row = TypeVar("Row", bound=Resource)

PAGE_BYTES = 2**22
"""A page ends with the item that takes it past this size."""

_ID = re.compile(r"[a-z0-9-]{1,64}")


class Paging(Spec):
    """Which page of a list to give."""

    limit: int = Field(50, ge=1, le=500)
    """The most items on a page. A page also ends once it has passed 4 MiB."""
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] | None = None
    """The `next_cursor` of the page before."""


def find(session: Session, table: type[Row], owner: str, id: str) -> Row:
    """The owner's row with this id. Another owner's is not found either."""
    query = _visible(table, owner).where(table.id == id)
    row = session.scalar(query) if is_id(id) else None
    if row is None:
        raise not_found(table, id)
    return row


def is_id(text: str) -> bool:
    """Whether `text` has the form of an id, and so can be looked up on any database."""
    return bool(_ID.fullmatch(text))


def not_found(table: type[Resource], id: str) -> NotFoundError:
    """The error for an id that leads nowhere."""
    listing = table.__tablename__
    return NotFoundError(f"None of your {listing} has the id {id[:64]!r}; see GET /{listing}.")


def page_json(
    session: Session,
    table: type[Row],
    owner: str,
    paging: Paging,
    items_json: Callable[[Sequence[Row]], Iterable[Iterable[bytes] | None]],
    *conditions: ColumnElement[bool],
) -> Iterator[bytes]:
    """A `Page` of the rows that meet `conditions`, in pieces.

    `items_json` gives the pieces of each row in turn, or None for one that has just been deleted.
    It loads a row's large values only when that row is reached, since the page may end before.
    """
    query = _visible(table, owner).where(*conditions).order_by(table.number.desc())
    if paging.cursor:
        query = query.where(table.number < int(paging.cursor))
    rows = session.scalars(query.limit(paging.limit + 1)).all()
    yield b'{"items":['
    seen = size = 0
    for item in items_json(rows[: paging.limit]):
        seen += 1
        if item is not None:
            yield b"," if size else b""
            for piece in item:
                size += len(piece)
                yield piece
        if size >= PAGE_BYTES:
            break
    cursor = str(rows[seen - 1].number) if seen < len(rows) else None
    yield b'],"next_cursor":%b}' % to_json(cursor)


def each_as_json(
    describe: Callable[[Row], BaseModel],
) -> Callable[[Sequence[Row]], Iterator[list[bytes] | None]]:
    """The `items_json` of a page whose items are what `describe` makes of each row."""

    def items_json(rows: Sequence[Row]) -> Iterator[list[bytes] | None]:
        for row in rows:
            try:
                yield [to_json(describe(row))]
            except ObjectDeletedError:
                yield None

    return items_json


def _visible(table: type[Row], owner: str) -> Select[Row]:
    own = table.owner == owner
    return select(table).where(own | table.owner.is_(None) if table is DatasetRow else own)
