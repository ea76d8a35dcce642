"""A request's named limits on the weights, as a polytope."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from outpace.arrays import Floats
from outpace.data.sharing import shared
from outpace.errors import require_among
from outpace.specs.mandate import Bound, Constraints

POINTER = "/constraints"


@dataclass(frozen=True, eq=False)
class Polytope:
    """The weights that sum to 1, with shorts of at most `max_short` and `rows @ weights <= limits`.

    The rows are minus each asset, plus each asset, then the groups. `names` describes each.
    """

    rows: Floats
    limits: Floats
    names: list[str]
    max_short: float

    @property
    def assets(self) -> int:
        return int(self.rows.shape[1])

    @property
    def lower(self) -> Floats:
        return -self.limits[: self.assets]

    @property
    def upper(self) -> Floats:
        return self.limits[self.assets : 2 * self.assets]

    @property
    def is_only_the_cap(self) -> bool:
        loose = (self.lower <= -self.max_short).all() and (self.upper >= 1 + self.max_short).all()
        return bool(loose and len(self.rows) == 2 * self.assets)

    def excess(self, weights: Floats) -> Floats:
        """How far `weights` (..., assets, paths) lie past their worst limit; 0 or less inside."""
        groups = slice(2 * self.assets, None)
        excesses = [
            self.lower[:, None] - weights,
            weights - self.upper[:, None],
            self.rows[groups] @ weights - self.limits[groups, None],
            np.maximum(-weights, 0).sum(axis=-2, keepdims=True) - self.max_short,
        ]
        return np.asarray(np.max([each.max(axis=-2, initial=-1) for each in excesses], axis=0))


@shared
def read_limits(given: Constraints, assets: list[str]) -> Polytope:
    """The request's limits, for weights in the order of `assets`."""
    max_short, unit = given.max_long - 1, np.eye(len(assets))
    lows = _by_asset(given.min_weight, assets, "min_weight")
    highs = _by_asset(given.max_weight, assets, "max_weight")
    shortable = assets if given.shortable is None else given.shortable
    require_held(shortable, assets, f"{POINTER}/shortable")
    floors, ceilings = [], []
    for name in assets:
        floor = (
            (max_short, f"max_long {given.max_long:g}")
            if name in shortable
            else (0, f"no short in {name}")
        )
        if name in lows:
            floor = min(
                (-lows[name], f"{name} at least {lows[name]:g}"), floor, key=lambda each: each[0]
            )
        floors.append(floor)
        high = min(highs.get(name, np.inf), given.max_long)
        ceilings.append((high, f"{name} at most {high:g}"))
    rows, walls = [*-unit, *unit], floors + ceilings
    for name, group in sorted(given.groups.items()):
        require_held(group.assets, assets, f"{POINTER}/groups")
        for sign, bound, word in (-1, group.min_weight, "least"), (1, group.max_weight, "most"):
            if bound is not None:
                rows.append(sign * np.isin(assets, group.assets))
                walls.append((sign * bound, f"the group {name} at {word} {bound:g}"))
    limits, names = zip(*walls, strict=True)
    return Polytope(np.array(rows, float), np.array(limits, float), list(names), max_short)


def require_held(names: Iterable[str], assets: list[str], pointer: str | None = None) -> None:
    """Refuses any of `names` that the fund may not hold."""
    require_among(names, assets, "the assets that may be held", pointer)


def _by_asset(bound: Bound | None, assets: list[str], field: str) -> dict[str, float]:
    if isinstance(bound, dict):
        require_held(bound, assets, f"{POINTER}/{field}")
        return bound
    return {} if bound is None else dict.fromkeys(assets, bound)
