"""Keeps BLAS and torch on one thread, because their threads would change the order of sums."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


class _Jobs:
    """The jobs that run in this process. The last to end undoes what any of them set."""

    def __init__(self) -> None:
        self.lock, self.count, self.undo = threading.Lock(), 0, ExitStack()
        self.torch_threads: int | None = None


_jobs = _Jobs()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For a job that needs no torch. Several threads may be inside at once."""
    blas = ThreadpoolController().select(user_api="blas")
    with _changing(blas):
        _jobs.undo.callback(blas.limit(limits=1).restore_original_limits)
        _jobs.count += 1
    try:
        yield
    finally:
        with _changing(blas):
            _jobs.count -= 1
            if not _jobs.count:
                _jobs.undo.close()
                _jobs.torch_threads = None


@contextmanager
def _changing(blas: ThreadpoolController) -> Iterator[None]:
    """threadpoolctl ignores other threads until the one that set a limit leaves a `with` block."""
    with _jobs.lock:
        yield
        with blas.limit():
            pass


@contextmanager
def reproducible() -> Iterator[None]:
    """For a job that trains. Inside it only the kernels use threads, and gradients are on."""
    import numba
    import torch

    with one_blas_thread(), torch.enable_grad():
        with _jobs.lock:
            # Torch keeps a count for each thread, but a new one starts from the last count set.
            own = torch.get_num_threads()
            before = _jobs.torch_threads = _jobs.torch_threads or own
            numba.get_num_threads()  # Starts numba's threads, which would later undo the setting.
            torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(before)
