"""Uploading and reading data sets."""

from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response

from app.api import tasks
from app.api.offloading import JSON, Work, fetch, offload, offload_with_body, respond
from app.api.openapi import json_body
from app.api.routes.context import Owner, Transaction, in_transaction
from app.store import datasets
from outpace.specs.base import Name
from outpace.specs.data import DeriveRequest, ReadOptions, ReturnsTable
from outpace.specs.service import Dataset, DatasetChange, Page

router = APIRouter(prefix="/datasets", tags=["datasets"])

_FILE = {"type": "string", "format": "binary"}
_FILES = {"file": {"type": "array", "items": _FILE}}
_UPLOAD_BODY: dict[str, Any] = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": {"type": "object", "properties": _FILES}},
        "application/octet-stream": {"schema": _FILE},
        "text/csv": {"schema": {"type": "string"}},
        "application/json": {"schema": {"$ref": "#/components/schemas/ReturnsTable"}},
    },
}


class UploadOptions(ReadOptions):
    name: Name | None = None
    """What to call the data set in lists. It need not be unique."""


@router.post(
    "", status_code=201, response_model=Dataset, openapi_extra={"requestBody": _UPLOAD_BODY}
)
async def upload_dataset(options: Annotated[UploadOptions, Query()], request: Request) -> Response:
    """Stores a CSV, TSV, Excel, ODS, Parquet or JSON file, or a zip or gzip of one.

    Several files, in a multipart upload or a zip, are joined by date.
    """
    task = tasks.upload_dataset
    id, out = await offload_with_body(request, Work.UPLOAD, task, options, options.name)
    return respond(out, 201, {"Location": f"/datasets/{id}"})


@router.post(
    "/derived", status_code=201, response_model=Dataset, openapi_extra=json_body(DeriveRequest)
)
async def derive_dataset(request: Request) -> Response:
    """Joins, appends, compounds, deflates or funds data sets. The new one stands on its own."""
    id, out = await offload_with_body(request, Work.UPLOAD, tasks.derive_dataset)
    return respond(out, 201, {"Location": f"/datasets/{id}"})


@router.get("", response_model=Page[Dataset])
async def list_datasets(
    query: Annotated[datasets.DatasetQuery, Query()], request: Request
) -> Response:
    """Your data sets, newest first, and the samples."""
    return await fetch(request, Work.LOOKUP, datasets.list_json, query)


@router.get("/{id}", response_model=Dataset)
async def get_dataset(id: str, request: Request) -> Response:
    """What was understood: the frequency, the span and each asset's figures."""
    return await fetch(request, Work.LOOKUP, datasets.dataset_json, id)


@router.patch("/{id}", response_model=Dataset)
async def rename_dataset(
    id: str, change: DatasetChange, owner: Owner, request: Request
) -> Response:
    """Changes the data set's name. Its returns and its assets' names never change."""
    await in_transaction(request, datasets.rename, owner, id, change)
    return await get_dataset(id, request)


@router.get(
    "/{id}/returns", response_model=ReturnsTable, responses={200: {"content": {"text/csv": {}}}}
)
async def get_returns(id: str, request: Request, accept: Annotated[str, Header()] = "") -> Response:
    """The returns as they were understood; CSV with `Accept: text/csv`."""
    as_csv = "text/csv" in accept
    _, out = await offload(request, Work.TABLE, tasks.write_returns, id, as_csv)
    return respond(out, media_type="text/csv" if as_csv else JSON)


@router.delete("/{id}", status_code=204)
def delete_dataset(id: str, session: Transaction, owner: Owner) -> None:
    """Refused while a job refers to the data set."""
    datasets.remove(session, owner, id)
