"""Trained policies, and the record of what each was asked."""

from functools import lru_cache

from sqlalchemy import bindparam, insert, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.store.lookup import is_id, not_found
from app.store.tables import AllocationRow, PolicyRow
from outpace import __version__
from outpace.policies.kinds import load_policy
from outpace.specs.policies import AllocationRequest, Allocations
from outpace.specs.service import AllocationRecord, StoredPolicy

_WEIGHTS = select(PolicyRow.weights).where(
    PolicyRow.id == bindparam("id"), PolicyRow.owner == bindparam("owner")
)
_RECORD = insert(AllocationRow)
_loaded = lru_cache(16)(load_policy)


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
    weights = session.scalar(_WEIGHTS, {"owner": owner, "id": id}) if is_id(id) else None
    if weights is None:
        raise not_found(PolicyRow, id)
    answer = _loaded(weights).allocate(request)
    record = {"request": request, "answer": answer, "code_version": __version__}
    try:
        session.connection().execute(_RECORD, record | {"owner": owner, "policy_id": id})
    except IntegrityError:  # Its job was deleted meanwhile.
        raise not_found(PolicyRow, id) from None
    return answer
