"""The time and the memory that one job may take."""

import time

import psutil

from app.settings import Settings
from outpace.errors import MemoryLimitError, TimeLimitError
from worker.messages import Died, Failed
from worker.runner_process import RunnerProcess

_MEMORY_SHARE = 0.8
_WARM_UP_SECONDS = 900


def overrun(settings: Settings, runner: RunnerProcess, claimed_at: float) -> Failed | Died | None:
    """The outcome of a job that is past a limit, or None. Its time runs from the warm-up's end."""
    fair_share = psutil.virtual_memory().total * _MEMORY_SHARE / settings.worker_slots
    if runner.memory_bytes > (most := settings.job_memory_bytes or fair_share):
        detail = (
            f"The job passed the memory limit of {most / 1e9:.3g} GB. Use fewer assets, periods or "
            "paths, or raise OUTPACE_JOB_MEMORY_BYTES on the worker."
        )
        return Failed(MemoryLimitError(detail).problem)
    if runner.ready_at is None:
        return Died() if time.monotonic() - claimed_at > _WARM_UP_SECONDS else None
    if time.monotonic() - max(claimed_at, runner.ready_at) > settings.job_seconds:
        detail = (
            f"The job passed the time limit of {settings.job_seconds:,g} s. Make it smaller, or "
            "raise OUTPACE_JOB_SECONDS on the worker."
        )
        return Failed(TimeLimitError(detail).problem)
    return None
