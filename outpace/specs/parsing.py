"""Turns what a library caller passes into a spec, with the errors that HTTP would give."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from outpace.errors import FieldProblem, InvalidRequestError, json_pointer, name_some
from outpace.specs.kinds import TAGS

_DEEPEST = 12
_UNIONS = "job", "objective", "scenarios", "mode"

adapter = cache(TypeAdapter)


@contextmanager
def in_bulk() -> Iterator[None]:
    """Pauses the cycle collector while thousands of specs are made. They hold no cycles.

    Each full collection that they set off would walk every object of torch and pandas, and take
    several times as long as the work.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@in_bulk()
def parse(spec: Any, given: Any) -> Any:
    """`given` as an instance of `spec`, or InvalidRequestError."""
    try:
        return adapter(spec).validate_python(given)
    except ValidationError as error:
        raise refusal(error.errors()) from None


def refusal(failures: Sequence[Mapping[str, Any]]) -> InvalidRequestError:
    """The error for the `errors()` of a failed pydantic validation."""
    errors = [
        FieldProblem(pointer=json_pointer(*_location(failure)), detail=_explain(failure))
        for failure in failures[:100]
    ]
    lines = [f"{error.pointer or 'The body'}: {error.detail}" for error in errors]
    return InvalidRequestError(name_some(lines, "; "), errors=errors)


def _location(failure: Mapping[str, Any]) -> list[object]:
    """The path in the request. For a union, pydantic adds the tag of the member that it tried."""
    path = failure["loc"]
    location = [
        part
        for owner, field, part in zip(["", "", *path], ["job", *path], path, strict=False)
        if not (part in TAGS and (field in _UNIONS or owner in ("strategies", "stress")))
    ][:_DEEPEST]
    if failure["type"].startswith("union_tag"):
        location.append(failure["ctx"]["discriminator"].strip("'"))
    return location


def _explain(failure: Mapping[str, Any]) -> str:
    if failure["type"] == "union_tag_not_found":
        return "Field required"
    if failure["type"] == "extra_forbidden":
        return "Unknown field; check its spelling or remove it"
    return str(failure["msg"]).removeprefix("Value error, ")
