"""Probes for whatever runs the service."""

from fastapi import APIRouter
from sqlalchemy import select

from app.routes.context import Transaction

router = APIRouter(tags=["health"])


@router.get("/health")
async def health() -> dict[str, str]:
    """The process is up."""
    return {"status": "ok"}


@router.get("/ready")
def ready(session: Transaction) -> dict[str, str]:
    """The database answers, so jobs can be accepted."""
    session.execute(select(1))
    return {"status": "ok"}
