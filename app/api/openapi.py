"""What the OpenAPI document needs and the routes' signatures cannot say."""

from collections.abc import Collection
from functools import cache
from typing import Any

from fastapi import FastAPI

from outpace.specs.parsing import adapter

_KEY = {"type": "http", "scheme": "bearer", "description": "Needed once API keys are set up."}
_JSON = "application/json"
_REFERENCE = "#/components/schemas/{model}"


def json_body(spec: Any, **details: Any) -> dict[str, Any]:
    """The `openapi_extra` of a route whose body is read by a request process, not by FastAPI."""
    schema = adapter(spec).json_schema(ref_template=_REFERENCE)
    return {"requestBody": {"required": True, "content": {_JSON: {"schema": schema, **details}}}}


def install(api: FastAPI, public_paths: Collection[str]) -> None:
    """Adds the API key, and moves the schemas inside each `json_body` to the shared ones."""
    generate = api.openapi

    @cache
    def document() -> dict[str, Any]:
        whole = generate()
        whole["components"]["securitySchemes"] = {"key": _KEY}
        whole["security"] = [{"key": []}, {}]
        for path in public_paths:
            whole["paths"][path]["get"]["security"] = []
        schemas = whole["components"]["schemas"]
        for route in (each for path in whole["paths"].values() for each in path.values()):
            if body := route.get("requestBody", {}).get("content", {}).get(_JSON):
                schemas |= body["schema"].pop("$defs", {}) | schemas
                if name := body["schema"].get("title"):
                    schemas[name] = body["schema"]
                    body["schema"] = {"$ref": _REFERENCE.format(model=name)}
        return whole

    api.openapi = document  # type: ignore[method-assign]
