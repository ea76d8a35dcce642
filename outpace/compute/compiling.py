"""Says why the first job after an install stands still."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from outpace.progress import Listener

COMPILING = "compiling, which happens once after an install"


class _Relay(event.Listener):  # type: ignore[misc]
    def __init__(self, listener: Listener) -> None:
        self._listener, self._done = listener, 0.0

    def report(self, done: float, stage: str) -> None:
        self._done = done
        self._listener(done, stage)

    def on_start(self, _: Any) -> None:
        self._listener(self._done, COMPILING)

    def on_end(self, _: Any) -> None:
        """The job's next report replaces the notice."""


@contextmanager
def telling_of_compiles(listener: Listener) -> Iterator[Listener]:
    """Yields the listener to report to. `listener` also hears `COMPILING` as numba compiles."""
    relay = _Relay(listener)
    with event.install_listener("numba:compile", relay):
        yield relay.report
