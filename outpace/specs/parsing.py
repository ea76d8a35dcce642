"""Turns what a library caller passes into a spec, with the errors that HTTP would give."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from outpace.errors import InvalidRequestError

_adapter = cache(TypeAdapter)


def parse(spec: Any, given: Any) -> Any:
    try:
        return _adapter(spec).validate_python(given)
    except ValidationError as error:
        raise InvalidRequestError.from_validation(error.errors()) from None
