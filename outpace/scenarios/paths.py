"""Paths of returns, cut into tiles."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from outpace.arrays import Floats
from outpace.compute.tiles import LANES, tiles_for

_GROUP_BYTES, _MOST_IN_A_GROUP = 2**24, 1024


@dataclass(frozen=True)
class Paths:
    """Simple returns from one rebalancing date to the next, on `count` paths.

    `returns` has shape (tiles, steps, assets + 1 + signals, LANES). After the assets come the
    benchmark, then the signals known when the step begins. Lanes past `count` hold spare paths.
    With several `sets`, as from several histories, each has `count` paths and its own run of tiles.
    """

    returns: Tensor
    count: int
    sets: int = 1

    @property
    def tiles(self) -> int:
        """In each set."""
        return self.returns.shape[0] // self.sets

    def first(self, count: int) -> "Paths":
        """A view of the first `count` paths of the first set."""
        return Paths(self.returns[: tiles_for(count)], count)


def group_size(bytes_per_path: int) -> int:
    """Paths in a group: a training batch, or a power of two below it if paths are large."""
    fits = max(_GROUP_BYTES // bytes_per_path, LANES)
    return min(1 << fits.bit_length() - 1, _MOST_IN_A_GROUP)


def draw_in_groups(draw: Callable[[int], Tensor], size: int, count: int, first: int) -> Paths:
    """Paths `first` to `first + count`, for a sampler that makes whole groups of `size` paths.

    `draw` takes a group's number and gives its tiles. So a path depends on its own number alone,
    and not on where batches are cut.
    """
    tiles, offset = tiles_for(count), first % size
    groups = range(first // size, -(-(first + tiles * LANES) // size))
    returns = torch.cat([draw(each) for each in groups]) if len(groups) > 1 else draw(groups[0])
    returns = returns[offset // LANES :]
    if lane := offset % LANES:
        returns = torch.cat([returns[:tiles, ..., lane:], returns[1 : tiles + 1, ..., :lane]], -1)
    return Paths(returns[:tiles], count)


def untile(tiled: Floats, count: int) -> Floats:
    """(tiles, ..., LANES) to (..., count)."""
    return np.moveaxis(tiled, 0, -2).reshape(*tiled.shape[1:-1], -1)[..., :count]
