"""The API's housekeeping: it requeues abandoned jobs, updates sweeps and explains waits."""

import logging
import time

from app.store import queue, sweeps, workers
from app.store.database import Database

log = logging.getLogger(__name__)


class Housekeeper:
    """Call `tidy` every `seconds`."""

    def __init__(self, database: Database, lease_seconds: float) -> None:
        self.seconds = min(lease_seconds / 4, 1)
        self._database, self._lease_seconds = database, lease_seconds
        self._last_contact = self._patient_until = 0.0

    def tidy(self) -> None:
        with self._database.begin() as session:
            session.connection()
            expired = queue.expire_leases(session) if self._leases_were_renewable() else []
            workers.explain_waits(session)
        for job in expired:
            log.warning("Took back job %s, whose worker fell silent", job, extra={"job": job})
        with self._database.begin() as session:
            sweeps.follow_children(session)

    def _leases_were_renewable(self) -> bool:
        """After a start, an outage or a laptop's sleep, workers get one lease to report back."""
        now = time.time()  # The monotonic clock stands still during sleep.
        if abs(now - self._last_contact) > self.seconds + self._lease_seconds / 2:
            self._patient_until = now + self._lease_seconds
        self._last_contact = now
        return now > self._patient_until
