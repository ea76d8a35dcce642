"""Polling a job, and waiting for it to change."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from app.api.batched import Batched
from app.store import jobs
from app.store.database import UNAVAILABLE, Database
from app.store.lookup import is_id, not_found
from app.store.tables import JobRow
from outpace.specs.service import UNFINISHED, JobProgress

_LOOK_SECONDS = 0.04


class Watcher:
    """Answers polls, waits and event streams from queries that they share."""

    def __init__(self, database: Database, stopping: Callable[[], bool]) -> None:
        """Every wait ends once `stopping()` is true, so that none holds up a shutdown."""
        self._snapshots = Batched(database, jobs.snapshots)
        self._progress = Batched(database, jobs.progress_of, _LOOK_SECONDS)
        self._stopping = stopping

    async def poll(self, owner: str, id: str, wait: float = 0) -> jobs.Snapshot:
        """The job once it has ended, or as it is after `wait` seconds."""
        found = await self._snapshots.get(id) if is_id(id) else None
        if found is None or found.owner != owner:
            raise not_found(JobRow, id)
        if found.finished or not wait:
            return found
        with suppress(TimeoutError):
            async with asyncio.timeout(wait):
                async for _ in self.changes(id):
                    pass
        return await self.poll(owner, id)

    async def changes(self, id: str) -> AsyncIterator[JobProgress]:
        """The job's progress now and at each change, until it ends. `poll` checks the owner."""
        last = None
        while not self._stopping():
            try:
                latest = await self._progress.get(id)
            except UNAVAILABLE:
                continue
            if latest and latest != last:
                yield (last := latest)
            if latest is None or latest.status not in UNFINISHED:
                return
