"""Decides who a request is from, and whether they may ask, before any of its body is read."""

import math
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from ipaddress import ip_address

from sqlalchemy.orm import Session
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api import errors
from app.api.batched import Batched
from app.store import keys
from app.store.database import UNAVAILABLE, Database
from app.store.tables import LOCAL_OWNER

_BURST_SECONDS = 10


def is_loopback(host: str) -> bool:
    """Whether a host name or address can be reached only from this machine."""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class _Keyring:
    """`closed` stays true when every key is revoked."""

    owners: dict[str | None, str]
    closed: bool
    read_at: float


def _read_keyring(session: Session, _: Collection[str]) -> dict[str, _Keyring]:
    read_at, rows = time.monotonic(), keys.every_key(session)
    return {"": _Keyring({row.digest: row.owner for row in rows}, bool(rows), read_at)}


class RateLimit:
    """A token bucket for each owner."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._full_at: dict[str, float] = {}

    def charge(self, owner: str) -> None:
        """Counts one request, or refuses it with 429 if the owner's bucket is empty."""
        now = time.monotonic()
        full_at = max(self._full_at.get(owner, now), now)
        if (early := full_at - now - _BURST_SECONDS) >= 0:
            raise HTTPException(
                429,
                f"A key may make {self._per_second:g} requests a second. Rather than poll, send "
                "Prefer: wait=60 or read the job's events.",
                {"Retry-After": str(math.floor(early) + 1)},
            )
        self._full_at[owner] = full_at + 1 / self._per_second


class Access:
    """Sets `request.state.owner`. A path is closed unless `is_public` says otherwise."""

    def __init__(
        self,
        app: ASGIApp,
        database: Database,
        is_public: Callable[[str], bool],
        rate: RateLimit,
        always_closed: bool,
    ) -> None:
        self._app, self._is_public, self._rate = app, is_public, rate
        self._reader = Batched(database, _read_keyring)
        self._keyring = _Keyring({}, always_closed, -math.inf)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            request = Request(scope)
            try:
                scope["state"]["owner"] = await self._admit(request)
            except (HTTPException, *UNAVAILABLE) as refusal:
                app = errors.respond(request, refusal)
        await app(scope, receive, send)

    async def _admit(self, request: Request) -> str | None:
        public = self._is_public(request.scope["path"])
        if public and (self._keyring.closed or _is_local(request)):
            return None  # With no look at the database, which /health must outlive.
        keyring = await self._current_keyring()
        if not keyring.closed:
            if not _is_local(request):
                raise HTTPException(
                    403, "With no API keys, this answers only at localhost, and not to other sites."
                )
            return LOCAL_OWNER
        if public:
            return None
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        owner = keyring.owners.get(keys.digest(key.strip())) if scheme.lower() == "bearer" else None
        if owner is None:
            cause = "This key is unknown or revoked" if key else "This service needs an API key"
            raise HTTPException(
                401,
                f"{cause}. Send Authorization: Bearer KEY; `outpace keys create NAME` makes one.",
                {"WWW-Authenticate": "Bearer"},
            )
        self._rate.charge(owner)
        return owner

    async def _current_keyring(self) -> _Keyring:
        if time.monotonic() - self._keyring.read_at > keys.REREAD_SECONDS:
            fresh = await self._reader.get("")
            assert fresh
            closed = fresh.closed or self._keyring.closed
            self._keyring = _Keyring(fresh.owners, closed, fresh.read_at)
        return self._keyring


def _is_local(request: Request) -> bool:
    """A browser sends requests to loopback for any site, and a site that points its own name at
    127.0.0.1 could read the answers. Both show in the Host and Origin headers."""
    host = request.headers.get("host", "")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    own = f"{request.scope['scheme']}://{host}"
    return is_loopback(name.lower()) and request.headers.get("origin", own) == own
