"""The forms in which JSON holds a table."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from outpace.data.reading.date_forms import is_date
from outpace.data.reading.grid import Grid, as_cells, as_text, require_grid_size
from outpace.data.reading.words import means_date
from outpace.errors import InvalidDataError, name_some

JSON_FORM = 'Send {"dates": [...], "returns": {"asset": [...]}}, or "prices" for "returns".'
_MOST_JSON_VALUES = 30_000_000
_DEEPEST = 4


def load_json(text: str) -> Any:
    """One document, or one on each line."""
    require_grid_size(text.count(",") + text.count("["), 1, _MOST_JSON_VALUES)
    decoder = json.JSONDecoder(object_pairs_hook=_object, parse_int=float)
    try:
        document, end = decoder.raw_decode(text := text.strip())
        more = [decoder.decode(line) for line in text[end:].split("\n") if line.strip()]
    except (json.JSONDecodeError, RecursionError) as error:
        raise InvalidDataError(f"The JSON cannot be read: {error}.") from None
    return [document, *more] if more else document


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        raise InvalidDataError(f"More than one key is named {name_some(map(ascii, repeated))}.")
    return found


def own_form(document: Any) -> tuple[str, pd.DataFrame] | None:
    """What the numbers are, and the table, if the JSON has the form that Outpace gives."""
    if not isinstance(document, dict):
        return None
    keys = [key for key, part in document.items() if isinstance(part, dict | list)]
    times = [key for key in keys if means_date(key)][:1]
    values, *others = [key for key in keys if key not in times] or [""]
    if others or values not in ("returns", "prices") or not isinstance(document[values], dict):
        return None
    dates, columns = document[times[0]] if times else None, document[values]
    if not all(isinstance(each, list) for each in [*columns.values(), dates or []]):
        return None
    if document.get("paths"):
        raise InvalidDataError(
            "This JSON is a scenario set with its paths end to end. Download it as CSV, and upload "
            "that with path_column=path."
        )
    series = columns if dates is None else columns | {"the dates": dates or []}
    require_grid_size(1, len(series))
    (names,) = Grid.of_rows([series]).texts()
    if len({len(each) for each in series.values()}) > 1:
        lengths = name_some(map("{} {}".format, names, map(len, series.values())))
        raise InvalidDataError(f"The lists differ in length: {lengths}. Mark a gap with null.")
    cells = {at: _json_column(each) for at, each in enumerate(columns.values())}
    index = None if dates is None else pd.Index(as_cells([*map(as_text, dates)]).to_pylist())
    return values, pd.DataFrame(cells, index).set_axis(names[: len(cells)], axis=1)


def _json_column(cells: list[Any]) -> Any:
    if set(map(type, cells)) <= {float, type(None)}:
        return np.array(cells, np.float64)
    return as_cells([*map(as_text, cells)]).to_pylist()


def json_grids(node: Any, path: tuple[str, ...] = ()) -> Iterator[Grid]:
    """Every part of a document that has rows and columns, named by the keys that lead to it."""
    if (rows := _rows(node)) is not None:
        yield Grid.of_rows(rows, "/".join(path))
    elif isinstance(node, dict) and len(path) < _DEEPEST:
        # Beside a plain list of dates, a table further in would lose them.
        lists = [part for key, part in node.items() if means_date(key) and isinstance(part, list)]
        if all(_all_flat(part, dict | list) for part in lists):
            for key, child in node.items():
                yield from json_grids(child, (*path, key))


def _rows(node: Any) -> Iterable[Iterable[Any]] | None:
    """From records, lists of rows, lists by name, figures by two keys, or pandas' split form."""
    if isinstance(node, dict) and (names := node.get("columns", node.get("column_names"))):
        index, rows = node.get("index"), node.get("data")
        if isinstance(names, list) and isinstance(rows, list) and _all_flat(rows, list):
            if isinstance(index, list) and len(index) == len(rows):
                return [["", *names], *([index[at], *row] for at, row in enumerate(rows))]
            return [names, *rows]
    children = list(node.values()) if isinstance(node, dict) else node
    if not isinstance(children, list) or not children:
        return None
    if _all_flat(children, list) and len(set(map(len, children))) == 1:
        return children if isinstance(node, list) else [node, *zip(*children, strict=True)]
    if not _all_flat(children, dict):
        return None
    keys = list(dict.fromkeys(key for child in children for key in child))
    require_grid_size(len(children) * len(keys), 1, _MOST_JSON_VALUES)
    if isinstance(node, list):
        return [keys, *(map(child.get, keys) for child in children)]
    rows = [["", *keys], *([name, *map(child.get, keys)] for name, child in node.items())]
    # The keys that are dates or row numbers go down the side.
    across = _are_labels(keys) and (len(keys) > len(node) or not _are_labels(node))
    return zip(*rows, strict=True) if across else rows


def _are_labels(keys: Iterable[str]) -> bool:
    return all(is_date(key) or key.lstrip("-").isdigit() for key in keys)


def _all_flat(children: list[Any], kind: Any) -> bool:
    cells = (child.values() if isinstance(child, dict) else child for child in children)
    fitting = all(isinstance(child, kind) for child in children)
    return fitting and not {dict, list} & set(map(type, chain.from_iterable(cells)))
