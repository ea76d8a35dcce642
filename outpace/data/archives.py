"""Files, and the files inside a zip or a gzip."""

from dataclasses import dataclass

MOST_BYTES = 2**29


@dataclass(frozen=True)
class File:
    """`name` names the asset where nothing in the file does."""

    content: bytes
    name: str | None = None
