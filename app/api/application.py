"""Assembles the HTTP service. This process never imports torch."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing
from threading import Thread
from typing import Any

from fastapi import FastAPI

from app.api import errors, openapi
from app.api.access import Access, RateLimit
from app.api.body_limit import BodyLimit
from app.api.catching_up import catch_up
from app.api.metrics import RequestTimer, make_registry
from app.api.offloading import WorkLimits
from app.api.processes import RequestProcesses
from app.api.routes import datasets, health, jobs, pages, policies, reports
from app.api.watching import Watcher
from app.background.housekeeping import Housekeeper
from app.background.repeater import Repeater
from app.background.wakers import make_waker, wake_workers
from app.settings import Settings
from app.store.database import CONNECTIONS, Database
from app.store.space import free_space
from outpace import __version__

_SPARED_CONNECTIONS = 8
"""For the background threads, the batched readers and the metrics."""


def create_api(
    settings: Settings, database: Database, has_keys: bool, stopping: Callable[[], bool]
) -> FastAPI:
    """`stopping()` says whether the server has been told to shut down."""
    registry = make_registry(database)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        with ExitStack() as stack:
            waker = stack.enter_context(closing(make_waker(settings)))
            # Requests only nudge it, so a slow or absent broker never delays or fails one.
            dispatcher = Repeater("wake the workers", lambda: wake_workers(database, waker), 1)
            stack.callback(dispatcher.close)
            housekeeper = Housekeeper(database, settings.lease_seconds)
            stack.callback(Repeater("tidy the jobs", housekeeper.tidy, housekeeper.seconds).close)
            stack.callback(Repeater("free deleted space", lambda: free_space(database), 1).close)
            processes = stack.enter_context(closing(RequestProcesses(settings)))
            Thread(target=catch_up, args=(database, processes), daemon=True).start()
            yield {
                "settings": settings,
                "database": database,
                "connections": asyncio.Semaphore(CONNECTIONS - _SPARED_CONNECTIONS),
                "dispatcher": dispatcher,
                "watcher": Watcher(database, stopping),
                "processes": processes,
                "work_limits": WorkLimits(),
                "registry": registry,
            }

    api = FastAPI(
        title="Outpace",
        summary="Finds the strategy that best beats a benchmark, and says how well it holds up.",
        version=__version__,
        lifespan=lifespan,
        responses=errors.DOCUMENTED,
        docs_url=None,
        redoc_url=None,
    )
    api.add_middleware(BodyLimit, limit=settings.max_body_bytes)
    api.add_middleware(
        Access,
        database=database,
        is_public=is_public,
        rate=RateLimit(settings.requests_per_second),
        always_closed=has_keys,
    )
    api.add_middleware(RequestTimer, registry=registry)
    errors.install(api)
    for resource in health, jobs, reports, policies, datasets:
        api.include_router(resource.router)
    pages.install(api)
    openapi.install(api, health.PROBES)
    return api


def is_public(path: str) -> bool:
    """Whether a path is served without a key."""
    return path in health.PROBES or pages.is_public(path)
