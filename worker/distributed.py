"""The Celery worker: each prefork child has a supervisor, and each wake-up runs the next job."""

from functools import cache
from threading import Lock, Thread
from typing import Any

from celery import signals

from app.broker import WAKE_TASK, make_celery
from app.settings import Settings
from worker.supervisor import Supervisor


def serve(settings: Settings, broker_url: str) -> None:
    celery = make_celery(
        broker_url, socket_timeout=5, socket_keepalive=True, health_check_interval=10
    )
    starting, start_once = Lock(), cache(lambda: Supervisor(settings))

    def supervisor() -> Supervisor:
        with starting:
            return start_once()

    def warm_up(**_: Any) -> None:
        # In a thread, because Celery kills a child whose start takes more than four seconds.
        Thread(target=supervisor, daemon=True).start()

    def wake() -> None:
        supervisor().run_next()

    signals.worker_process_init.connect(warm_up, weak=False)
    celery.task(wake, name=WAKE_TASK)
    celery.worker_main(
        ["worker", f"--concurrency={settings.worker_slots}", "--without-gossip", "--without-mingle"]
    )
