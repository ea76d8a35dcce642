"""A thread that does one chore again and again, and outlives its failures."""

import logging
import threading
from collections.abc import Callable

from app.store.database import cause_of

log = logging.getLogger(__name__)


class Repeater:
    """Calls `chore` every `seconds`, until it is closed. A failure is logged once."""

    def __init__(self, purpose: str, chore: Callable[[], None], seconds: float) -> None:
        """`purpose` completes "Cannot ...", for the log."""
        self._purpose, self._chore, self._seconds = purpose, chore, seconds
        self._nudged, self._stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name=purpose, daemon=True)
        self._thread.start()

    def nudge(self) -> None:
        """Has the chore done now. Returns at once."""
        self._nudged.set()

    def close(self) -> None:
        self._stopping = True
        self.nudge()
        self._thread.join(10)

    def _run(self) -> None:
        failure = ""
        while not self._stopping:
            try:
                self._chore()
                failure = ""
            except Exception as error:
                cause = cause_of(error)
                if cause != failure:
                    log.warning("Cannot %s, and will keep trying: %s", self._purpose, cause)
                failure = cause
            self._nudged.wait(self._seconds)
            self._nudged.clear()
