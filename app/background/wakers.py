"""The two ways of telling workers that jobs are waiting."""

import logging
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Protocol

from app.background.broker import WAKE_TASK, make_celery
from app.settings import Settings
from app.store.database import Database
from app.store.queue import count_waiting

log = logging.getLogger(__name__)

_MOST_WAKE_UPS = 100


class Waker(Protocol):
    def wake(self, waiting: Mapping[str, int]) -> None:
        """Sees to it that the jobs `waiting` in each queue will be taken."""

    def close(self) -> None: ...


def make_waker(settings: Settings) -> Waker:
    if settings.broker_url is None:
        return EmbeddedWorker(settings)
    return Broker(settings.broker_url.get_secret_value())


def wake_workers(database: Database, waker: Waker) -> None:
    with database() as session:
        waiting = count_waiting(session, _MOST_WAKE_UPS)
    waker.wake({queue: count for queue, count in waiting.items() if count})


class EmbeddedWorker:
    """One child process, woken through a pipe whose closing also tells it to stop."""

    def __init__(self, settings: Settings) -> None:
        self._environment = os.environ | settings.as_environment()
        self._process = self._start()

    def wake(self, waiting: Mapping[str, int]) -> None:
        if self._process.poll() is not None:
            log.warning(
                "The worker ended with status %s; starting another", self._process.returncode
            )
            self._pipe.close()
            self._process = self._start()
        if waiting:
            with suppress(BrokenPipeError):
                self._pipe.write(b".")

    def close(self) -> None:
        self._pipe.close()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        reader, writer = os.pipe()
        os.set_blocking(writer, False)  # A full pipe already holds wake-ups enough.
        self._pipe = os.fdopen(writer, "wb", buffering=0)
        # In a session of its own, so that Ctrl-C reaches the API alone, which then closes the pipe.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "worker", "embedded"],
            stdin=reader,
            env=self._environment,
            start_new_session=True,
        )
        os.close(reader)
        return process


class Broker:
    """Keeps as many messages in Redis as there are queued jobs, whatever became of earlier ones."""

    def __init__(self, url: str) -> None:
        self._celery = make_celery(url, socket_timeout=2, max_retries=0)

    def wake(self, waiting: Mapping[str, int]) -> None:
        for queue, count in waiting.items():
            with self._celery.producer_or_acquire() as producer:
                sent = producer.channel.queue_declare(queue).message_count
                for _ in range(count - sent):
                    self._celery.send_task(WAKE_TASK, queue=queue, producer=producer)

    def close(self) -> None:
        self._celery.close()
