"""A job's report."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from app.api import tasks
from app.api.offloading import Work, offload, respond
from app.api.routes.context import NOT_ENDED, TAKES_WAIT, Owner, asked_wait, not_ended
from outpace.report.html import security_policy

router = APIRouter(prefix="/jobs", tags=["jobs"])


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
        return await not_ended(request, job)
    _, out = await offload(request, Work.RESULT, tasks.write_report, id)
    # The sandbox keeps a report away from the key that the web page holds at this origin.
    policy = f"{security_policy()}; frame-ancestors 'none'; sandbox allow-scripts allow-modals"
    headers = {
        "Content-Security-Policy": policy,
        "Content-Disposition": f'inline; filename="report-{id}.html"',
    }
    return respond(out, headers=headers, media_type="text/html")
