"""A thread in the API that requeues abandoned jobs, updates sweeps and wakes workers."""

import logging
import threading
import time

from app.store import queue, sweeps
from app.store.database import Database
from app.wakers import Waker

log = logging.getLogger(__name__)

TIDY_SECONDS = 1.0


class Dispatcher:
    """Requests only nudge it, so a slow or absent broker never delays or fails one."""

    def __init__(self, database: Database, waker: Waker, lease_seconds: float) -> None:
        self._database, self._waker, self._lease_seconds = database, waker, lease_seconds
        self._nudged, self._stopping = threading.Event(), False
        self._patient_until = time.monotonic() + lease_seconds
        self._failure = ""
        self._thread = threading.Thread(target=self._run, name="dispatcher", daemon=True)
        self._thread.start()

    def nudge(self) -> None:
        """Call after committing a queued job."""
        self._nudged.set()

    def close(self) -> None:
        self._stopping = True
        self.nudge()
        self._thread.join()
        self._waker.close()

    def _run(self) -> None:
        while not self._stopping:
            try:
                self._waker.wake(self._tidy())
                self._failure = ""
            except Exception as error:
                if str(error) != self._failure:
                    log.warning("Cannot dispatch jobs, and will keep trying: %s", error)
                self._failure = str(error)
            self._nudged.wait(TIDY_SECONDS)
            self._nudged.clear()

    def _tidy(self) -> int:
        """Returns how many jobs are waiting."""
        try:
            with self._database.begin() as session:
                if time.monotonic() > self._patient_until and (
                    count := queue.expire_leases(session)
                ):
                    log.warning("Took back %d jobs whose workers fell silent", count)
                sweeps.follow_children(session)
                return queue.count_waiting(session, queue.CPU_QUEUE)
        except Exception:
            # Workers could not renew their leases either; give them the time to.
            self._patient_until = time.monotonic() + self._lease_seconds
            raise
