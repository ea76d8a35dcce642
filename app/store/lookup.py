"""Finding one of an owner's resources, or a page of them."""

import re
from collections.abc import Callable
from typing import Annotated, TypeVar

from pydantic import Field
from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session

from app.store.tables import DatasetRow, Resource
from outpace.errors import NotFoundError
from outpace.specs.base import Spec
from outpace.specs.service import Page

Row = TypeVar("Row", bound=Resource)
Item = TypeVar("Item")

_ID = re.compile(r"[a-z0-9-]{1,64}")


class Paging(Spec):
    limit: int = Field(50, ge=1, le=500)
    """The most items on a page."""
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] | None = None
    """The `next_cursor` of the page before."""


def find(session: Session, table: type[Row], owner: str, id: str) -> Row:
    query = _visible(table, owner).where(table.id == id)
    row = session.scalar(query) if is_id(id) else None
    if row is None:
        raise not_found(table, id)
    return row


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def not_found(table: type[Resource], id: str) -> NotFoundError:
    listing = table.__tablename__
    return NotFoundError(f"None of your {listing} has the id {id[:64]!r}; see GET /{listing}.")


def page(
    session: Session,
    table: type[Row],
    owner: str,
    paging: Paging,
    describe: Callable[[Row], Item],
    *conditions: ColumnElement[bool],
) -> Page[Item]:
    query = _visible(table, owner).where(*conditions).order_by(table.number.desc())
    if paging.cursor:
        query = query.where(table.number < int(paging.cursor))
    rows = session.scalars(query.limit(paging.limit + 1)).all()
    shown = rows[: paging.limit]
    cursor = str(shown[-1].number) if len(rows) > len(shown) else None
    return Page(items=[describe(row) for row in shown], next_cursor=cursor)


def _visible(table: type[Row], owner: str) -> Select[Row]:
    own = table.owner == owner
    return select(table).where(own | table.owner.is_(None) if table is DatasetRow else own)
