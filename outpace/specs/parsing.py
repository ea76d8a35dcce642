"""Turns what a library caller passes into a spec, with the errors that HTTP would give."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from outpace.errors import InvalidRequestError

adapter = cache(TypeAdapter)


@contextmanager
def in_bulk() -> Iterator[None]:
    """Pauses the cycle collector while thousands of specs are made. They hold no cycles.

    Each full collection that they set off would walk every object of torch and pandas, and take
    several times as long as the work.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@in_bulk()
def parse(spec: Any, given: Any) -> Any:
    try:
        return adapter(spec).validate_python(given)
    except ValidationError as error:
        raise InvalidRequestError.from_validation(error.errors()) from None
