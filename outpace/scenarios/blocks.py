"""The stationary bootstrap's choice of rows: blocks of geometrically distributed length."""

import numpy as np
from numpy.typing import NDArray

from outpace.arrays import Integers
from outpace.compute.jit import kernel, stage
from outpace.compute.lanes import Lanes, filled, where
from outpace.compute.streams import path_seed, random_bits
from outpace.compute.tiles import LANES, tiles_for
from outpace.compute.work_items import WorkItem, own_rows

_LOW_HALF = 2**32 - 1


def restart_threshold(block_size: float) -> int:
    """The chance of a new block, out of 2^32."""
    return round(2**32 / block_size)


def resample_rows(
    periods: int, block_size: float, key: int, count: int, length: int = 0, first: int = 0
) -> NDArray[np.int64]:
    """The row numbers (count, length) of resamples of a history; by default at its own length.

    They are the paths of the stream `key` from `first` on.
    """
    tiles, length = tiles_for(count), length or periods
    rows = np.empty((tiles, length, LANES), np.int64)
    paths = first + np.arange(tiles * LANES).reshape(tiles, LANES)
    _draw_rows(rows, paths, np.uint64(key), restart_threshold(block_size), periods)
    return rows.transpose(0, 2, 1).reshape(-1, length)[:count]


@stage
def next_row(row: Lanes, seed: Lanes, period: int, threshold: int, length: int) -> Lanes:
    """The following row, or with chance 1 / block_size the start of a new block anywhere."""
    bits = random_bits(seed, period)
    anywhere = ((bits >> 32) * length) >> 32
    following = where(row + 1 < length, row + 1, 0)
    return where((bits & _LOW_HALF) < threshold, anywhere, following) if period else anywhere


@kernel
def _draw_rows(
    rows: Integers, paths: Integers, key: np.uint64, threshold: int, length: int
) -> None:
    for tile in range(len(rows)):
        item = WorkItem(tile, 0, None)
        seed, out = path_seed(key, paths, item), own_rows(rows, item)
        row = filled(seed, 0)
        for period in range(rows.shape[1]):
            out[period] = row = next_row(row, seed, period, threshold, length)
