"""The bytes of a request or a reply: in memory while they are few, and else in a nameless file."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import IO, Any

from outpace.errors import DiskFullError

IN_MEMORY_BYTES = 2**20

Spool = IO[bytes]


def new_spool() -> Spool:
    """An empty one. The system deletes its file when it is closed, also after a crash."""
    return tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)


def rewind(spool: Spool) -> int:
    """Goes back to the start, and returns the size."""
    size = spool.seek(0, os.SEEK_END)
    spool.seek(0)
    return size


def send(connection: Connection, message: Any, spool: Spool) -> None:
    """Sends `message` to another process, with the bytes of a small spool or a large one's file."""
    content = spool.read() if rewind(spool) <= IN_MEMORY_BYTES else None
    connection.send((message, content))
    if content is None:
        send_handle(connection, spool.fileno(), None)


def receive(connection: Connection) -> tuple[Any, Spool]:
    """What `send` sent."""
    message, content = connection.recv()
    spool = os.fdopen(recv_handle(connection), "rb") if content is None else BytesIO(content)
    return message, spool


@contextmanager
def naming_a_full_disk() -> Iterator[None]:
    """Says so when a spool finds no room."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise DiskFullError(
            "The disk that holds the service's temporary files is full. Free some space on it, "
            "or point TMPDIR at a larger one."
        ) from None
