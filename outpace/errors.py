"""Errors that a user can act on. Each carries its HTTP status and its RFC 9457 form."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from outpace.specs.kinds import TAGS
from outpace.specs.problem import FieldProblem, Problem

_MOST_NAMED = 8
_DEEPEST = 12
_UNIONS = "job", "objective", "scenarios", "mode"


class OutpaceError(Exception):
    """`detail` names the cause and the fix; `pointer` is a JSON pointer to the field at fault."""

    status: ClassVar[int] = 500
    slug: ClassVar[str] = "internal-error"
    title: ClassVar[str] = "Internal error"

    def __init__(
        self, detail: str, pointer: str | None = None, errors: Sequence[FieldProblem] = ()
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.errors = [FieldProblem(pointer=pointer, detail=detail)] if pointer else list(errors)

    @property
    def problem(self) -> Problem:
        return Problem(
            type=f"urn:outpace:{self.slug}",
            title=self.title,
            status=self.status,
            detail=self.detail,
            errors=self.errors,
        )


class InvalidRequestError(OutpaceError, ValueError):
    status, slug, title = 422, "invalid-request", "The request is not valid"

    @classmethod
    def from_validation(cls, failures: Sequence[Mapping[str, Any]]) -> "InvalidRequestError":
        """From the `errors()` of a failed pydantic validation."""
        errors = [
            FieldProblem(pointer=json_pointer(*_location(failure)), detail=_explain(failure))
            for failure in failures[:100]
        ]
        lines = [f"{error.pointer or 'The body'}: {error.detail}" for error in errors]
        return cls(name_some(lines, "; "), errors=errors)


class InvalidDataError(OutpaceError, ValueError):
    status, slug, title = 422, "invalid-data", "The data cannot be used"


class NotFoundError(OutpaceError, LookupError):
    status, slug, title = 404, "not-found", "Not found"


class ConflictError(OutpaceError):
    status, slug, title = 409, "conflict", "The resource is in another state"


class DivergedError(OutpaceError, ArithmeticError):
    status, slug, title = 422, "diverged", "The computation left the range of numbers"

    def __init__(self) -> None:
        super().__init__(
            "Simulated wealth overflowed. Check that the data holds decimal returns at the stated "
            "frequency, or shorten the horizon."
        )


class CrashedError(OutpaceError):
    slug, title = "crashed", "The job crashed its worker"


class TimeLimitError(OutpaceError):
    status, slug, title = 422, "time-limit", "The job ran out of time"


class MemoryLimitError(OutpaceError):
    status, slug, title = 422, "memory-limit", "The job ran out of memory"


class DiskFullError(OutpaceError):
    status, slug, title = 507, "disk-full", "The disk is full"


class QueueFullError(OutpaceError):
    status, slug, title = 429, "queue-full", "Too many jobs are queued"


def require_among(
    names: Iterable[str], known: Iterable[str], what: str, pointer: str | None = None
) -> None:
    if unknown := sorted(set(names) - set(known)):
        raise InvalidRequestError(f"Not among {what}: {name_some(unknown)}.", pointer)


def require_function(given: object, pointer: str) -> None:
    """Refuses the name that stands in JSON for a library user's function."""
    if not callable(given):
        raise InvalidRequestError(
            "This must be a Python function, so the job can run only through outpace.run.", pointer
        )


def json_pointer(*parts: object) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


def name_some(names: Iterable[str], separator: str = ", ") -> str:
    """The first few `names` and a count of the rest, for a message."""
    listed = list(names)
    rest = len(listed) - _MOST_NAMED
    return separator.join(listed[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def _location(failure: Mapping[str, Any]) -> list[object]:
    """The path in the request. For a union, pydantic adds the tag of the member that it tried."""
    path = failure["loc"]
    location = [
        part
        for owner, field, part in zip(["", "", *path], ["job", *path], path, strict=False)
        if not (part in TAGS and (field in _UNIONS or owner == "strategies"))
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
