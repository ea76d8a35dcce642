"""Refuses a body past the limit. Starlette's own limit would answer in plain text."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_JSON_BYTES = 2**26
"""Of any body but an upload. It is parsed whole, at many times its size in memory."""
MOST_PATCH_BYTES = 2**17
"""A PATCH holds only labels, and is parsed in the API's own process."""


class BodyLimit:
    """Counts a body as it arrives. `limit` is that of an upload, in bytes."""

    def __init__(self, app: ASGIApp, limit: int) -> None:
        self._app, self._limit = app, limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:
            nonlocal received
            is_upload = scope["path"] == "/datasets"
            of_json = MOST_PATCH_BYTES if scope["method"] == "PATCH" else MOST_JSON_BYTES
            limit = self._limit if is_upload else min(self._limit, of_json)
            _check(int(Headers(scope=scope).get("content-length", 0)), limit)
            message = await receive()
            received += len(message.get("body", b""))
            _check(received, limit)
            return message

        await self._app(scope, counted if scope["type"] == "http" else receive, send)


def _check(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(413, f"The body is over the limit of {limit:,} bytes.")
