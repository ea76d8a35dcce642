"""The API's housekeeping: it requeues abandoned jobs, updates sweeps and explains waits."""

import logging
import time

from app.store import queue, space, sweeps, workers
from app.store.database import Database
from outpace.errors import DiskFullError

log = logging.getLogger(__name__)


class Housekeeper:
    """Call `tidy` every `seconds`."""

    def __init__(self, database: Database, lease_seconds: float) -> None:
        self.seconds = min(lease_seconds / 4, 1)
        self._database, self._lease_seconds = database, lease_seconds
        self._last_contact = self._patient_until = 0.0

    def tidy(self) -> None:
        """Each chore has its own transaction, so that one that fails undoes no other."""
        for job in self._expire_leases():
            log.warning("Took back job %s, whose worker fell silent", job, extra={"job": job})
        for chore in workers.explain_waits, sweeps.follow_children:
            with self._database.begin() as session:
                chore(session)

    def _expire_leases(self) -> list[str]:
        try:
            with self._database.begin() as session:
                session.connection()
                if space.disk_is_full(session):
                    self._last_contact = 0  # The workers' grace starts only once there is room.
                return queue.expire_leases(session) if self._leases_were_renewable() else []
        except DiskFullError:
            self._last_contact = 0  # Workers cannot write either, so this counts as an outage.
            raise

    def _leases_were_renewable(self) -> bool:
        """After a start, an outage or a laptop's sleep, workers get one lease to report back."""
        now = time.time()  # The monotonic clock stands still during sleep.
        if abs(now - self._last_contact) > self.seconds + self._lease_seconds / 2:
            self._patient_until = now + self._lease_seconds
        self._last_contact = now
        return now > self._patient_until
