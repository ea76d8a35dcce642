"""What a job's report is made from."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.store import jobs
from app.store.lookup import find
from app.store.tables import DatasetRow, JobRow, PolicyRow
from outpace.policies.kinds import load_policy
from outpace.report import render
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.parsing import adapter
from outpace.specs.sweep import SweepRequest


@dataclass(frozen=True)
class Material:
    """As it is stored, so that no connection is held while it is parsed and drawn."""

    request: JobRequest
    result: str
    policies: dict[str, bytes]
    data_name: str | None

    def render(self) -> str:
        policies = {id: load_policy(content) for id, content in self.policies.items()}
        result = adapter(JobResult).validate_json(self.result)
        return render(self.request, result, policies, data_name=self.data_name)


def gather(session: Session, owner: str, id: str) -> Material:
    """For a job that has ended. One that failed or was cancelled is a conflict."""
    result = jobs.result(session, owner, id)
    request = jobs.describe(find(session, JobRow, owner, id)).request
    dataset = (request.job if isinstance(request, SweepRequest) else request).data.dataset
    own = select(PolicyRow.id, PolicyRow.weights).where(PolicyRow.job_id == id)
    return Material(
        request,
        result,
        dict(session.execute(own).all()) if request.kind == "rcnn" else {},
        session.scalar(select(DatasetRow.name).where(DatasetRow.id == dataset)),
    )
