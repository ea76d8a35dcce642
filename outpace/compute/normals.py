"""Standard normal numbers, drawn on the device."""

import math

import numpy as np
import torch
from torch import Tensor

from outpace.arrays import Floats, Integers
from outpace.compute.jit import stage
from outpace.compute.lanes import to_float32
from outpace.compute.launch import launch
from outpace.compute.streams import path_seed, random_bits
from outpace.compute.tiles import LANES, tiles_for
from outpace.compute.work_items import WorkItem, own_rows

_BITS = 24  # All that float32 holds. The normals reach 5.4 standard deviations.
_LEVELS = float(2**_BITS)


def path_numbers(count: int, first: int, device: str) -> Tensor:
    """(tiles, LANES), from `first` on."""
    return torch.arange(first, first + tiles_for(count) * LANES, device=device).view(-1, LANES)


def normals(key: int, paths: Tensor, rows: int) -> Tensor:
    """(tiles, rows, LANES), by inverting the distribution function."""
    drawn = paths.new_empty(len(paths), rows, LANES, dtype=torch.float32)
    launch(_draw_uniforms, drawn, paths, np.uint64(key))
    return drawn.erfinv_().mul_(math.sqrt(2))


@stage
def _draw_uniforms(item: WorkItem, drawn: Floats, paths: Integers, key: np.uint64) -> None:
    """Evenly between -1 and 1, and never on either."""
    seed, out = path_seed(key, paths, item), own_rows(drawn, item)
    for row in range(drawn.shape[1]):
        level = to_float32(random_bits(seed, row) >> (64 - _BITS))
        out[row] = (level - _LEVELS / 2 + 0.5) * (2 / _LEVELS)
