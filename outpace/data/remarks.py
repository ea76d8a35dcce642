"""What was noticed about a data set, kept so that a job hears only of what it uses."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

GAPS = "The data set has gaps"
EXCESS = "These look like excess returns, which cannot be held until risk_free is added to them"
CARRIED = "These columns kept their last value on days when their market was closed"
SPANS_GAP = "These returns reach back over a gap, so jobs and compounding take them as gaps too"
UNFINISHED = "The last row covers only part of its period, and counts as a whole one"
# These texts are stored with data sets, and the code finds its remarks again by them.

_MOST_PLACES = 40


@dataclass(frozen=True)
class Remark:
    """Remarks with the same `text` make one note, which lists each one's `place` after a colon.

    Attributes:
        warns: Whether it casts doubt on results, and so goes into a job's warnings.
        asset: The column that it is about, if only one.
        at: The label of the row that it is about, if only one.
    """

    text: str
    warns: bool = True
    place: str = ""
    asset: str | None = None
    at: Any = None

    def is_about(self, assets: Container[str], first: str | int, last: str | int) -> bool:
        """Whether it concerns any of `assets`, from the row labelled `first` to `last`."""
        chosen = self.asset is None or self.asset in assets
        return chosen and (self.at is None or first <= self.at <= last)

    def renaming(self, old: str, new: str) -> "Remark":
        """The remark after its asset is renamed. A `place` has that name at its start or end."""
        if self.asset != old:
            return self
        place = re.sub(
            f"^{re.escape(old)}(?= at |$)|(?<= of ){re.escape(old)}$", lambda _: new, self.place
        )
        return replace(self, place=place, asset=new)


def redated(
    remarks: Sequence[Remark], old: Sequence[object], new: Sequence[object]
) -> list[Remark]:
    """Moves remarks on the rows labelled `old` to those labelled `new`, and drops other rows'."""
    moved = dict(zip(old, new, strict=True)) | {None: None}
    return [replace(remark, at=moved[remark.at]) for remark in remarks if remark.at in moved]


def as_notes(
    remarks: Iterable[Remark], assets: Container[str], first: str | int, last: str | int
) -> tuple[str, ...]:
    """The notes on `assets` from the row labelled `first` to that labelled `last`."""
    places: dict[str, dict[str, None]] = {}
    for remark in remarks:
        if remark.is_about(assets, first, last):
            places.setdefault(remark.text, {})[remark.place] = None
    return tuple(_sentence(text, [*filter(None, listed)]) for text, listed in places.items())


def _sentence(text: str, places: list[str]) -> str:
    if not places:
        return text
    rest = f" and {len(places) - _MOST_PLACES:,} more" if len(places) > _MOST_PLACES else ""
    return f"{text}: {', '.join(places[:_MOST_PLACES])}{rest}."
