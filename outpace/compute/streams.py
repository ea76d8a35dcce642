"""Random numbers by SplitMix64 (Steele, Lea and Flood 2014).

Each draw is a function of the key, the path and the draw's number, so a path is the same in
whatever batch, and on whatever thread or device, it is drawn.
"""

import numpy as np

from outpace.arrays import Integers
from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes
from outpace.compute.work_items import WorkItem, own_rows

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER, _SECOND_MIXER = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def stream_key(seed: int, stream: int) -> int:
    """The key of one of the separate random streams that a seed gives."""
    return int(
        np.random.SeedSequence(seed, spawn_key=[int(stream)]).generate_state(1, np.uint64)[0]
    )


@stage
def path_seed(key: np.uint64, paths: Integers, item: WorkItem) -> Lanes:
    """`paths` (tiles, LANES) holds each path's number in the stream."""
    return _mix(own_rows(paths, item)[0] * _GAMMA + key)


@stage
def random_bits(seed: Lanes, number: int) -> Lanes:
    """Draw `number` of a path's stream: 64 random bits."""
    return _mix(seed + np.uint64(number) * _GAMMA)


@stage
def _mix(state: Lanes) -> Lanes:
    state = (state ^ (state >> 30)) * _FIRST_MIXER
    state = (state ^ (state >> 27)) * _SECOND_MIXER
    return state ^ (state >> 31)
