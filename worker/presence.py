"""Tells the store that this worker is alive, and which queues it serves."""

import os
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress

from sqlalchemy.orm import Session

from app.background.repeater import Repeater
from app.settings import Settings
from app.store import workers
from app.store.database import UNAVAILABLE, Database, connect


class Presence:
    def __init__(
        self, database: Database, queues: Callable[[], Sequence[str]], lease_seconds: float
    ) -> None:
        self._database, self._queues = database, queues
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._repeater = Repeater(
            "report to the database", lambda: self._announce(lease_seconds), lease_seconds / 4
        )

    def refresh(self) -> None:
        self._repeater.nudge()

    def close(self) -> None:
        self._repeater.close()
        with suppress(*UNAVAILABLE):
            self._announce(0)

    def _announce(self, lease_seconds: float) -> None:
        with self._database.begin() as session:
            workers.announce(session, self._name, self._queues(), lease_seconds)


def is_live_here(settings: Settings) -> bool:
    with suppress(*UNAVAILABLE), Session(connect(settings.database)) as session:
        return any(workers.count_live(session, f"{socket.gethostname()}:").values())
    return False
