"""What a browser loads. It holds no user's data, so it needs no key."""

from pathlib import Path

import fastapi_offline
from fastapi import FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.staticfiles import StaticFiles

_SWAGGER = "/static/swagger"


def is_public(path: str) -> bool:
    return path in ("/", "/docs", "/openapi.json") or path.startswith("/static/")


def install(api: FastAPI) -> None:
    api.mount(_SWAGGER, StaticFiles(directory=Path(fastapi_offline.__file__).parent / "static"))

    @api.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return get_swagger_ui_html(
            openapi_url="/openapi.json",
            title="Outpace API",
            swagger_js_url=f"{_SWAGGER}/swagger-ui-bundle.js",
            swagger_css_url=f"{_SWAGGER}/swagger-ui.css",
            swagger_favicon_url=f"{_SWAGGER}/favicon.png",
        )
