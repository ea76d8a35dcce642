"""The Celery worker. Each wake-up sets an idle slot going, which runs jobs until none is left.

Slots are threads, because they only watch their runner processes. Celery therefore neither forks
nor spawns, and the worker is the same on every system.
"""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from queue import LifoQueue
from threading import Event

from celery import signals

from app.background.broker import WAKE_TASK, make_celery
from app.settings import Settings
from app.store.database import wait_for_database
from app.store.queue import CPU_QUEUE
from worker.supervisor import Supervisor

log = logging.getLogger(__name__)


def serve(settings: Settings, broker_url: str) -> None:
    """Runs jobs until the process is told to stop, and then hands back those that are running."""
    queues, stopping = (settings.queues or CPU_QUEUE).split(","), Event()
    idle: LifoQueue[Supervisor] = LifoQueue()

    def run_jobs(supervisor: Supervisor) -> None:
        try:
            while supervisor.run_next():
                pass
        finally:
            idle.put(supervisor)

    def wake() -> None:
        threads.submit(run_jobs, idle.get())
        # Celery takes no message until this returns, so a busy worker leaves them to idle ones.
        idle.put(idle.get())

    celery = make_celery(
        broker_url, socket_timeout=5, socket_keepalive=True, health_check_interval=10
    )
    celery.task(wake, name=WAKE_TASK)
    signals.worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    # With a receiver for this signal, Celery leaves the logging as it is.
    signals.setup_logging.connect(lambda **_: None, weak=False)

    with ExitStack() as stack:
        for slot in range(settings.worker_slots):
            database = wait_for_database(settings.database, settings.lease_seconds)
            supervisor = Supervisor(settings, database, queues, stopping, slot)
            idle.put(stack.enter_context(closing(supervisor)))
        threads = stack.enter_context(ThreadPoolExecutor(settings.worker_slots, "slot"))
        stack.callback(stopping.set)
        log.info("Starting %d slots for the queues %s", settings.worker_slots, ", ".join(queues))
        options = ["--pool=solo", f"--queues={','.join(queues)}", "--without-gossip"]
        celery.worker_main(["--quiet", "worker", *options, "--without-mingle"])
