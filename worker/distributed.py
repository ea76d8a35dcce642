"""The Celery worker: each prefork child has a supervisor, which a wake-up sets going."""

import logging
import os
from threading import Event, Lock, Thread
from typing import Any

from billiard.util import get_logger as get_pool_logger
from celery import signals

from app.background.broker import WAKE_TASK, make_celery
from app.settings import Settings
from app.store.database import UNAVAILABLE
from app.store.queue import CPU_QUEUE
from worker.supervisor import Supervisor

log = logging.getLogger(__name__)


class Slot:
    """A child's part. It stops when `lifeline`, a pipe from the main process, closes."""

    def __init__(self, settings: Settings, queues: list[str], lifeline: int) -> None:
        self._settings, self._queues, self._lifeline = settings, queues, lifeline
        self._stopping, self._started, self._busy = Event(), Event(), Lock()
        self._supervisor: Supervisor | None = None

    def start(self) -> None:
        # In threads, because Celery kills a child whose start takes more than four seconds.
        for target in self._connect, self._await_the_end:
            Thread(target=target, daemon=True).start()

    def run_jobs(self) -> None:
        """Until none is left, so that a broker that fails meanwhile holds up nothing."""
        self._started.wait(5)
        with self._busy:
            while self._supervisor and self._supervisor.run_next():
                pass

    def close(self) -> None:
        self._stopping.set()
        with self._busy:
            if self._supervisor:
                self._supervisor.close()
            self._supervisor = None

    def _connect(self) -> None:
        while not self._started.is_set():
            try:
                self._supervisor = Supervisor(self._settings, self._queues, self._stopping)
                self._started.set()
            except UNAVAILABLE as error:
                log.warning("Waiting for the database: %s", error.orig)
                if self._stopping.wait(2):
                    return

    def _await_the_end(self) -> None:
        os.read(self._lifeline, 1)
        self._stopping.set()


def _keep_our_logging(**_: Any) -> None:
    """Celery sets up no logging of its own once this signal has a receiver."""
    get_pool_logger().propagate = True


def serve(settings: Settings, broker_url: str) -> None:
    celery = make_celery(
        broker_url, socket_timeout=5, socket_keepalive=True, health_check_interval=10
    )
    queues, (reader, writer) = (settings.queues or CPU_QUEUE).split(","), os.pipe()
    slot, lifeline = Slot(settings, queues, reader), os.fdopen(writer, "wb")

    def start_child(**_: Any) -> None:
        lifeline.close()
        slot.start()

    # Celery's own shutdown would wait for the running jobs. This has them handed back.
    signals.worker_shutting_down.connect(lambda **_: lifeline.close(), weak=False)
    signals.worker_process_init.connect(start_child, weak=False)
    signals.worker_process_shutdown.connect(lambda **_: slot.close(), weak=False)
    signals.setup_logging.connect(_keep_our_logging)

    def wake() -> None:
        slot.run_jobs()

    celery.task(wake, name=WAKE_TASK)
    log.info("Starting %d slots for the queues %s", settings.worker_slots, ", ".join(queues))
    options = [f"--concurrency={settings.worker_slots}", f"--queues={','.join(queues)}"]
    celery.worker_main(["--quiet", "worker", *options, "--without-gossip", "--without-mingle"])
