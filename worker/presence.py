"""Tells the store that this worker is alive, and which queues it serves."""

import os
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress

from sqlalchemy.orm import Session

from app.background.repeater import Repeater
from app.settings import Settings
from app.store import workers
from app.store.database import Database, connect, exiting_on_database_errors


class Presence:
    """Announces one slot, several times in each lease, until it is closed."""

    def __init__(
        self,
        database: Database,
        slot: int,
        queues: Callable[[], Sequence[str]],
        lease_seconds: float,
    ) -> None:
        self._database, self._queues = database, queues
        self._name = f"{socket.gethostname()}:{os.getpid()}:{slot}"
        self._repeater = Repeater(
            "report to the database", lambda: self._announce(lease_seconds), lease_seconds / 4
        )

    def refresh(self) -> None:
        """Announces a change of queues now."""
        self._repeater.nudge()

    def close(self) -> None:
        self._repeater.close()
        with suppress(Exception):  # Its lease then runs out by itself.
            self._announce(0)

    def _announce(self, lease_seconds: float) -> None:
        with self._database.begin() as session:
            workers.announce(session, self._name, self._queues(), lease_seconds)


def is_live_here(settings: Settings) -> bool:
    """Whether a worker on this host has announced itself within its lease."""
    with exiting_on_database_errors(), Session(connect(settings.database)) as session:
        return any(workers.count_live(session, f"{socket.gethostname()}:").values())
