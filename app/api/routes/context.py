"""What a route is handed."""

import re
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Concatenate, ParamSpec, TypeVar

from anyio import CancelScope
from fastapi import Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.orm import Session

from app.store.jobs import Snapshot
from app.store.lookup import Paging

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

MOST_WAIT_SECONDS = 60
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?(\d{1,9})', re.IGNORECASE | re.ASCII)

_PREFER = {
    "name": "Prefer",
    "in": "header",
    "description": "`wait=N` holds the reply until the job ends, for up to N seconds and at most "
    f"{MOST_WAIT_SECONDS}.",
    "schema": {"type": "string"},
}
TAKES_WAIT = {"parameters": [_PREFER]}
"""Describes `asked_wait` in a route's OpenAPI entry."""
NOT_ENDED = {
    "description": "The job has not ended yet",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Job"}}},
}
"""Likewise describes `not_ended`."""


def not_ended(job: Snapshot) -> Response:
    return Response(job.content, 202, {"Retry-After": "1"}, "application/json")


def asked_wait(request: Request) -> int:
    """As RFC 7240 says, a preference that is not understood is ignored."""
    found = _WAIT.search(",".join(request.headers.getlist("prefer")))
    return min(int(found[1]), MOST_WAIT_SECONDS) if found else 0


async def in_transaction(
    request: Request,
    work: Callable[Concatenate[Session, Arguments], Answer],
    *arguments: Arguments.args,
    **named: Arguments.kwargs,
) -> Answer:
    """One trip to a thread, for a route that must be quick or must hold no connection later."""

    def committed() -> Answer:
        with request.state.database() as session:
            answer = work(session, *arguments, **named)
            session.commit()
            return answer

    async with request.state.connections:
        return await run_in_threadpool(committed)


async def _transaction(request: Request) -> AsyncIterator[Session]:
    # Requests queue here and not in threads, which those that hold a connection need to finish.
    async with request.state.connections:
        session = request.state.database()
        try:
            yield session
            await run_in_threadpool(session.commit)
        except BaseException:
            with CancelScope(shield=True):
                await run_in_threadpool(session.close)
            raise


async def _owner(request: Request) -> str:
    owner: str = request.state.owner
    assert owner
    return owner


Transaction = Annotated[Session, Depends(_transaction, scope="function")]
"""Commits before the response is sent, so that no client hears of something that was then lost."""
Owner = Annotated[str, Depends(_owner)]
PageQuery = Annotated[Paging, Query()]
