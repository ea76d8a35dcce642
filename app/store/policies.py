"""Trained policies, and the record of what each was asked."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from pydantic_core import to_json
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.store import blobs, datasets
from app.store.database import Database
from app.store.lookup import Paging, each_as_json, find, not_found, page_json
from app.store.tables import AllocationRow, Document, JobRow, PolicyRow
from outpace import __version__
from outpace.errors import InvalidRequestError, NotFoundError
from outpace.policies.kinds import load_policy
from outpace.policies.protocols import Policy
from outpace.specs.base import Name
from outpace.specs.policies import AllocationRequest
from outpace.specs.service import StoredPolicy

MOST_WEIGHTS = 2_000_000
"""In one answer: its states times the policy's assets."""
_MOST_CACHED = 16

_cached: dict[str, Policy] = {}


class PolicyQuery(Paging):
    """The filters of a list of policies."""

    job: Name | None = None
    """Only the policies of the job with this id. For a sweep, those of its runs."""


@dataclass(frozen=True)
class TrainedPolicy:
    """A policy as a job hands it in: its id, its terms as plain data, and its file."""

    id: str
    terms: Document
    weights: bytes


def save(session: Session, owner: str | None, job_id: str, policy: TrainedPolicy) -> None:
    """Call it in the transaction that marks the job as succeeded."""
    blob = blobs.write(session, [policy.weights])
    session.add(PolicyRow(id=policy.id, owner=owner, job_id=job_id, terms=policy.terms, blob=blob))


def load(session: Session, row: PolicyRow) -> Policy:
    """The policy, ready to be asked. A stored one never changes, so recent ones are kept."""
    policy = _cached.pop(row.blob_name, None) or load_policy(bytes(blobs.read(session, row.blob)))
    _cached[row.blob_name] = policy
    if len(_cached) > _MOST_CACHED:
        del _cached[next(iter(_cached))]
    return policy


def policy_file(session: Session, owner: str, id: str) -> Iterator[bytes]:
    """The policy's safetensors file, in pieces."""
    return blobs.chunks_of(session, find(session, PolicyRow, owner, id).blob)


def describe(row: PolicyRow) -> StoredPolicy:
    """The policy as the API shows it."""
    path = f"/policies/{row.id}"
    links = {"self": path, "weights": f"{path}/weights", "allocations": f"{path}/allocations"}
    stored = {"id": row.id, "job": row.job_id, "created_at": row.created_at, "links": links}
    return StoredPolicy.model_validate(stored | row.terms)


def list_json(session: Session, owner: str, query: PolicyQuery) -> Iterator[bytes]:
    """A page of the owner's policies, in pieces."""
    family = select(JobRow.id).where((JobRow.id == query.job) | (JobRow.parent_id == query.job))
    filters = [PolicyRow.job_id.in_(family)] if query.job else []
    return page_json(session, PolicyRow, owner, query, each_as_json(describe), *filters)


def allocate(database: Database, owner: str, id: str, request: AllocationRequest) -> bytes:
    """Answers `request` in JSON, once the question and the answer are on record."""
    with database() as session:
        policy = load(session, find(session, PolicyRow, owner, id))
    states, assets = len(request.states), len(getattr(policy.terms, "assets", ()))
    if states * assets > MOST_WEIGHTS:
        raise InvalidRequestError(
            f"{states:,} states times {assets:,} assets is over the limit of {MOST_WEIGHTS:,} "
            f"weights. Send at most {MOST_WEIGHTS // assets:,} states at a time.",
            "/states",
        )
    try:
        data = None if request.dataset is None else datasets.load(database, owner, request.dataset)
    except NotFoundError as error:
        raise InvalidRequestError(error.detail, "/dataset") from None
    answer = to_json(policy.allocate(request, data))
    record = [memoryview(to_json(request))[:-1], memoryview(b","), memoryview(answer)[1:]]
    try:
        with blobs.writing(database, record) as (session, blob):
            session.add(
                AllocationRow(owner=owner, policy_id=id, code_version=__version__, blob=blob)
            )
    except IntegrityError:  # Its job was deleted meanwhile.
        raise not_found(PolicyRow, id) from None
    return answer


def allocations_json(session: Session, owner: str, id: str, paging: Paging) -> Iterator[bytes]:
    """A page of the record of what a policy has answered, in pieces."""
    asked = AllocationRow.policy_id == find(session, PolicyRow, owner, id).id
    records = partial(map, partial(_record_json, session))
    return page_json(session, AllocationRow, owner, paging, records, asked)


def _record_json(session: Session, row: AllocationRow) -> Iterator[bytes]:
    own = {"id": row.id, "code_version": row.code_version, "created_at": row.created_at}
    chunks = blobs.chunks_of(session, row.blob)
    yield b"%b,%b" % (to_json(own)[:-1], next(chunks)[1:])
    yield from chunks
