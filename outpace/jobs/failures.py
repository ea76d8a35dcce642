"""What the user is told when a job, or one run of a sweep, fails."""

import errno
import logging
import re

from pydantic import ValidationError

from outpace.errors import DiskFullError, DivergedError, MemoryLimitError, OutpaceError
from outpace.specs.kinds import JobResult

log = logging.getLogger(__name__)

# Torch and numba raise no MemoryError, and torch on the CPU a plain RuntimeError.
_NO_MEMORY = re.compile(r"DefaultCPUAllocator|std::bad_alloc")
_NO_GPU_MEMORY = re.compile(r"CUDA( error:|_ERROR)?[ _]out[ _]of[ _]memory|_ALLOC_FAILED", re.I)


def require_finite(result: JobResult) -> None:
    """Checks a result again: a copied spec skips its checks, and JSON would make a NaN null."""
    result.model_validate(result.model_dump())


def explain(error: Exception, job: str) -> OutpaceError:
    """Any error as one that a user can act on. An unexpected one is logged under `job`."""
    if isinstance(error, OutpaceError):
        return error
    if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
        return MemoryLimitError("The worker could not get the memory. Make the job smaller.")
    if _NO_GPU_MEMORY.search(str(error)):
        return MemoryLimitError("The GPU ran out of memory. Make the job smaller, or use the CPU.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DiskFullError(
            "The worker's own disk is full. Free some space on it, or set NUMBA_CACHE_DIR, where "
            "compiled kernels are kept, to a folder on another."
        )
    if isinstance(error, ValidationError) and any(
        each["type"] == "finite_number" for each in error.errors()
    ):
        return DivergedError()
    log.exception("Job %s failed unexpectedly", job, extra={"job": job})
    return OutpaceError("The job failed unexpectedly; the worker's log has the cause.")
