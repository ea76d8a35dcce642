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
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError

_REUSED = "These names cover more than one security, whose histories are joined"
_PERMANENT = "permno", "gvkey", "secid"


@dataclass(frozen=True)
class Tickers:
    """Row k is about `names[codes[k]]`, says the column at `position`. A name may be empty."""

    position: int
    names: list[str]
    codes: Indices


def label_columns(part: Part) -> list[int]:
    """Those that may say which asset a row is about: text, or whole numbers called an id."""
    if stated := part.options.asset_column:
        return find_column(part.names([*part.figures, *part.texts]), stated, "asset_column")
    ids = [at for at, name in part.names(part.figures).items() if words.may_be_numbered(name)]
    whole = [at for at in ids if Kind.NUMBER not in kinds_of(part.grid[:20].cells([at]))]
    return sorted([*part.texts, *whole])


def find_tickers(part: Part, columns: list[int]) -> Tickers | None:
    """The best of the label `columns`; None for a table with a row a date."""
    headings, stated = part.names(columns), part.options.asset_column
    ranks = {at: words.asset_rank(name) for at, name in headings.items()}
    found = [
        Tickers(at, *part.grid.distinct(at)) for at in sorted(ranks, key=lambda at: -ranks[at])
    ]
    named, rows = [each for each in found if ranks[each.position]], len(part.grid)
    if not stated and part.timeline.count == rows:
        # No date repeats. A column that differs in nearly every row labels rows, not assets.
        found = [each for each in named if len(each.names) <= max(rows // 2, 1)]
    elif not stated:
        found = [each for each in found if 1 < len(each.names) <= MOST_ASSETS]
        named = [each for each in named if len(each.names) > 1]
        found = named or [each for each in found if _tells_apart(each, part)] or found
    if not found:
        return None
    best, *others = found
    if any(_shared(best, other) or _shared(other, best) for other in others):
        raise InvalidDataError(
            "Several columns may say which asset a row is about, and they disagree, as when a "
            "ticker changes or is used again. Choose one with asset_column, best a permanent id: "
            f"{words.name_choices(headings[each.position] for each in found)}.",
            "/asset_column",
        )
    if not stated and are_fields(best.names):
        raise InvalidDataError(
            f"{headings[best.position]} names fields, not assets. Give each field a column of its "
            f"own, or say asset_column={headings[best.position]} and choose one with columns.",
            "/asset_column",
        )
    return best


def reused_tickers(part: Part, tickers: Tickers) -> Iterator[Remark]:
    """Warns of a ticker that two securities have had, by a column of permanent ids."""
    for at, heading in enumerate(part.headings):
        if words.plain(heading.name) in _PERMANENT and at != tickers.position:
            for name in _shared(tickers, Tickers(at, *part.grid.distinct(at))):
                yield Remark(_REUSED, True, f"{name} (see {heading.name})", name)


def _tells_apart(tickers: Tickers, part: Part) -> bool:
    pairs = tickers.codes[:200_000] * part.timeline.count + part.timeline.periods[:200_000]
    return len(pd.unique(pairs)) == len(pairs)


def _shared(one: Tickers, other: Tickers) -> list[str]:
    """The names in `one` that stand beside more than one name in `other`."""
    pairs = np.divmod(pd.unique(one.codes * len(other.names) + other.codes), len(other.names))
    counts = np.bincount(pairs[0][np.array([*map(bool, other.names)])[pairs[1]]])
    return [*filter(None, (one.names[code] for code in np.flatnonzero(counts > 1)))]
