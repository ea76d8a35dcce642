"""Uploading and reading data sets."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from starlette.datastructures import UploadFile

from app.routes.context import Owner, PageQuery, Transaction
from app.store import datasets
from app.store.lookup import find, page
from app.store.tables import DatasetRow
from outpace.data.files import read_file, write_csv
from outpace.errors import InvalidDataError
from outpace.specs.base import Name
from outpace.specs.data import ReadOptions, ReturnsTable
from outpace.specs.service import Dataset, Page

router = APIRouter(prefix="/datasets", tags=["datasets"])

_FILE = {"type": "string", "format": "binary"}
_UPLOAD_BODY: dict[str, Any] = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}}},
        "text/csv": {"schema": {"type": "string"}},
        "application/json": {"schema": {"$ref": "#/components/schemas/ReturnsTable"}},
    },
}


class UploadOptions(ReadOptions):
    name: Name | None = None
    """A label of your own."""


async def _uploaded(request: Request) -> bytes:
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return await request.body()
    async with request.form() as form:
        parts = [part for _, part in form.multi_items()]
        if len(parts) != 1 or not isinstance(parts[0], UploadFile):
            raise InvalidDataError("Upload exactly one file, and put the options in the query.")
        return await parts[0].read()


@router.post("", status_code=201, openapi_extra={"requestBody": _UPLOAD_BODY})
def upload_dataset(
    options: Annotated[UploadOptions, Query()],
    content: Annotated[bytes, Depends(_uploaded)],
    session: Transaction,
    owner: Owner,
    response: Response,
) -> Dataset:
    """Stores a CSV (dates, then one column an asset) or JSON file."""
    dataset = datasets.add(session, owner, options.name, read_file(content, options))
    response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(paging: PageQuery, session: Transaction, owner: Owner) -> Page[Dataset]:
    return page(session, DatasetRow, owner, paging, datasets.describe)


@router.get("/{id}")
def get_dataset(id: str, session: Transaction, owner: Owner) -> Dataset:
    return datasets.describe(find(session, DatasetRow, owner, id))


@router.get(
    "/{id}/returns", response_model=ReturnsTable, responses={200: {"content": {"text/csv": {}}}}
)
def get_returns(
    id: str, session: Transaction, owner: Owner, accept: Annotated[str, Header()] = ""
) -> ReturnsTable | Response:
    """The returns as they were understood; CSV with `Accept: text/csv`."""
    panel = datasets.load(session, owner, id)
    return (
        Response(write_csv(panel), media_type="text/csv") if "text/csv" in accept else panel.table()
    )


@router.delete("/{id}", status_code=204)
def delete_dataset(id: str, session: Transaction, owner: Owner) -> None:
    """Refused while a job refers to the data set."""
    datasets.remove(session, owner, id)
