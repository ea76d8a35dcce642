"""Errors that a user can act on. Each carries its HTTP status and its RFC 9457 form."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from pydantic import BaseModel, Field

_MOST_NAMED = 8


class FieldProblem(BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    """One field at fault."""

    pointer: str
    """JSON pointer into the request body, or the name of a query parameter."""
    detail: str
    """What is wrong with it."""


class Problem(BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    """An RFC 9457 problem."""

    type: str
    """Stable name of the kind of problem."""
    title: str
    """That kind of problem, in words."""
    status: int
    """The HTTP status."""
    detail: str
    """The cause and the fix."""
    errors: list[FieldProblem] = Field(default_factory=list)
    """The fields at fault."""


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
    """Refuses any of `names` that is not `known`. `what` describes the known ones."""
    if unknown := sorted(set(names) - set(known)):
        raise InvalidRequestError(f"Not among {what}: {name_some(unknown)}.", pointer)


def require_function(given: object, pointer: str) -> None:
    """Refuses the name that stands in JSON for a library user's function."""
    if not callable(given):
        raise InvalidRequestError(
            "This must be a Python function, so the job can run only through outpace.run.", pointer
        )


def json_pointer(*parts: object) -> str:
    """The RFC 6901 pointer to a field, from the names and indexes that lead to it."""
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


def name_some(names: Iterable[str], separator: str = ", ") -> str:
    """The first few `names` and a count of the rest, for a message."""
    listed = list(names)
    rest = len(listed) - _MOST_NAMED
    return separator.join(listed[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")
