"""What the routes share: the owner, a transaction, waiting, and the reply that is a job."""

import re
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Annotated, Concatenate, ParamSpec, TypeVar

from anyio import CancelScope
from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.orm import Session

from app.api.offloading import JSON, Work, fetch
from app.store.jobs import Snapshot, job_json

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


async def reply_with_job(
    request: Request, job: Snapshot, status: int = 200, headers: Mapping[str, str] = {}
) -> Response:
    """The `Job`. Only one with a large request needs a request process."""
    if job.request is not None:
        return Response(job.json(), status, headers, JSON)
    return await fetch(request, Work.LOOKUP, job_json, job, status=status, headers=headers)


async def not_ended(request: Request, job: Snapshot) -> Response:
    """The reply to a request for something that only an ended job has."""
    return await reply_with_job(request, job, 202, {"Retry-After": "1"})


def asked_wait(request: Request) -> int:
    """The seconds in `Prefer: wait=N`. As RFC 7240 says, any other preference is ignored."""
    found = _WAIT.search(",".join(request.headers.getlist("prefer")))
    return min(int(found[1]), MOST_WAIT_SECONDS) if found else 0


async def in_transaction(
    request: Request,
    work: Callable[Concatenate[Session, Arguments], Answer],
    *arguments: Arguments.args,
    **named: Arguments.kwargs,
) -> Answer:
    """Calls `work(session, ...)` in a thread and commits, so the route keeps no connection."""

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
