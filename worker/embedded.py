"""The worker that `outpace serve` starts: woken by bytes on standard input, stopped by its end."""

import os
import signal
import sys
import threading

from app.settings import Settings
from app.store.queue import QUEUES
from worker.supervisor import Supervisor


def serve(settings: Settings) -> None:
    stopping, woken = threading.Event(), threading.Event()
    supervisor = Supervisor(
        settings, settings.queues.split(",") if settings.queues else QUEUES, stopping
    )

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
