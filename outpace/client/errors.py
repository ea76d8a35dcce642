"""What the client raises, beside the library's own errors."""

from outpace import errors
from outpace.errors import OutpaceError, Problem
from outpace.specs.service import Job

_AS_IN_THE_LIBRARY = {
    f"urn:outpace:{kind.slug}": kind
    for kind in (
        errors.InvalidRequestError,
        errors.InvalidDataError,
        errors.NotFoundError,
        errors.ConflictError,
        errors.QueueFullError,
    )
}


class ServiceError(OutpaceError):
    """A problem that only a service can have, such as a refused key. `problem.type` names it."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.detail, errors=problem.errors)
        self._problem = problem

    @property
    def problem(self) -> Problem:
        return self._problem


class UnreachableError(OutpaceError, ConnectionError):
    """No answer came from the service."""

    status, slug, title = 503, "unreachable", "The service cannot be reached"


class _NoResultError(OutpaceError):
    def __init__(self, job: Job, detail: str) -> None:
        super().__init__(f"The job {job.id} {detail}")
        self.job = job


class JobFailedError(_NoResultError):
    """`job.error` is the cause."""

    status, slug, title = 409, "job-failed", "The job failed"

    def __init__(self, job: Job) -> None:
        super().__init__(job, f"failed. {job.error.detail if job.error else ''}")


class JobCancelledError(_NoResultError):
    """The job was cancelled, so it will have no result."""

    status, slug, title = 409, "job-cancelled", "The job was cancelled"

    def __init__(self, job: Job) -> None:
        super().__init__(job, "was cancelled, so it has no result.")


class UnfinishedError(_NoResultError, TimeoutError):
    """The wait ended, and the job goes on."""

    status, slug, title = 202, "unfinished", "The job has not ended"

    def __init__(self, job: Job) -> None:
        stage = f" ({job.stage})" if job.stage else ""
        super().__init__(job, f"is still {job.status}, {job.progress:.0%} done{stage}.")


def as_error(problem: Problem) -> OutpaceError:
    """The class that `outpace.run` would raise, so that one `except` serves both."""
    if kind := _AS_IN_THE_LIBRARY.get(problem.type):
        return kind(problem.detail, errors=problem.errors)
    return ServiceError(problem)
