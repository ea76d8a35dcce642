"""The worker that `outpace serve` starts: woken by bytes on standard input, stopped by its end."""

import os
import signal
import sys
import threading

from app.settings import Settings
from app.store.database import open_for_command
from app.store.queue import QUEUES
from worker.supervisor import Supervisor


def serve(settings: Settings) -> None:
    """Runs jobs until the API ends, and then hands back the one that is running."""
    stopping, woken = threading.Event(), threading.Event()
    queues = settings.queues.split(",") if settings.queues else QUEUES
    database = open_for_command(settings.database, settings.lease_seconds)
    supervisor = Supervisor(settings, database, queues, stopping)

    def listen() -> None:
        while os.read(sys.stdin.fileno(), 4096):
            woken.set()
        stopping.set()
        woken.set()

    threading.Thread(target=listen, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    try:
        while not stopping.is_set():
            woken.clear()
            if not supervisor.run_next():
                woken.wait(1)
    finally:
        supervisor.close()
