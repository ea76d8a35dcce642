"""Turns paths, bytes and DataFrames into the files of an upload."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from outpace.errors import InvalidDataError, name_some

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | bytes | pd.DataFrame | pd.Series[Any]"
Sources: TypeAlias = "Source | Sequence[Source] | Mapping[str, Source]"


@dataclass(frozen=True)
class FilePart:
    """`name` names the asset where nothing in the content does."""

    name: str | None
    content: bytes
    is_frame: bool = False


def as_parts(sources: Sources) -> list[FilePart]:
    """The files to upload for a path, bytes or a DataFrame, or for a list or dict of them."""
    if isinstance(sources, Mapping):
        parts = [_part(each, str(name)) for name, each in sources.items()]
    elif isinstance(sources, Sequence) and not isinstance(sources, str | bytes):
        parts = [_part(each) for each in sources]
    else:
        parts = [_part(sources)]
    if not parts:
        raise InvalidDataError("Give at least one file or DataFrame.")
    return parts


def as_body(parts: list[FilePart]) -> dict[str, Any]:
    """The arguments of the request."""
    if len(parts) == 1 and not parts[0].name:
        return {
            "content": parts[0].content,
            "headers": {"Content-Type": "application/octet-stream"},
        }
    files = [(each.name or f"part {at}", each.content) for at, each in enumerate(parts, 1)]
    return {"files": [("file", each) for each in files]}


def _part(source: Source, name: str | None = None) -> FilePart:
    if isinstance(source, bytes):
        return FilePart(name, source)
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        return FilePart(name or os.fsencode(path.name).decode(errors="replace"), path.read_bytes())
    return FilePart(name, _as_parquet(source), is_frame=True)


def _as_parquet(source: "pd.DataFrame | pd.Series[Any]") -> bytes:
    """Parquet keeps every bit of every number, and the index."""
    import pandas as pd
    import pyarrow

    if not isinstance(source, pd.DataFrame | pd.Series):
        raise TypeError(f"Upload a path, bytes or a DataFrame, not {type(source).__name__}")
    frame = pd.DataFrame(source)
    if repeated := list(frame.columns[frame.columns.duplicated()].unique()):
        raise InvalidDataError(f"More than one column is named {name_some(map(str, repeated))}.")
    if isinstance(frame.index, pd.PeriodIndex):  # Parquet would hold mere counts of periods.
        frame = frame.set_axis(frame.index.astype(str))
    try:
        return (frame if frame.columns.nlevels > 1 else frame.rename(columns=str)).to_parquet()
    except pyarrow.ArrowException as error:
        raise InvalidDataError(f"A column mixes kinds of value: {error.args[-1]}.") from None
