"""What Prometheus is told: this process's requests, and the whole service's jobs and workers."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.store.census import take_census
from app.store.database import Database

_METHODS = frozenset({"GET", "POST", "PATCH", "DELETE"})


class StoreCollector(Collector):
    """Counts the jobs and the workers in the database, at each scrape."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._database() as session:
            census = take_census(session)
        for name, meaning, label, figures in (
            ("jobs", "Stored jobs", "status", census.jobs),
            ("queued_jobs", "Jobs that wait for a worker", "queue", census.queued),
            ("oldest_queued_job_seconds", "Age of the next job", "queue", census.oldest_seconds),
            ("workers", "Live worker slots", "queue", census.workers),
        ):
            gauge = GaugeMetricFamily(f"outpace_{name}", meaning, labels=[label])
            for each, figure in figures.items():
                gauge.add_metric([each], figure)
            yield gauge


def make_registry(database: Database) -> CollectorRegistry:
    """The metrics of the store and of this process. `RequestTimer` adds its own."""
    registry = CollectorRegistry()
    registry.register(StoreCollector(database))
    ProcessCollector(registry=registry)
    return registry


class RequestTimer:
    """Times each request to its reply's first byte. Labels take few values, whatever is sent."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "outpace_request_seconds",
            "Time to the start of a reply",
            ["method", "route", "status"],
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        def record(status: int) -> None:
            method = scope["method"] if scope["method"] in _METHODS else "other"
            route = getattr(scope.get("route"), "path", "other")
            self._seconds.labels(method, route, status).observe(time.perf_counter() - started)

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                record(message["status"])
            await send(message)

        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            await self._app(scope, receive, timed)
        except Exception:
            record(500)  # The reply is sent further out.
            raise
