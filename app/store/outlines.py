"""A JSON document in two parts: a small outline, and its long lists of numbers in binary.

In the outline, `{"\\u0000": n}` stands for the next n numbers, which are little-endian float64. No
name holds a NUL, so nothing else looks like that. Nothing here knows the fields of any document.
"""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json, to_json

from outpace.specs.parsing import adapter

_SHORTEST_LIST = 8
_MARK = "\0"
_PLACEHOLDER = re.compile(rb'\{"\\u0000":(\d+)\}')


@dataclass(frozen=True)
class Outlined:
    """A document as its outline, in JSON, and the bytes of its numbers."""

    outline: bytes
    numbers: bytes | memoryview

    @classmethod
    def of(cls, document: Any) -> "Outlined":
        """From plain data, as `model_dump(mode="json")` gives it."""
        numbers = array("d")
        return cls(to_json(_without_numbers(document, numbers)), numbers.tobytes())

    def json(self) -> Iterator[bytes]:
        """The document's JSON, in pieces."""
        numbers, at = _Numbers(self.numbers), 0
        for found in _PLACEHOLDER.finditer(self.outline):
            yield self.outline[at : found.start()]
            yield to_json(numbers.take(int(found[1])).tolist())
            at = found.end()
        yield self.outline[at:]

    def parse(self, spec: Any) -> Any:
        """The document as a spec, for reading only.

        Lists that are kept by name, such as each asset's weights, are what makes a document large.
        They come as `array.array`, which takes a quarter of a list's memory.
        """
        parsed = adapter(spec).validate_json(_PLACEHOLDER.sub(b"[]", self.outline))
        _put_numbers(parsed, from_json(self.outline), _Numbers(self.numbers))
        return parsed


class _Numbers:
    def __init__(self, content: bytes | memoryview) -> None:
        self._rest = memoryview(content)

    def take(self, count: int) -> "array[float]":
        taken = array("d")
        taken.frombytes(self._rest[: count * taken.itemsize])
        self._rest = self._rest[count * taken.itemsize :]
        return taken


def _without_numbers(value: Any, numbers: "array[float]") -> Any:
    if isinstance(value, dict):
        return {name: _without_numbers(each, numbers) for name, each in value.items()}
    if not isinstance(value, list):
        return value
    if len(value) < _SHORTEST_LIST or set(map(type, value)) != {float}:
        return [_without_numbers(each, numbers) for each in value]
    numbers.fromlist(value)
    return {_MARK: len(value)}


def _put_numbers(parsed: Any, outline: Any, numbers: _Numbers) -> None:
    fields: Any = vars(parsed) if isinstance(parsed, BaseModel) else parsed
    for key, part in outline.items() if isinstance(outline, dict) else enumerate(outline):
        if isinstance(part, dict) and _MARK in part:
            taken = numbers.take(part[_MARK])
            fields[key] = taken if isinstance(parsed, dict) else taken.tolist()
        elif isinstance(part, dict | list):
            _put_numbers(fields[key], part, numbers)
