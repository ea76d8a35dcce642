"""Request processes, which do all of the API's work that can be large.

In a thread, parsing or planning would hold the interpreter's lock against every poll, and its
memory would stay with the API. A process is forked from a warm server in milliseconds, is used
again while it stays small, and gives all its memory back when it ends.
"""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from multiprocessing.connection import Connection
from typing import Any

import psutil
from sqlalchemy.orm import sessionmaker

from app.api import errors, spool
from app.api.fork_server import CONTEXT
from app.api.spool import Spool
from app.logs import configure_logging
from app.settings import Settings
from app.store.database import Database, connect
from outpace.errors import OutpaceError, Problem

log = logging.getLogger(__name__)

_MOST_IDLE = 3
_MOST_GROWTH_BYTES = 2**27


@dataclass(frozen=True)
class Exchange:
    """What a task is handed. It reads the request's `body`, and writes the reply's to `out`."""

    settings: Settings
    database: Database
    owner: str
    content_type: str
    body: Spool
    out: Spool


@dataclass(frozen=True)
class Call:
    """`task(exchange, *arguments)`. It is pickled, so `task` is a function of a module."""

    task: Callable[..., Any]
    arguments: tuple[Any, ...]
    owner: str = ""
    content_type: str = ""


class RequestProcesses:
    """Runs each task in a process that is idle or new. The caller limits how many run at once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._idle: list[Connection] = []
        self._lock = threading.Lock()
        self.closed = False

    def run(self, call: Call, body: Spool) -> tuple[Any, Spool]:
        """Blocks until the task ends. Returns what it returned, and what it wrote."""
        connection = self._take()
        try:
            spool.send(connection, call, body)
            (answer, is_fit), out = spool.receive(connection)
        except (EOFError, OSError):
            connection.close()
            if not self.closed:
                log.error("A request process died in %s", call.task.__name__)
            raise OutpaceError(
                "The process that served this request died, most often from lack of memory. Send "
                "a smaller request, or give the API more memory."
            ) from None
        with self._lock:
            if is_fit and len(self._idle) < _MOST_IDLE:
                self._idle.append(connection)
            else:
                connection.close()  # That ends its process.
        if isinstance(answer, Problem):
            out.close()
            raise errors.RelayedError(answer)
        return answer, out

    def _take(self) -> Connection:
        with self._lock:
            while self._idle:
                if not (connection := self._idle.pop()).poll():
                    return connection
                connection.close()  # Its process has died.
            if self.closed:
                raise OutpaceError("The service is stopping.")
            ours, theirs = CONTEXT.Pipe()
            with theirs:
                CONTEXT.Process(target=_serve, args=(theirs, self._settings), daemon=True).start()
            return ours

    def close(self) -> None:
        """Kills the processes, whose requests the server has given up on by now."""
        with self._lock:
            self.closed = True
            for process in multiprocessing.active_children():
                process.kill()


def _serve(connection: Connection, settings: Settings) -> None:
    # A terminal or a service manager signals every process, and the API then finishes its requests.
    for each in signal.SIGINT, signal.SIGTERM:
        signal.signal(each, signal.SIG_IGN)
    threading.Thread(target=_exit_with_api, daemon=True).start()
    configure_logging(settings)
    engine = connect(settings.database)
    database = sessionmaker(engine, expire_on_commit=False)
    itself = psutil.Process()
    most_bytes = itself.memory_info().rss + _MOST_GROWTH_BYTES
    with suppress(EOFError, OSError):
        while True:
            call, body = spool.receive(connection)
            with body, spool.new_spool() as out:
                exchange = Exchange(settings, database, call.owner, call.content_type, body, out)
                answer = _attempt(call, exchange)
                failed = isinstance(answer, Problem)
                # After a failure on the server's side, such as a full disk, it is not used again.
                is_fit = itself.memory_info().rss < most_bytes and not (
                    failed and answer.status >= 500
                )
                spool.send(connection, (answer, is_fit), BytesIO() if failed else out)
    engine.dispose()


def _attempt(call: Call, exchange: Exchange) -> Any:
    try:
        with spool.naming_a_full_disk():
            spool.rewind(exchange.body)
            answer = call.task(exchange, *call.arguments)
            exchange.out.flush()
            return answer
    except Exception as error:
        if not isinstance(error, errors.EXPECTED):
            log.exception("A request failed unexpectedly in %s", call.task.__name__)
        return errors.as_problem(error)


def _exit_with_api() -> None:
    api = multiprocessing.parent_process()
    assert api
    api.join()
    os._exit(0)
