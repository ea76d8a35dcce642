"""Jobs and states from JSON or YAML files."""

import json
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, ClassVar

import yaml

from outpace.data.reading.decoding import decode
from outpace.errors import InvalidDataError, InvalidRequestError, json_pointer
from outpace.specs.kinds import JobRequest
from outpace.specs.parsing import parse
from outpace.specs.policies import AllocationRequest, State

_MOST_BYTES = 2**27
_TAG = "tag:yaml.org,2002:"
_WHOLE = r"[-+]?(0|[1-9][0-9]{0,99})"
_NOT_TEXT = {
    "null": r"~|null|",
    "bool": r"true|false",
    "int": _WHOLE,
    "float": rf"({_WHOLE}(\.[0-9]*)?|[-+]?\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}
_WANTS_TEXT = "Input should be a valid string"


class _Loader(yaml.SafeLoader):
    """Only what JSON would call a number, true, false or null is one, and a key is always text.

    YAML's own rules would read the tickers ON and 0700 as true and 448, and 1e-3 as text.
    """

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(_TAG + tag, re.compile(f"(?:{form})$")) for tag, form in _NOT_TEXT.items()]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != _TAG + "merge":
                key.tag = _TAG + "str"
        return super().construct_mapping(node, deep)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if (at := _first_repeat(key.value for key in keys)) is not None:
            problem = f"the key {keys[at].value!r} appears twice"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=keys[at].start_mark)
        return node


def read_job(path: Path) -> JobRequest:
    """The checked request in a JSON or YAML file, or in standard input for `-`."""
    job: JobRequest = _read(path, lambda given: parse(JobRequest, given))
    return job


def read_states(path: Path) -> AllocationRequest:
    """The file holds the body of the route, or a single state."""

    def check(given: dict[str, Any]) -> object:
        whole = given if given.keys() & {"states", "mandate"} else {"states": [parse(State, given)]}
        return parse(AllocationRequest, whole)

    states: AllocationRequest = _read(path, check)
    return states


def _read(path: Path, check: Callable[[dict[str, Any]], object]) -> Any:
    with sys.stdin.buffer if str(path) == "-" else path.expanduser().open("rb") as file:
        content = file.read(_MOST_BYTES + 1)
    try:
        if len(content) > _MOST_BYTES:
            raise ValueError(f"it is over the limit of {_MOST_BYTES:,} bytes")
        return _checked(_unicode(content), check, json_only=path.suffix.lower() == ".json")
    except InvalidRequestError:
        raise
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise InvalidRequestError(f"{path} cannot be read: {_explain(error)}.") from None


def _unicode(content: bytes) -> bytes:
    try:
        return decode(content)[0].encode()
    except InvalidDataError:
        raise UnicodeError from None


def _checked(content: bytes, check: Callable[[dict[str, Any]], object], json_only: bool) -> object:
    # JSON is not quite YAML: it may be indented with tabs.
    with nullcontext() if json_only else suppress(json.JSONDecodeError):
        return check(_fields(json.loads(content, object_pairs_hook=_without_repeats)))
    root = _Loader(content).get_single_node()
    while True:
        try:
            return check(_fields(root and _Loader("").construct_document(root)))
        except InvalidRequestError as error:
            # A ticker such as 7203 or 5E2 looks like a number. Only the spec knows where names go.
            pointers = [each.pointer for each in error.errors if each.detail == _WANTS_TEXT]
            if not sum(_mark_as_text(node) for each in pointers for node in _names_at(root, each)):
                raise


def _names_at(node: Any, pointer: str) -> list[Any]:
    """Where one item of a list should be text, so should all."""
    for part in pointer.split("/")[1:]:
        if isinstance(node, yaml.MappingNode):
            node = {json_pointer(key.value): each for key, each in node.value}.get(f"/{part}")
        elif isinstance(node, yaml.SequenceNode) and part.isdecimal():
            if isinstance(node.value[int(part)], yaml.ScalarNode):
                return list(node.value)
            node = node.value[int(part)]
    return [node]


def _mark_as_text(node: yaml.Node | None) -> bool:
    """Whether that changed it."""
    if not isinstance(node, yaml.ScalarNode) or node.tag in (_TAG + "str", _TAG + "null"):
        return False
    node.tag = _TAG + "str"
    return True


def _fields(given: object) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise ValueError("it should be JSON or YAML with named fields, as in `name: value`")
    return given


def _first_repeat(keys: Iterable[str]) -> int | None:
    firsts: dict[str, int] = {}
    return next((at for at, key in enumerate(keys) if firsts.setdefault(key, at) != at), None)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if (at := _first_repeat(key for key, _ in pairs)) is not None:
        raise ValueError(f"the key {pairs[at][0]!r} appears twice")
    return dict(pairs)


def _explain(error: Exception) -> str:
    match error:
        case json.JSONDecodeError():
            return f"{error.msg} on line {error.lineno}, column {error.colno}"
        case yaml.MarkedYAMLError(problem_mark=yaml.Mark() as mark):
            cause = f"{error.context}, {error.problem}" if error.context else error.problem
            tabs = "; indent with spaces, not tabs" if r"'\t'" in str(cause) else ""
            return f"{cause} on line {mark.line + 1}, column {mark.column + 1}{tabs}"
        case UnicodeError() | yaml.reader.ReaderError():
            return "it is not Unicode text. Save it as UTF-8"
        case RecursionError():
            return "it is nested far deeper than any request"
    return str(error)
