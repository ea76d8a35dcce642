"""What a browser loads. It holds no user's data, so it needs no key."""

from pathlib import Path
from typing import Any

import fastapi_offline
from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from outpace.report.html import ASSETS, security_policy

_WEB = Path(__file__).parents[2] / "web"
_FOLDERS = {
    "/static/swagger": Path(fastapi_offline.__file__).parent / "static",
    "/static/theme": ASSETS,
    "/static": _WEB,
}
# A browser asks again each time, so that it never mixes the scripts of two versions.
_HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **named: Any) -> Response:
        response = super().file_response(*arguments, **named)
        response.headers.update(_HEADERS | _policy())
        return response


def is_public(path: str) -> bool:
    """Whether a path is one of the pages or their files."""
    return path in ("/", "/docs", "/openapi.json") or path.startswith("/static/")


def install(api: FastAPI) -> None:
    """Adds the web page, the API's own page and their static files."""
    for path, folder in _FOLDERS.items():
        api.mount(path, _Files(directory=folder))

    @api.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(_WEB / "index.html", headers=_HEADERS | _policy())

    @api.get("/docs", include_in_schema=False)
    def docs() -> Response:
        return FileResponse(_WEB / "docs.html", headers=_HEADERS | _policy())


def _policy() -> dict[str, str]:
    own = security_policy(own_files=True)
    return {"Content-Security-Policy": f"{own}; connect-src 'self'; frame-ancestors 'none'"}
