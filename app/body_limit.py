"""Refuses a body past the limit. Starlette's own limit would answer in plain text."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class BodyLimit:
    def __init__(self, app: ASGIApp, limit: int) -> None:
        self._app, self._limit = app, limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:
            nonlocal received
            self._check(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            self._check(received)
            return message

        await self._app(scope, counted if scope["type"] == "http" else receive, send)

    def _check(self, size: int) -> None:
        if size > self._limit:
            raise HTTPException(413, f"The body is over the limit of {self._limit:,} bytes.")
