"""Assembles the HTTP service. This process never imports torch."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import Any

from fastapi import Depends, FastAPI

from app import problems
from app.body_limit import BodyLimit
from app.dispatcher import Dispatcher
from app.local_only import is_loopback, refuse_other_sites
from app.routes import datasets, health, jobs, pages, policies, reports
from app.settings import Settings
from app.store.database import connect, open_database
from app.store.datasets import install_samples
from app.wakers import make_waker
from outpace import __version__


def create_api(settings: Settings, host: str) -> FastAPI:
    """`host` is the address that it will listen on."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        with ExitStack() as closing:
            engine = connect(settings.database)
            closing.callback(engine.dispose)
            database = open_database(engine)
            dispatcher = Dispatcher(database, make_waker(settings), settings.lease_seconds)
            closing.callback(dispatcher.close)
            install_samples(database)
            yield {"database": database, "dispatcher": dispatcher}

    api = FastAPI(
        title="Outpace",
        summary="Finds the strategy that best beats a benchmark, and says how well it holds up.",
        version=__version__,
        lifespan=lifespan,
        responses=problems.DOCUMENTED,
        dependencies=[Depends(refuse_other_sites)] if is_loopback(host) else [],
        docs_url=None,
        redoc_url=None,
    )
    api.add_middleware(BodyLimit, limit=settings.max_body_bytes)
    problems.install(api)
    for resource in health, jobs, reports, policies, datasets:
        api.include_router(resource.router)
    pages.install(api)
    return api
