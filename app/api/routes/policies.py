"""Trained policies, their weights and their allocations."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.api import tasks
from app.api.offloading import Work, fetch, offload_with_body, respond
from app.api.openapi import json_body
from app.api.routes.context import Owner, Transaction
from app.store import policies
from app.store.lookup import Paging, find
from app.store.tables import PolicyRow
from outpace.specs.policies import AllocationRequest, Allocations
from outpace.specs.service import AllocationRecord, Page, StoredPolicy

router = APIRouter(prefix="/policies", tags=["policies"])

_BINARY = "application/octet-stream"


@router.get("", response_model=Page[StoredPolicy])
async def list_policies(
    query: Annotated[policies.PolicyQuery, Query()], request: Request
) -> Response:
    """The policies of your jobs, newest first."""
    return await fetch(request, Work.LOOKUP, policies.list_json, query)


@router.get("/{id}")
def get_policy(id: str, session: Transaction, owner: Owner) -> StoredPolicy:
    """What the policy was trained to do, and on which periods."""
    return policies.describe(find(session, PolicyRow, owner, id))


@router.get("/{id}/weights", response_class=Response, responses={200: {"content": {_BINARY: {}}}})
async def get_weights(id: str, request: Request) -> Response:
    """The whole policy as safetensors, which `outpace.load_policy` loads."""
    headers = {"Content-Disposition": f'attachment; filename="{id}.safetensors"'}
    return await fetch(
        request, Work.LOOKUP, policies.policy_file, id, headers=headers, media_type=_BINARY
    )


@router.post(
    "/{id}/allocations", response_model=Allocations, openapi_extra=json_body(AllocationRequest)
)
async def allocate(id: str, request: Request) -> Response:
    """The weights to hold at each state. The question and the answer are recorded."""
    _, out = await offload_with_body(request, Work.ALLOCATION, tasks.allocate, id)
    return respond(out)


@router.get("/{id}/allocations", response_model=Page[AllocationRecord])
async def list_allocations(
    id: str, paging: Annotated[Paging, Query()], request: Request
) -> Response:
    """The record of each request that the policy has answered, newest first."""
    return await fetch(request, Work.LOOKUP, policies.allocations_json, id, paging)
