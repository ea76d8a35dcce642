"""In a long table, which asset each row is about."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from outpace.data.panel import MOST_ASSETS
from outpace.data.reading import words
from outpace.data.reading.columns import Part, find_column
from outpace.data.reading.grid import Indices
from outpace.data.reading.headers import are_fields
from outpace.data.reading.numbers import Kind, kinds_of
from outpace.data.reading.timeline import Timeline
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError

_REUSED = "These names cover more than one security, whose histories are joined"
_PERMANENT = "permno", "gvkey", "secid"


@dataclass(frozen=True)
class Tickers:
    """Row k is about `names[codes[k]]`, says the column at `position`. A name may be empty."""

    position: int
    heading: str
    names: list[str]
    codes: Indices


def label_columns(part: Part, stated: str | None) -> list[int]:
    """Those that may say which asset a row is about: text, or whole numbers called an id."""
    if stated:
        return find_column(part.headings, stated, "asset_column", [*part.figures, *part.texts])
    ids = [at for at in part.figures if words.may_be_numbered(part.headings[at].name)]
    whole = [at for at in ids if Kind.NUMBER not in kinds_of(part.grid[:20].cells([at]))]
    return sorted([*part.texts, *whole])


def find_tickers(
    part: Part, timeline: Timeline, columns: list[int], stated: bool
) -> Tickers | None:
    """The best of the label `columns`; None for a table with a row a date."""
    rows, ranks = len(part.grid), {at: words.asset_rank(part.headings[at].name) for at in columns}
    named = [at for at in columns if ranks[at] is not None]
    if stated:
        found = [_tickers(part, at) for at in columns]
    elif timeline.count == rows:
        # No date repeats. A column that differs in nearly every row labels rows, not assets.
        found = [_tickers(part, at) for at in named]
        found = [each for each in found if len(each.names) <= max(rows // 2, 1)]
    else:
        found = [each for at in columns if len((each := _tickers(part, at)).names) > 1]
        few = [each for each in found if len(each.names) <= MOST_ASSETS]
        found = [each for each in found if each.position in named]
        found = found or [each for each in few if _tells_apart(each, timeline)] or few
    if not found:
        return None
    best, *others = sorted(found, key=lambda each: ranks[each.position] or 0)
    if any(len(set(codes)) < len(codes) for other in others for codes in _pairs(best, other)):
        raise InvalidDataError(
            "Several columns may say which asset a row is about, and they disagree, as when a "
            "ticker changes or is used again. Choose one with asset_column, best a permanent id: "
            f"{words.name_choices(each.heading for each in found)}.",
            "/asset_column",
        )
    if not stated and are_fields(best.names):
        raise InvalidDataError(
            f"{best.heading} names fields, not assets. Give each field a column of its own, or say "
            f"asset_column={best.heading} and choose one with columns.",
            "/asset_column",
        )
    return best


def reused_tickers(part: Part, tickers: Tickers) -> Iterator[Remark]:
    """Warns of a ticker that two securities have had, by a column of permanent ids."""
    for at, heading in enumerate(part.headings):
        if words.plain(heading.name) in _PERMANENT and at != tickers.position:
            for code in np.flatnonzero(np.bincount(_pairs(tickers, _tickers(part, at))[0]) > 1):
                name = tickers.names[code]
                yield Remark(_REUSED, True, f"{name} (see {heading.name})", name)


def _tickers(part: Part, at: int) -> Tickers:
    return Tickers(at, part.headings[at].name, *part.grid.distinct(at))


def _tells_apart(tickers: Tickers, timeline: Timeline) -> bool:
    pairs = tickers.codes[:200_000] * timeline.count + timeline.periods[:200_000]
    return len(pd.unique(pairs)) == len(pairs)


def _pairs(one: Tickers, other: Tickers) -> Indices:
    """The different pairs of codes, (2, pairs), among the rows that both columns name."""
    first, second = np.divmod(
        pd.unique(one.codes * len(other.names) + other.codes), len(other.names)
    )
    named = np.array([*map(bool, one.names)])[first] & np.array([*map(bool, other.names)])[second]
    return np.array([first[named], second[named]])
