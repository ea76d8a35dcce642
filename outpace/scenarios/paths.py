"""Paths of returns, cut into tiles."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from outpace.arrays import Floats
from outpace.compute.tiles import tiles_for


@dataclass(frozen=True)
class Paths:
    """Simple returns from one rebalancing date to the next, on `count` paths.

    `returns` has shape (tiles, steps, assets + 1 + signals, LANES). After the assets come the
    benchmark, then the signals known when the step begins. Lanes past `count` hold spare paths.
    """

    returns: Tensor
    count: int

    @property
    def tiles(self) -> int:
        return self.returns.shape[0]

    def first(self, count: int) -> "Paths":
        return Paths(self.returns[: tiles_for(count)], count)


def untile(tiled: Floats, count: int) -> Floats:
    """(tiles, ..., LANES) to (..., count)."""
    return np.moveaxis(tiled, 0, -2).reshape(*tiled.shape[1:-1], -1)[..., :count]
