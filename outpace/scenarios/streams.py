"""Random numbers by SplitMix64 (Steele, Lea and Flood 2014), and the bootstrap's choice of rows.

Each draw is a function of the key, the path and the draw's number, so a path is the same in
whatever batch, and on whatever thread or device, it is drawn.
"""

import numpy as np
from numpy.typing import NDArray

from outpace.arrays import Integers
from outpace.rollout.jit import kernel, stage
from outpace.rollout.lanes import Lanes, filled, where
from outpace.rollout.layout import LANES, tiles_for
from outpace.rollout.records import Seat, own_rows

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER, _SECOND_MIXER = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_LOW_HALF = 2**32 - 1


def stream_key(seed: int, stream: int) -> int:
    """The key of one of the separate random streams that a seed gives."""
    return int(
        np.random.SeedSequence(seed, spawn_key=[int(stream)]).generate_state(1, np.uint64)[0]
    )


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
def path_seed(key: np.uint64, paths: Integers, seat: Seat) -> Lanes:
    """`paths` (tiles, LANES) holds each path's number in the stream."""
    return _mix(own_rows(paths, seat)[0] * _GAMMA + key)


@stage
def random_bits(seed: Lanes, number: int) -> Lanes:
    return _mix(seed + np.uint64(number) * _GAMMA)


@stage
def next_row(row: Lanes, seed: Lanes, period: int, threshold: int, length: int) -> Lanes:
    """The following row, or with chance 1 / block_size the start of a new block anywhere."""
    bits = random_bits(seed, period)
    anywhere = ((bits >> 32) * length) >> 32
    following = where(row + 1 < length, row + 1, 0)
    return where((bits & _LOW_HALF) < threshold, anywhere, following) if period else anywhere


@stage
def _mix(state: Lanes) -> Lanes:
    state = (state ^ (state >> 30)) * _FIRST_MIXER
    state = (state ^ (state >> 27)) * _SECOND_MIXER
    return state ^ (state >> 31)


@kernel
def _draw_rows(
    rows: Integers, paths: Integers, key: np.uint64, threshold: int, length: int
) -> None:
    for tile in range(len(rows)):
        seat = Seat(tile, 0, None)
        seed, out = path_seed(key, paths, seat), own_rows(rows, seat)
        row = filled(seed, 0)
        for period in range(rows.shape[1]):
            out[period] = row = next_row(row, seed, period, threshold, length)
