"""What the OpenAPI document needs and the routes cannot say."""

from functools import cache
from typing import Any

from fastapi import FastAPI

from app.api.routes.health import PROBES

_KEY = {"type": "http", "scheme": "bearer", "description": "Needed once API keys are set up."}


def install(api: FastAPI) -> None:
    generate = api.openapi

    @cache
    def document() -> dict[str, Any]:
        whole = generate()
        whole["components"]["securitySchemes"] = {"key": _KEY}
        whole["security"] = [{"key": []}, {}]
        for path in PROBES:
            whole["paths"][path]["get"]["security"] = []
        return whole

    api.openapi = document  # type: ignore[method-assign]
