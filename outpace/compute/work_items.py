"""The share of a launch that one call of a program works on, and its part of each array."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from outpace.arrays import Floats
from outpace.compute.jit import stage
from outpace.compute.rows import Rows, lane_rows, skip
from outpace.compute.tiles import LANES

Program = Callable[..., None]
"""A stage that takes a `WorkItem`, then arrays and numbers, and does the work of that item."""


class WorkItem(NamedTuple):
    """The paths that one call of a program works on: a `lane` of a `tile`, or with None all of it.

    `slot` numbers its scratch memory.
    """

    tile: int
    slot: int
    lane: int | None


class DateRows(NamedTuple):
    """A item's part of a (dates, paths) array: its value at date k is `rows[k * stride]`."""

    rows: Rows
    stride: int


@stage
def own_rows(tiled: NDArray[Any], item: WorkItem) -> Rows:
    """The item's part of a (tiles, ..., LANES) array."""
    return lane_rows(tiled[item.tile], item.lane)


@stage
def own_memory(memory: Floats, item: WorkItem) -> Rows:
    """The item's part of the scratch memory (slots, rows, LANES)."""
    return lane_rows(memory[item.slot], item.lane)


@stage
def date_rows(array: Floats, item: WorkItem) -> DateRows:
    """The item's part of a (dates, paths) array. A single row serves for every date."""
    stride = array.shape[1] // LANES if len(array) > 1 else 0
    return DateRows(skip(lane_rows(array, item.lane), item.tile), stride)
