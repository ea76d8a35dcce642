"""The supervisor's handle on a runner.

It is a plain subprocess: forking after torch or numba start threads hangs, and a Celery child may
not use `multiprocessing.Process`.
"""

import os
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from threading import Thread

from joblib import cpu_count

from app.settings import Settings
from worker.messages import Died, Ending, Order, Progressed


class RunnerProcess:
    def __init__(self, settings: Settings) -> None:
        threads = settings.threads or max(cpu_count() // settings.worker_slots, 1)
        limits = {"NUMBA_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "worker", "runner", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=os.environ | limits,
                start_new_session=True,
            )
        self._sender: Thread | None = None

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def start(self, order: Order) -> None:
        """Returns at once: a runner that is still warming up reads nothing, and leases run out."""
        self._sender = Thread(target=self._send, args=[order], daemon=True)
        self._sender.start()

    def receive(self, timeout: float) -> Progressed | Ending | None:
        try:
            return self._connection.recv() if self._connection.poll(timeout) else None
        except (EOFError, OSError):
            return Died()

    def kill(self) -> None:
        with self._process:
            self._process.kill()
        if self._sender:
            self._sender.join()
        self._connection.close()

    def _send(self, order: Order) -> None:
        with suppress(OSError):  # `receive` reports the death.
            self._connection.send(order)
