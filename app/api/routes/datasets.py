"""Uploading and reading data sets."""

import io
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Header, Query, Request, Response
from starlette.background import BackgroundTask
from starlette.datastructures import UploadFile

from app.api.routes.context import Owner, PageQuery, Transaction, in_transaction
from app.store import datasets
from app.store.lookup import find, page
from app.store.tables import DatasetRow
from outpace.data.archives import File
from outpace.data.derived import derive
from outpace.data.export import write_csv, write_json
from outpace.data.files import read_files
from outpace.data.panel import MOST_ASSETS, Panel
from outpace.errors import InvalidDataError
from outpace.specs.base import Name
from outpace.specs.data import DeriveRequest, ReadOptions, ReturnsTable
from outpace.specs.service import Dataset, Page

router = APIRouter(prefix="/datasets", tags=["datasets"])

# Reading takes several times a file's size in memory, so further uploads wait their turn.
_READERS = CapacityLimiter(4)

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
    """A label of your own."""


async def _uploaded(request: Request) -> list[File]:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        body = io.BytesIO()  # It grows in place, where `request.body()` would hold all twice.
        async for chunk in request.stream():
            body.write(chunk)
        return [File(body.getvalue())]
    async with request.form(max_files=MOST_ASSETS) as form:
        parts = [part for _, part in form.multi_items()]
        files = [part for part in parts if isinstance(part, UploadFile)]
        if not files or len(files) < len(parts):
            raise InvalidDataError("Upload one or more files, and put the options in the query.")
        return [File(await file.read(), file.filename) for file in files]


async def _store(
    request: Request, owner: str, name: str | None, make: Callable[[], Panel]
) -> Response:
    """No connection is held while the panel is made, and other requests keep their threads."""
    packed = await to_thread.run_sync(lambda: datasets.Packed.of(make()), limiter=_READERS)
    database = request.state.database
    async with request.state.connections:
        dataset = await to_thread.run_sync(datasets.add_durably, database, owner, name, packed)
    tidy = BackgroundTask(in_transaction, request, datasets.tidy)
    headers = {"Location": f"/datasets/{dataset.id}"}
    return Response(dataset.model_dump_json(), 201, headers, "application/json", tidy)


@router.post(
    "", status_code=201, response_model=Dataset, openapi_extra={"requestBody": _UPLOAD_BODY}
)
async def upload_dataset(
    options: Annotated[UploadOptions, Query()], owner: Owner, request: Request
) -> Response:
    """Stores a CSV, TSV, Excel, Parquet or JSON file, or a zip or gzip of one.

    Several files, in a multipart upload or a zip, are joined by date.
    """
    files, limit = await _uploaded(request), request.state.settings.max_body_bytes
    read = partial(read_files, files, options, options.name, limit)
    return await _store(request, owner, options.name, read)


@router.post("/derived", status_code=201, response_model=Dataset)
async def derive_dataset(body: DeriveRequest, owner: Owner, request: Request) -> Response:
    """Joins, appends, compounds, deflates or funds data sets, to make an independent new one."""
    sources = await in_transaction(request, datasets.load_sources, owner, body.datasets)
    return await _store(request, owner, body.name, partial(derive, sources, body))


@router.get("")
def list_datasets(paging: PageQuery, session: Transaction, owner: Owner) -> Page[Dataset]:
    """Your data sets, newest first, and the samples."""
    return page(session, DatasetRow, owner, paging, datasets.describe)


@router.get("/{id}")
def get_dataset(id: str, session: Transaction, owner: Owner) -> Dataset:
    """What was understood: the frequency, the span and each asset's figures."""
    return datasets.describe(find(session, DatasetRow, owner, id))


@router.get(
    "/{id}/returns", response_model=ReturnsTable, responses={200: {"content": {"text/csv": {}}}}
)
async def get_returns(
    id: str, owner: Owner, request: Request, accept: Annotated[str, Header()] = ""
) -> Response:
    """The returns as they were understood; CSV with `Accept: text/csv`."""
    panel = await in_transaction(request, datasets.load, owner, id)
    kind, write = (
        ("text/csv", write_csv) if "text/csv" in accept else ("application/json", write_json)
    )
    return Response(await to_thread.run_sync(write, panel, limiter=_READERS), media_type=kind)


@router.delete("/{id}", status_code=204)
def delete_dataset(id: str, session: Transaction, owner: Owner) -> None:
    """Refused while a job refers to the data set."""
    datasets.remove(session, owner, id)
