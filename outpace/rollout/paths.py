"""Paths of returns, cut into tiles."""

from dataclasses import dataclass

from torch import Tensor

from outpace.rollout.layout import tiles_for


@dataclass(frozen=True)
class Paths:
    """Simple returns from one rebalancing date to the next, on `count` paths.

    `returns` has shape (tiles, steps, assets + 1 + signals, LANES). After the assets come the
    benchmark, then the signals known when the step begins. Lanes past `count` hold spare paths.
    """

    returns: Tensor
    count: int

    def first(self, count: int) -> "Paths":
        return Paths(self.returns[: tiles_for(count)], count)


def untile(tiled: Tensor, count: int) -> Tensor:
    """(tiles, ..., LANES) to (..., count)."""
    return tiled.movedim(0, -2).flatten(-2)[..., :count]
