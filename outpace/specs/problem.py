"""The form of every error."""

from pydantic import Field

from outpace.specs.base import Spec


class FieldProblem(Spec):
    pointer: str
    """JSON pointer into the request body, or the name of a query parameter."""
    detail: str
    """What is wrong with it."""


class Problem(Spec):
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
