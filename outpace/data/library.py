"""Reading and deriving data in a notebook, with options as keywords."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from outpace.data import derived
from outpace.data.archives import File
from outpace.data.files import read_files, read_frame
from outpace.data.panel import Panel
from outpace.specs.data import Derivation, ReadOptions
from outpace.specs.parsing import parse

Source = str | os.PathLike[str] | bytes


def read(source: Source | Sequence[Source] | pd.DataFrame, **options: Any) -> Panel:
    """Reads a path or a file's bytes, or several to join by date, or a DataFrame.

    `options` are the fields of ReadOptions, such as `values="prices"`. Pass the result to
    `outpace.run`, or call its `to_frame()` or `summary()`.
    """
    if isinstance(source, pd.DataFrame):
        return read_frame(source, parse(ReadOptions, options))
    sources = [source] if isinstance(source, str | os.PathLike | bytes) else source
    return read_files([_file(each) for each in sources], parse(ReadOptions, options))


def derive(panels: Panel | Sequence[Panel], **steps: Any) -> Panel:
    """Joins `panels` by date, or with `combine="append"` puts later rows after earlier ones.

    `steps` are the fields of Derivation, such as `periods_per_year=12` or `deflate_by="cpi"`.
    """
    return derived.derive(
        [panels] if isinstance(panels, Panel) else panels, parse(Derivation, steps)
    )


def _file(source: Source) -> File:
    if isinstance(source, bytes):
        return File(source)
    path = Path(source).expanduser()
    return File(path.read_bytes(), path.name)
