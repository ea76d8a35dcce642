"""Trained policies, and the record of what each was asked."""

from sqlalchemy.orm import Session

from app.store.lookup import find
from app.store.tables import AllocationRow, PolicyRow
from outpace import __version__
from outpace.policies import load_policy
from outpace.specs.policies import AllocationRequest, Allocations
from outpace.specs.service import AllocationRecord, StoredPolicy


def describe(row: PolicyRow) -> StoredPolicy:
    path = f"/policies/{row.id}"
    links = {"self": path, "weights": f"{path}/weights", "allocations": f"{path}/allocations"}
    stored = {"id": row.id, "job": row.job_id, "created_at": row.created_at, "links": links}
    return StoredPolicy.model_validate(stored | row.terms)


def describe_allocation(row: AllocationRow) -> AllocationRecord:
    return AllocationRecord(
        id=row.id,
        code_version=row.code_version,
        created_at=row.created_at,
        **row.request,
        **row.answer,
    )


def allocate(session: Session, owner: str, id: str, request: AllocationRequest) -> Allocations:
    """Answers `request` and records the answer, in one transaction."""
    answer = load_policy(find(session, PolicyRow, owner, id).weights).allocate(request)
    session.add(
        AllocationRow(
            owner=owner,
            policy_id=id,
            code_version=__version__,
            request=request.model_dump(),
            answer=answer.model_dump(),
        )
    )
    return answer
