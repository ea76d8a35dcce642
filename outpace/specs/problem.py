"""The form of every error."""

from pydantic import Field

from outpace.specs.base import Spec


class FieldProblem(Spec):
    pointer: str
    """JSON pointer into the request body, or the name of a query parameter."""
    detail: str


class Problem(Spec):
    """An RFC 9457 problem."""

    type: str
    """Stable name of the kind of problem."""
    title: str
    status: int
    detail: str
    """The cause and the fix."""
    errors: list[FieldProblem] = Field(default_factory=list)
