"""A job's report."""

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from app.api.routes.context import (
    NOT_ENDED,
    TAKES_WAIT,
    Owner,
    asked_wait,
    in_transaction,
    not_ended,
)
from app.store import reports
from outpace.report.html import security_policy

router = APIRouter(prefix="/jobs", tags=["jobs"])

# A large result takes several times its size in memory, so further reports wait their turn.
_RENDERERS = CapacityLimiter(2)


@router.get(
    "/{id}/report",
    response_class=HTMLResponse,
    responses={202: NOT_ENDED},
    openapi_extra=TAKES_WAIT,
)
async def get_report(id: str, owner: Owner, request: Request) -> Response:
    """One HTML file that opens offline. 202 until the job ends, 409 if it has no result."""
    job = await request.state.watcher.poll(owner, id, asked_wait(request))
    if not job.finished:
        return not_ended(job)
    async with _RENDERERS:
        material = await in_transaction(request, reports.gather, owner, id)
        page = await to_thread.run_sync(material.render)
    # The sandbox keeps a report away from the key that the web page holds at this origin.
    policy = f"{security_policy()}; frame-ancestors 'none'; sandbox allow-scripts allow-modals"
    headers = {
        "Content-Security-Policy": policy,
        "Content-Disposition": f'inline; filename="report-{id}.html"',
    }
    return HTMLResponse(page, headers=headers)
