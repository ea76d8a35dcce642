"""The supervisor's handle on a runner.

It is a plain subprocess: forking after torch or numba start threads hangs, and a Celery child may
not use `multiprocessing.Process`. Threads do the sending and receiving, so that a runner that is
slow, frozen or warming up never stops the supervisor's heartbeat.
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
from app.store.queue import Progressed
from worker.messages import Died, Ending, Message, Order, Ready


class RunnerProcess:
    """`latest` is its last word on its progress, and `ready_at` when its warm-up ended."""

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
        self._endings: SimpleQueue[Ending] = SimpleQueue()
        self._sender: Thread | None = None
        self._receiver = Thread(target=self._receive, daemon=True)
        self._receiver.start()

    @property
    def alive(self) -> bool:
        return self._receiver.is_alive()

    @property
    def memory_bytes(self) -> int:
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self._process.pid).memory_info().rss
        return 0

    def start(self, order: Order) -> None:
        self._sender = Thread(target=self._send, args=[order], daemon=True)
        self._sender.start()

    def ending(self, timeout: float) -> Ending | None:
        with suppress(Empty):
            return self._endings.get(timeout=timeout)
        return None

    def kill(self) -> None:
        with self._process:
            self._process.kill()
        for thread in filter(None, (self._sender, self._receiver)):
            thread.join()
        self._connection.close()

    def _send(self, order: Order) -> None:
        with suppress(OSError):  # `_receive` reports the death.
            self._connection.send(order)

    def _receive(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._take(self._connection.recv())
        self._endings.put(Died())

    def _take(self, message: Message) -> None:
        self.latest = message if isinstance(message, Progressed) else Progressed()
        if isinstance(message, Ready):
            self.ready_at = time.monotonic()
            self._on_ready(message)
        elif isinstance(message, Ending):
            self._endings.put(message)
