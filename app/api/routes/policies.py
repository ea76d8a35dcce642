"""Trained policies, their weights and their allocations."""

from fastapi import APIRouter, Request, Response

from app.api.routes.context import Owner, PageQuery, Transaction, in_transaction
from app.store import policies
from app.store.lookup import find, page
from app.store.tables import AllocationRow, PolicyRow
from outpace.specs.policies import AllocationRequest, Allocations
from outpace.specs.service import AllocationRecord, Page, StoredPolicy

router = APIRouter(prefix="/policies", tags=["policies"])

_BINARY = "application/octet-stream"


@router.get("")
def list_policies(paging: PageQuery, session: Transaction, owner: Owner) -> Page[StoredPolicy]:
    """The policies of your jobs, newest first."""
    return page(session, PolicyRow, owner, paging, policies.describe)


@router.get("/{id}")
def get_policy(id: str, session: Transaction, owner: Owner) -> StoredPolicy:
    """What the policy was trained to do, and on which periods."""
    return policies.describe(find(session, PolicyRow, owner, id))


@router.get("/{id}/weights", response_class=Response, responses={200: {"content": {_BINARY: {}}}})
def get_weights(id: str, session: Transaction, owner: Owner) -> Response:
    """The whole policy as safetensors, which `outpace.load_policy` loads."""
    row = find(session, PolicyRow, owner, id)
    headers = {"Content-Disposition": f'attachment; filename="{row.id}.safetensors"'}
    return Response(row.weights, headers=headers, media_type=_BINARY)


@router.post("/{id}/allocations")
async def allocate(id: str, body: AllocationRequest, owner: Owner, request: Request) -> Allocations:
    """The weights to hold at each state. The question and the answer are recorded."""
    return await in_transaction(request, policies.allocate, owner, id, body)


@router.get("/{id}/allocations")
def list_allocations(
    id: str, paging: PageQuery, session: Transaction, owner: Owner
) -> Page[AllocationRecord]:
    """The record of each request that the policy has answered, newest first."""
    asked = AllocationRow.policy_id == find(session, PolicyRow, owner, id).id
    return page(session, AllocationRow, owner, paging, policies.describe_allocation, asked)
