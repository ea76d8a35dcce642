"""Sending a request, and sending it again where that can do no harm."""

import math
import os
import random
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2
from pydantic import ValidationError

from outpace import __version__
from outpace.client.errors import UnreachableError, as_error
from outpace.errors import InvalidRequestError, OutpaceError, Problem, QueueFullError

DEFAULT_URL = "http://127.0.0.1:8000"

_FIRST_CONTACT_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 2
_TIMEOUT = httpx2.Timeout(600, connect=10)  # A large upload is read before it is answered.
_NEVER_SENT = httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1")


def open_http(url: str | None, api_key: str | None) -> httpx2.Client:
    """An HTTP client for the service, with OUTPACE_URL and OUTPACE_API_KEY as the defaults."""
    address = _address(url or os.environ.get("OUTPACE_URL") or DEFAULT_URL)
    key = (os.environ.get("OUTPACE_API_KEY", "") if api_key is None else api_key).strip()
    if not (key.isascii() and key.isprintable()):  # The HTTP library's own error would quote it.
        raise InvalidRequestError("The API key holds a character that no key has. Copy it again.")
    headers = {"User-Agent": f"outpace/{__version__}"}
    return httpx2.Client(
        base_url=address,
        headers=headers | ({"Authorization": f"Bearer {key}"} if key else {}),
        timeout=_TIMEOUT,
        trust_env=not _LOOPBACK.fullmatch(address.host),  # A proxy cannot reach our loopback.
    )


def _address(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        address = httpx2.URL(url.strip())
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16:
            return address
    raise InvalidRequestError(f"Write the service's URL in full, such as {DEFAULT_URL}.")


@dataclass(frozen=True)
class _Setback:
    """A failed attempt that a later one may get past."""

    error: OutpaceError
    maybe_done: bool
    """The service may have carried the request out."""
    asked_pause: float = 0


class Connection:
    """Sends requests, retries them for `patience` seconds, and raises the service's errors."""

    def __init__(self, http: httpx2.Client, patience: float) -> None:
        self.http, self._patience, self._has_answered = http, patience, False
        self.url = str(http.base_url.copy_with(userinfo=b"")).rstrip("/")

    def send(
        self,
        method: str,
        path: str,
        *,
        repeatable: bool = True,
        deadline: float = math.inf,
        **content: Any,
    ) -> httpx2.Response:
        """The successful reply. `deadline`, on the monotonic clock, can cut the retries short.

        A request that is not `repeatable` is sent again only if it was certainly not carried out.
        """
        maybe_done, backoff = False, 0.0
        while True:
            outcome = self._attempt(method, path, content)
            if isinstance(outcome, httpx2.Response):
                already_gone = maybe_done and method == "DELETE" and outcome.status_code == 404
                if outcome.is_success or already_gone:
                    return outcome
                raise as_error(self._problem(outcome))
            if (maybe_done := maybe_done or outcome.maybe_done) and not repeatable:
                raise UnreachableError(
                    f"{outcome.error.detail} The request was not sent again, because it may have "
                    "been stored. Look in the list before you repeat it."
                )
            if not backoff:
                # An address that has never answered is more likely wrong than restarting.
                patience = self._patience if self._has_answered else _FIRST_CONTACT_SECONDS
                deadline = min(deadline, time.monotonic() + min(patience, self._patience))
            backoff = min(2 * backoff or 0.05, _LONGEST_PAUSE_SECONDS)
            pause = outcome.asked_pause + backoff * random.uniform(0.5, 1)
            if time.monotonic() + pause > deadline:
                raise outcome.error
            time.sleep(pause)

    def _attempt(
        self, method: str, path: str, content: dict[str, Any]
    ) -> httpx2.Response | _Setback:
        try:
            reply = self.http.request(method, path, **content)
        except _NEVER_SENT as error:
            advice = "Start one with `outpace serve`, or set OUTPACE_URL."
            detail = f"No service answers at {self.url} ({_cause(error)}). {advice}"
            return _Setback(UnreachableError(detail), maybe_done=False)
        except httpx2.RequestError as error:
            detail = f"The connection to {self.url} broke ({_cause(error)})."
            return _Setback(UnreachableError(detail), maybe_done=True)
        self._has_answered = True
        if reply.status_code not in (429, 502, 503, 504):
            return reply
        refusal = as_error(self._problem(reply))
        if isinstance(refusal, QueueFullError):  # That can last for hours; the caller must decide.
            return reply
        asked = reply.headers.get("retry-after", "")
        return _Setback(refusal, reply.status_code != 429, int(asked) if asked.isdecimal() else 0)

    def _problem(self, reply: httpx2.Response) -> Problem:
        try:
            problem = Problem.model_validate_json(reply.content, extra="ignore")
        except ValidationError:
            moved = (
                f", pointing to {reply.headers['location']}" if reply.has_redirect_location else ""
            )
            return Problem(
                type="about:blank",
                title=reply.reason_phrase,
                status=reply.status_code,
                detail=f"Something other than Outpace, such as a proxy, answered at {self.url} "
                f"with {reply.status_code} {reply.reason_phrase}{moved}.",
            )
        if problem.status != 401:
            return problem
        detail = problem.detail.replace("Send Authorization: Bearer KEY", "Set OUTPACE_API_KEY")
        return problem.model_copy(update={"detail": detail})


def _cause(error: Exception) -> str:
    return re.sub(r"^\[Errno -?\d+\] ", "", str(error)).rstrip(".") or type(error).__name__
