"""Turns what a library caller passes into a spec, with the errors that HTTP would give."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from outpace.errors import InvalidRequestError

Model = TypeVar("Model", bound=BaseModel)


def parse(spec: type[Model], given: Any) -> Model:
    try:
        return spec.model_validate(given)
    except ValidationError as error:
        raise InvalidRequestError.from_validation(error.errors()) from None
