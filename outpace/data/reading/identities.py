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
    remarks: tuple[Remark, ...] = ()


def find_owners(
    table: Table, timeline: Timeline, candidates: dict[int, str], stated: bool
) -> Owners | None:
    """None for a table with a row a date. `candidates` are names of columns, by position."""
    ranked = {
        at: rank for at, name in candidates.items() if (rank := words.asset_rank(name)) is not None
    }
    repeats = timeline.count < len(table.rows)
    if not (stated or repeats):
        # With no date repeated, only a column such as "ticker" makes it a long table.
        candidates = {at: candidates[at] for at in ranked}
    found = {at: Owners(name, *distinct(table.columns[at])) for at, name in candidates.items()}
    if not stated:
        most = MOST_ASSETS if repeats else max(len(table.rows) // 2, 1)
        found = {
            at: each
            for at, each in found.items()
            if repeats < len(each.names) <= most or (at in ranked and repeats)
        }
        telling = {at: each for at, each in found.items() if _tells_apart(each, timeline)}
        found = (
            {
                at: each
                for at, each in found.items()
                if at in ranked and (at in telling or len(each.names) > 1)
            }
            or telling
            or found
        )
    if not found:
        return None
    best, *others = (found[at] for at in sorted(found, key=lambda at: ranked.get(at, 0)))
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
