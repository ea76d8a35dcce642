"""In a long table, which asset each row is about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outpace.data.panel import MOST_ASSETS
from outpace.data.reading import words
from outpace.data.reading.grid import Table, distinct
from outpace.data.reading.headers import Heading, are_fields
from outpace.data.reading.timeline import Timeline
from outpace.data.reading.words import name_choices
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError

_SPLICED = "These names cover more than one security, whose histories are joined"
_PERMANENT = "permno", "gvkey", "secid"


@dataclass(frozen=True)
class Owners:
    """Row k is about `names[codes[k]]`. A name may be empty."""

    column: str
    names: list[str]
    codes: NDArray[np.intp]


def find_owners(
    table: Table, timeline: Timeline, candidates: dict[int, str], stated: bool
) -> Owners | None:
    """None for a table with a row a date. `candidates` are names of columns, by position."""
    ranks = {at: words.asset_rank(name) for at, name in candidates.items()}
    # With no date repeated, only a column such as "ticker" makes it a long table.
    if not stated and timeline.count == len(table.rows):
        candidates = {at: name for at, name in candidates.items() if ranks[at] is not None}
    found = {at: Owners(name, *distinct(table.columns[at])) for at, name in candidates.items()}
    if not stated:
        found = _likeliest(found, timeline)
    if not found:
        return None
    best, *others = (found[at] for at in sorted(found, key=lambda at: ranks[at] or 0))
    if any(not _agree(best, other) for other in others):
        raise InvalidDataError(
            "Several columns may say which asset a row is about, and they disagree, as when a "
            "ticker changes or is used again. Choose one with asset_column, best a permanent id: "
            f"{name_choices(each.column for each in found.values())}.",
            "/asset_column",
        )
    if not stated and are_fields(best.names):
        raise InvalidDataError(
            f"{best.column} names fields, not assets. Give each field a column of its own, or say "
            f"asset_column={best.column} and choose one with columns.",
            "/asset_column",
        )
    return best


def _likeliest(found: dict[int, Owners], timeline: Timeline) -> dict[int, Owners]:
    """Those with a name such as "ticker"; else those that tell the rows of one date apart."""
    rows = len(timeline.periods)
    if timeline.count == rows:  # One that differs in nearly every row labels rows, not assets.
        return {at: each for at, each in found.items() if len(each.names) <= max(rows // 2, 1)}
    varying = {at: each for at, each in found.items() if len(each.names) > 1}
    named = {at: each for at, each in varying.items() if words.asset_rank(each.column) is not None}
    few = {at: each for at, each in varying.items() if len(each.names) <= MOST_ASSETS}
    return named or {at: each for at, each in few.items() if _tells_apart(each, timeline)} or few


def _tells_apart(owners: Owners, timeline: Timeline) -> bool:
    some = slice(200_000)
    pairs = owners.codes[some] * timeline.count + timeline.periods[some]
    return len(np.unique(pairs)) == len(pairs)


def _pairs(one: Owners, other: Owners) -> NDArray[np.intp]:
    """The different pairs of codes, among the rows that both name."""
    named = (
        np.array([*map(bool, one.names)])[one.codes]
        & np.array([*map(bool, other.names)])[other.codes]
    )
    pairs = np.unique((one.codes * len(other.names) + other.codes)[named])
    return np.array(np.divmod(pairs, len(other.names)))


def _agree(one: Owners, other: Owners) -> bool:
    return all(len(np.unique(codes)) == len(codes) for codes in _pairs(one, other))


def splices(table: Table, owners: Owners, headings: Sequence[Heading]) -> Iterator[Remark]:
    """Warns of a ticker that two companies have had."""
    for heading, column in zip(headings, table.columns, strict=True):
        if words.plain(heading.name) in _PERMANENT and heading.name != owners.column:
            codes = _pairs(owners, Owners(heading.name, *distinct(column)))[0]
            for code in np.flatnonzero(np.bincount(codes) > 1):
                name = owners.names[code]
                yield Remark(_SPLICED, True, f"{name} (see {heading.name})", name)
