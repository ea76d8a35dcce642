"""What the user is told when a job, or one run of a sweep, fails."""

import logging

from pydantic import ValidationError

from outpace.errors import DivergedError, MemoryLimitError, OutpaceError
from outpace.specs.kinds import JobResult

log = logging.getLogger(__name__)


def require_finite(result: JobResult) -> None:
    """Checks a result again: a copied spec skips its checks, and JSON would make a NaN null."""
    result.model_validate(result.model_dump())


def explain(error: Exception, job: str) -> OutpaceError:
    """Any error as one that a user can act on. An unexpected one is logged under `job`."""
    if isinstance(error, OutpaceError):
        return error
    if isinstance(error, MemoryError):
        return MemoryLimitError("The worker could not get the memory. Make the job smaller.")
    if isinstance(error, ValidationError) and any(
        each["type"] == "finite_number" for each in error.errors()
    ):
        return DivergedError()
    log.exception("Job %s failed unexpectedly", job, extra={"job": job})
    return OutpaceError("The job failed unexpectedly; the worker's log has the cause.")
