"""How a route hands work to a request process, and how keys take turns at that."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager
from enum import Enum, auto
from io import BytesIO
from typing import Any

from anyio import to_thread
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from app.api import spool, tasks
from app.api.processes import Call
from app.api.spool import Spool

JSON = "application/json"
_AT_ONCE = 2
_BODIES_OF_KEY = 8
_PIECE_BYTES = 2**18


class Work(Enum):
    """The kinds of work that do not wait for one another."""

    UPLOAD = auto()
    """Uploading and deriving data sets."""
    SUBMISSION = auto()
    ALLOCATION = auto()
    LOOKUP = auto()
    """Lists, and whatever else is only copied from the store."""
    RESULT = auto()
    """Results and reports."""
    TABLE = auto()
    """A data set's returns and a backtest's series, whose text can take minutes to write."""


class WorkLimits:
    """Of each kind of work, two requests run at once, and only one of any key.

    So memory is bounded, one key always leaves room for another, and a retry waits for the request
    that it repeats. A request that waits holds no thread and no connection.
    """

    def __init__(self) -> None:
        self._of_key: defaultdict[tuple[Work, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._of_all = {work: asyncio.Semaphore(_AT_ONCE) for work in Work}
        self._bodies: defaultdict[tuple[Work, str], asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_BODIES_OF_KEY)
        )

    def room_for_body(self, work: Work, owner: str) -> asyncio.Semaphore:
        """Held while a body is kept. A key's further bodies stay with their senders meanwhile."""
        return self._bodies[work, owner]

    @asynccontextmanager
    async def turn(self, work: Work, owner: str) -> AsyncIterator[None]:
        """Held while the work is done."""
        async with self._of_key[work, owner], self._of_all[work]:
            yield


async def offload(
    request: Request, work: Work, task: Callable[..., Any], *arguments: Any
) -> tuple[Any, Spool]:
    """Runs `task(exchange, *arguments)` in its turn. Returns what it returned and what it wrote."""
    return await _run(request, work, task, arguments, BytesIO())


async def offload_with_body(
    request: Request, work: Work, task: Callable[..., Any], *arguments: Any
) -> tuple[Any, Spool]:
    """As `offload`. The whole body is taken in first, so that a slow sender holds up nobody."""
    async with request.state.work_limits.room_for_body(work, request.state.owner):
        with spool.naming_a_full_disk(), spool.new_spool() as body:
            await _take_in(request, body)
            return await _run(request, work, task, arguments, body)


async def _take_in(request: Request, body: Spool) -> None:
    pending = bytearray()
    async for chunk in request.stream():
        pending += chunk
        if len(pending) > spool.IN_MEMORY_BYTES:
            await to_thread.run_sync(body.write, pending)
            pending.clear()
    body.write(pending)
    body.flush()


async def _run(
    request: Request, work: Work, task: Callable[..., Any], arguments: tuple[Any, ...], body: Spool
) -> tuple[Any, Spool]:
    state = request.state
    call = Call(task, arguments, state.owner, request.headers.get("content-type", ""))
    async with state.work_limits.turn(work, state.owner):
        if await request.is_disconnected():
            raise ClientDisconnect
        done: tuple[Any, Spool] = await to_thread.run_sync(state.processes.run, call, body)
        return done


async def fetch(
    request: Request,
    work: Work,
    read: Callable[..., Iterable[bytes]],
    *arguments: Any,
    **reply: Any,
) -> Response:
    """Replies with what `read(session, owner, *arguments)` gives. `reply` goes to `respond`."""
    _, out = await offload(request, work, tasks.write_pieces, read, *arguments)
    return respond(out, **reply)


def respond(
    out: Spool, status: int = 200, headers: Mapping[str, str] = {}, media_type: str = JSON
) -> Response:
    """Streams what a task wrote. Its turn is over, so a slow reader holds up nobody."""
    size = spool.rewind(out)
    if size <= spool.IN_MEMORY_BYTES:
        with out:
            return Response(out.read(), status, headers, media_type)
    return StreamingResponse(
        _pieces(out), status, {**headers, "Content-Length": str(size)}, media_type
    )


def _pieces(out: Spool) -> Iterator[bytes]:
    with out:
        while piece := out.read(_PIECE_BYTES):
            yield piece
