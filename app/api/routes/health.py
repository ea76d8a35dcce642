"""Probes and metrics, for whatever runs the service."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from sqlalchemy import select

from app.api.routes.context import Transaction

router = APIRouter(tags=["health"])

PROBES = "/health", "/ready"
"""They need no key."""


@router.get("/health")
async def health() -> dict[str, str]:
    """The process is up."""
    return {"status": "ok"}


@router.get("/ready")
def ready(session: Transaction) -> dict[str, str]:
    """The database answers, so jobs can be accepted."""
    session.execute(select(1))
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> PlainTextResponse:
    """For Prometheus. The counts of jobs cover every key."""
    content = generate_latest(request.state.registry)
    return PlainTextResponse(content, media_type=CONTENT_TYPE_PLAIN_0_0_4)
