"""Files, and the files inside a zip or a gzip."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath

from outpace.data.panel import MOST_ASSETS
from outpace.errors import InvalidDataError

MOST_BYTES = 2**30

_DEEPEST = 3
_STEP = 2**22
_DATA_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".dat", ".xlsx", ".xlsm", ".xls", ".parquet"}
_DATA_SUFFIXES |= {".xlsb", ".ods", ".pq", ".json", ".jsonl", ".ndjson", ".gz", ".zip"}
_PAPERS = "readme", "license", "licence", "notice"


@dataclass(frozen=True)
class File:
    """`name` names the asset where nothing in the file does."""

    content: bytes
    name: str | None = None

    @property
    def stem(self) -> str | None:
        """Without folders and endings. The point in a ticker such as BRK.B stays."""
        path = PurePosixPath((self.name or "").replace("\\", "/"))
        while path.suffix.lower() in _DATA_SUFFIXES:
            path = PurePosixPath(path.stem)
        return path.name.strip() or None


class Allowance:
    """The bytes that one upload's archives may expand to, all together."""

    def __init__(self, limit: int) -> None:
        self._limit, self._spent = limit, 0

    def spend(self, size: int) -> None:
        """Counts `size` more bytes, and refuses the upload once they pass the limit."""
        self._spent += size
        if self._spent > self._limit:
            raise InvalidDataError(f"The file expands past the limit of {self._limit:,} bytes.")


def is_zip(content: bytes) -> bool:
    """By its first bytes. Most kinds of workbook are zips."""
    return content.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def unpacked(file: File, allowance: Allowance, skipped: list[str], depth: int = 0) -> list[File]:
    """The files of data in an archive, or the file itself. A workbook is a zip, and stays whole.

    The names of files of other kinds are added to `skipped`, except for a README or a licence.
    """
    if depth > _DEEPEST:
        raise InvalidDataError(f"The archives are nested more than {_DEEPEST} deep.")
    if file.content.startswith(b"\x1f\x8b"):
        inner = [File(_gunzipped(file.content, allowance), file.name or _gzip_name(file.content))]
    elif is_zip(file.content) and not _is_workbook(file.content):
        shown = [each for each in members(file.content, allowance) if not _is_hidden(each)]
        shown = [each for each in shown if not _path(each).name.startswith(_PAPERS)] or shown
        if inner := [each for each in shown if _path(each).suffix in _DATA_SUFFIXES]:
            skipped += [
                str(each.name) for each in shown if _path(each).suffix not in _DATA_SUFFIXES
            ]
        inner = inner or shown
        if not inner:
            raise InvalidDataError("The zip holds no file.")
    else:
        return [file]
    return [each for member in inner for each in unpacked(member, allowance, skipped, depth + 1)]


def members(content: bytes, allowance: Allowance) -> Iterator[File]:
    """Each file in a zip, once their declared sizes have passed the limit."""
    with _reading(), zipfile.ZipFile(io.BytesIO(content)) as archive:
        listed = [info for info in archive.infolist() if not info.filename.endswith("/")]
        if len(listed) > 2 * MOST_ASSETS:
            raise InvalidDataError(f"The zip holds over {2 * MOST_ASSETS:,} files.")
        allowance.spend(sum(info.file_size for info in listed))
        for info in listed:
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # Python expands the other kinds without a bound.
                raise InvalidDataError("The zip uses an unusual compression; zip it with deflate.")
            with archive.open(info) as member:
                # No more than it declared, which its checksum then has to match.
                yield File(member.read(info.file_size + 1), info.filename)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except InvalidDataError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        RuntimeError,
        ValueError,
        OverflowError,
    ) as error:
        raise InvalidDataError(f"The archive cannot be read: {str(error)[:200]!r}.") from None


def _is_workbook(content: bytes) -> bool:
    with _reading(), zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = set(archive.namelist())
    if "word/document.xml" in names:
        raise InvalidDataError("This kind of document is not read. Save it as xlsx or CSV.")
    return bool(names & {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"})


def _gunzipped(content: bytes, allowance: Allowance) -> bytes:
    """Measured before any of it is kept, so that one past the limit takes no memory."""
    with _reading():
        with gzip.open(io.BytesIO(content)) as stream:
            while size := len(stream.read(_STEP)):
                allowance.spend(size)
        with gzip.open(io.BytesIO(content)) as stream:
            return stream.read()


def _gzip_name(content: bytes) -> str | None:
    """The name that gzip recorded, if the header has that and nothing before it."""
    named = len(content) > 10 and content[3] & 0b1100 == 0b1000
    return content[10:210].partition(b"\0")[0].decode(errors="replace") if named else None


def _is_hidden(file: File) -> bool:
    path = PurePosixPath(file.name or "")
    return "__MACOSX" in path.parts or path.name.startswith((".", "~$"))


def _path(file: File) -> PurePosixPath:
    return PurePosixPath((file.name or "").lower())
