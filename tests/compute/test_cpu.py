"""The sharing of tiles among threads."""

import pytest

from outpace.compute.cpu import _in_turn


@pytest.mark.parametrize(("threads", "tiles"), [(1, 1), (2, 2), (2, 17), (3, 16), (16, 21)])
def test_each_thread_starts_apart_and_would_reach_every_tile(threads, tiles):
    orders = [
        [_in_turn(turn, each, threads, tiles) for turn in range(tiles)] for each in range(threads)
    ]
    assert all(sorted(order) == list(range(tiles)) for order in orders)
    assert len({order[0] for order in orders}) == threads
