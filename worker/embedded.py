"""The worker that `outpace serve` starts: woken by bytes on standard input, stopped by its end."""

import os
import signal
import sys
import threading

from app.settings import Settings
from worker.supervisor import Supervisor


def serve(settings: Settings) -> None:
    supervisor, woken = Supervisor(settings), threading.Event()

    def listen() -> None:
        while os.read(sys.stdin.fileno(), 4096):
            woken.set()
        supervisor.stopping.set()
        woken.set()

    threading.Thread(target=listen, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: supervisor.stopping.set())
    try:
        while not supervisor.stopping.is_set():
            woken.clear()
            if not supervisor.run_next():
                woken.wait(1)
    finally:
        supervisor.close()
