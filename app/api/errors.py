"""Every failure leaves the API as application/problem+json."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.store.database import UNAVAILABLE
from outpace.errors import InvalidRequestError, OutpaceError, Problem
from outpace.specs.parsing import refusal

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"

DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "description": "What is wrong, and how to fix it",
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
}

EXPECTED = OutpaceError, RequestValidationError, HTTPException, ClientDisconnect, *UNAVAILABLE
"""The failures that need no traceback in the log."""


class RelayedError(OutpaceError):
    """A failure that a request process has already put into words."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.detail)
        self._problem = problem

    @property
    def problem(self) -> Problem:
        return self._problem


def install(api: FastAPI) -> None:
    """Makes `respond` answer every failure."""
    for kind in *EXPECTED, Exception:
        api.add_exception_handler(kind, respond)


def respond(request: Request, error: Exception) -> Response:
    """The reply to a request that failed."""
    route = f"{request.method} {request.url.path}"
    if isinstance(error, ClientDisconnect):
        log.info("The client left before %r was done, and nothing was stored", route)
        problem = _plain(400, "The request was abandoned.")
    elif isinstance(error, HTTPException) and error.status_code in (404, 405):
        problem = _plain(error.status_code, f"There is no {route}; see /docs.")
    else:
        problem = as_problem(error)
    headers = {"Retry-After": "5"} if problem.status in (429, 503) else {}
    if isinstance(error, HTTPException):
        headers.update(error.headers or {})
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def as_problem(error: Exception) -> Problem:
    """What the client is told of any failure."""
    if isinstance(error, OutpaceError):
        return error.problem
    if isinstance(error, RequestValidationError):
        return refusal([*map(_located, error.errors())]).problem
    if isinstance(error.__cause__, RecursionError):
        return InvalidRequestError("The JSON is nested far deeper than any request.").problem
    if isinstance(error, HTTPException):
        return _plain(error.status_code, error.detail)
    if isinstance(error, UNAVAILABLE):
        log.warning("The database is unavailable: %s", error.orig)
        return _plain(503, "The database is unavailable; try again shortly.")
    return OutpaceError("The service failed unexpectedly; its log has the cause.").problem


def _located(failure: Mapping[str, Any]) -> Mapping[str, Any]:
    """Drops "body" or "query" from the location, and explains a body that is not JSON."""
    if failure["type"] == "json_invalid":
        reason = f"{failure['ctx']['error']} at character {failure['loc'][-1]}"
        return {**failure, "loc": (), "msg": f"This is not valid JSON ({reason})"}
    if isinstance(failure.get("input"), bytes):
        return {**failure, "loc": (), "msg": "Send JSON, with Content-Type: application/json"}
    return {**failure, "loc": failure["loc"][1:]}


def _plain(status: int, detail: str) -> Problem:
    title = HTTPStatus(status).phrase
    slug = {413: "too-large", 503: "unavailable"}.get(status, title.lower().replace(" ", "-"))
    return Problem(type=f"urn:outpace:{slug}", title=title, status=status, detail=detail)
