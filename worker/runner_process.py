"""The supervisor's handle on a runner.

It is a plain subprocess: forking after torch or numba start threads can hang. Threads do the
sending and receiving, so that a runner that is slow, frozen or warming up never stops the
supervisor's heartbeat.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from queue import Empty, SimpleQueue
from threading import Thread

import psutil
from joblib import cpu_count

from app.settings import Settings
from app.store.queue import Attempt, Progressed
from worker.messages import Died, Ending, Message, Ready, Task


class RunnerProcess:
    """`latest` is the progress that it last reported, and `ready_at` when its warm-up ended."""

    def __init__(
        self, settings: Settings, wants_gpu: bool, on_ready: Callable[[Ready], None]
    ) -> None:
        threads = settings.threads or max(cpu_count() // settings.worker_slots, 1)
        environment = {"NUMBA_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}
        if not wants_gpu:
            environment["CUDA_VISIBLE_DEVICES"] = ""
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "worker", "runner", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=os.environ | environment,
                start_new_session=True,
            )
        self.latest, self._on_ready = Progressed(), on_ready
        self.ready_at: float | None = None
        self._attempt: Attempt | None = None
        self._endings: SimpleQueue[Ending | None] = SimpleQueue()
        self._sender: Thread | None = None
        self._receiver = Thread(target=self._receive, daemon=True)
        self._receiver.start()

    @property
    def is_free(self) -> bool:
        """Whether it may be given a task: it is alive, and ended its last one in good order."""
        return self._attempt is None and self._receiver.is_alive()

    @property
    def memory_bytes(self) -> int:
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self._process.pid).memory_info().rss
        return 0

    def start(self, task: Task) -> None:
        """Hands it a task, and returns at once."""
        if self._attempt is not None:
            raise RuntimeError(f"The runner has not ended job {self._attempt.job_id}")
        self._attempt = task.attempt
        self._sender = Thread(target=self._send, args=[task], daemon=True)
        self._sender.start()

    def ending(self, timeout: float) -> Ending | None:
        """How the task ended; None if it is still running after `timeout` seconds."""
        assert self._attempt is not None
        try:
            ending = self._endings.get(timeout=timeout)
        except Empty:
            return None
        if ending is None or ending.attempt != self._attempt:
            return Ending(self._attempt, Died())
        if ending.runner_is_reusable:
            self._attempt = None
        return ending

    def kill(self) -> None:
        with self._process:
            self._process.kill()
        for thread in filter(None, (self._sender, self._receiver)):
            thread.join()
        self._connection.close()

    def _send(self, task: Task) -> None:
        with suppress(OSError):  # `_receive` reports the death.
            self._connection.send(task)

    def _receive(self) -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    self._take(self._connection.recv())
        finally:
            self._endings.put(None)

    def _take(self, message: Message) -> None:
        self.latest = message if isinstance(message, Progressed) else Progressed()
        if isinstance(message, Ready):
            self._on_ready(message)
            self.ready_at = time.monotonic()
        elif isinstance(message, Ending):
            self._endings.put(message)
