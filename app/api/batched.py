"""Reads for many waiting requests at once, so that none holds a thread or a connection."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from sqlalchemy.orm import Session

from app.store.database import Database

Value = TypeVar("Value")

_MOST_KEYS = 5000


class Batched(Generic[Value]):
    """One query at a time answers everyone who asked before it began, so no answer is stale."""

    def __init__(
        self,
        database: Database,
        load: Callable[[Session, Collection[str]], Mapping[str, Value]],
        pause: float = 0,
    ) -> None:
        """`pause` is the least time between two queries, in seconds."""
        self._database, self._load, self._pause = database, load, pause
        self._asked: dict[str, list[asyncio.Future[Value | None]]] = {}
        self._thread = ThreadPoolExecutor(1, load.__name__)
        self._answering: asyncio.Task[None] | None = None

    async def get(self, key: str) -> Value | None:
        """The value for `key` from the next query, or None if there is none."""
        answer: asyncio.Future[Value | None] = asyncio.get_running_loop().create_future()
        self._asked.setdefault(key, []).append(answer)
        if self._answering is None or self._answering.done():
            self._answering = asyncio.create_task(self._answer_all())
        return await answer

    async def _answer_all(self) -> None:
        while self._asked:
            batch = {key: self._asked.pop(key) for key in list(self._asked)[:_MOST_KEYS]}
            query = asyncio.wrap_future(self._thread.submit(self._query, batch))
            await asyncio.wait([query])
            failure = query.exception()
            for key, answers in batch.items():
                for answer in (each for each in answers if not each.cancelled()):
                    if failure:
                        answer.set_exception(failure)
                    else:
                        answer.set_result(query.result().get(key))
            await asyncio.sleep(self._pause)

    def _query(self, keys: Collection[str]) -> Mapping[str, Value]:
        with self._database() as session:
            return self._load(session, keys)
