"""Splitting lines into cells. Arrow does it, and holds no lock that other threads need."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from outpace.data.reading.numbers import BLANKS

_BLOCK_BYTES = 2**25
_COUNTED_BYTES = 2**20


def splitter(
    separator: str,
    floats: Sequence[bool],
    on_uneven_row: Callable[[Any], str] | None = None,
    point: str = ".",
) -> Callable[[bytes | memoryview], Any]:
    """Makes Arrow tables, whose columns are text except where `floats` says otherwise."""
    types = {str(at): pa.float64() if each else pa.string() for at, each in enumerate(floats)}
    options = (
        # Only a single thread knows the numbers of uneven rows.
        pyarrow.csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=[*types]),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=bool(on_uneven_row),
            ignore_empty_lines=False,
            invalid_row_handler=on_uneven_row,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False, column_types=types, null_values=BLANKS, decimal_point=point
        ),
    )
    return lambda content: pyarrow.csv.read_csv(pa.BufferReader(content), *options)


def count_lines(content: bytes | memoryview, ending: bytes = b"\n") -> int:
    """In pieces, as `bytes.count` would hold up other threads."""
    octets = np.frombuffer(content, np.uint8)
    pieces = (octets[at : at + _COUNTED_BYTES] for at in range(0, len(octets), _COUNTED_BYTES))
    return sum(int(np.count_nonzero(piece == ending[0])) for piece in pieces)
