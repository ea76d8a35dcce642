"""Reading a request's body, in a request process."""

import asyncio
import json
from collections.abc import AsyncGenerator
from typing import Any

from starlette.datastructures import Headers, UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser

from app.api.spool import IN_MEMORY_BYTES, Spool
from outpace.data.archives import File
from outpace.data.panel import MOST_ASSETS
from outpace.errors import InvalidDataError, InvalidRequestError
from outpace.specs.parsing import in_bulk, parse, refusal

MOST_JSON_VALUES = 4_000_000
"""In one body. Each takes about 100 bytes while it is checked, however short it is written."""


@in_bulk()
def read_json(spec: Any, body: Spool, content_type: str) -> Any:
    """The body as a `spec`."""
    media_type = content_type.partition(";")[0].strip().lower()
    if not (media_type.startswith("application/") and media_type.endswith(("/json", "+json"))):
        raise _refusal("Send JSON, with Content-Type: application/json")
    return parse(spec, _as_data(body.read()))


def _as_data(content: bytes) -> Any:
    if (values := sum(map(content.count, (b",", b"[", b"{")))) > MOST_JSON_VALUES:
        raise HTTPException(
            413,
            f"The body holds about {values:,} values, and the limit is {MOST_JSON_VALUES:,}. Send "
            "fewer at a time.",
        )
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        raise _refusal(f"This is not valid JSON ({error.msg} at character {error.pos})") from None
    except ValueError as error:  # Bytes that are not Unicode, or a number of thousands of digits.
        raise _refusal(f"This is not valid JSON ({error})") from None
    except RecursionError:
        raise InvalidRequestError("The JSON is nested far deeper than any request.") from None


def _refusal(reason: str) -> InvalidRequestError:
    return refusal([{"type": "body", "loc": (), "msg": reason}])


def read_upload(body: Spool, content_type: str) -> list[File]:
    """The files of a multipart form, or else the body as one file."""
    if not content_type.lower().startswith("multipart/form-data"):
        return [File(body.read())]
    try:
        return asyncio.run(_form_files(body, content_type))
    except MultiPartException as error:
        raise HTTPException(400, error.message) from None


async def _form_files(body: Spool, content_type: str) -> list[File]:
    async def pieces() -> AsyncGenerator[bytes, None]:
        while piece := body.read(IN_MEMORY_BYTES):
            yield piece

    headers = Headers({"content-type": content_type})
    form = await MultiPartParser(headers, pieces(), max_files=MOST_ASSETS).parse()
    try:
        parts = [part for _, part in form.multi_items()]
        files = [part for part in parts if isinstance(part, UploadFile)]
        if not files or len(files) < len(parts):
            raise InvalidDataError("Upload one or more files, and put the options in the query.")
        return [File(each.file.read(), each.filename) for each in files]
    finally:
        await form.close()
