"""What a route is handed."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends, Query, Request
from sqlalchemy.orm import Session

from app.store.lookup import Paging
from app.store.tables import LOCAL_OWNER


def _transaction(request: Request) -> Iterator[Session]:
    with request.state.database.begin() as session:
        yield session


async def _owner() -> str:
    return LOCAL_OWNER


Transaction = Annotated[Session, Depends(_transaction, scope="function")]
"""Commits before the response is sent, so that no client hears of something that was then lost."""
Owner = Annotated[str, Depends(_owner)]
PageQuery = Annotated[Paging, Query()]
