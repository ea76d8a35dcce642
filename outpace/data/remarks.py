"""What was noticed about a data set, kept so that a job hears only of what it uses."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from typing import Any

GAPS = "The data set has gaps"
EXCESS = "These look like excess returns, which cannot be held until risk_free is added to them"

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
        chosen = self.asset is None or self.asset in assets
        return chosen and (self.at is None or first <= self.at <= last)

    def renaming(self, old: str, new: str) -> "Remark":
        """A `place` has the name of its asset at one end."""
        if self.asset != old:
            return self
        place = re.sub(
            f"^{re.escape(old)}(?= at |$)|(?<= of ){re.escape(old)}$", lambda _: new, self.place
        )
        return replace(self, place=place, asset=new)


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
