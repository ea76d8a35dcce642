"""The named groups of values that stages pass to each other. A flag in them is 0 or 1."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from outpace.arrays import Floats
from outpace.rollout.jit import stage
from outpace.rollout.layout import FEATURE_LIMITS, LANES
from outpace.rollout.rows import Rows, lane_rows, skip

Program = Callable[..., None]
"""A stage that takes a `Seat` and then arrays and numbers, and does that seat's share of work."""


class Seat(NamedTuple):
    """The paths that one call of a program works on: a `lane` of a `tile`, or with None all of it.

    `slot` numbers its scratch memory.
    """

    tile: int
    slot: int
    lane: int | None


class Network(NamedTuple):
    """An `Architecture` and its parameters. `equalities` is -1 where there is no region."""

    parameters: Rows
    sizes: Rows
    depth: int
    table: Rows
    head: int
    assets: int
    max_short: float
    signals: int
    sees_holdings: int
    equalities: int
    walls: int


class Account(NamedTuple):
    """Opening wealth, the yearly management fee, and which of the table's rates are in use."""

    opening: float
    management: float
    pays_trading: int
    pays_borrow: int


class Scratch(NamedTuple):
    """The values of one step, or their derivatives. `outputs` is the tail of `units`.

    Weights pass from `aims` through `blended` and `offsets` to `weights`. Where a stage is not in
    use, its result is the same rows as its input.
    """

    units: Rows
    outputs: Rows
    aims: Rows
    blended: Rows
    offsets: Rows
    weights: Rows
    holdings: Rows


class Track(NamedTuple):
    """A seat's part of a (dates, paths) array: its value at date k is `rows[k * stride]`."""

    rows: Rows
    stride: int


class Seeds(NamedTuple):
    """The loss's derivatives for the rollout's outputs, where a backward pass begins.

    Each is a (rows, paths) tensor, or None if it is all 0; and inside the kernel, a `Track`.
    """

    wealth: Any = None
    misses: Any = None
    final: Any = None


ASSET_ROWS = 5
"""How many fields of `Scratch` have a row for each asset."""


@stage
def own_rows(tiled: NDArray[Any], seat: Seat) -> Rows:
    """The seat's part of a (tiles, ..., LANES) array."""
    return lane_rows(tiled[seat.tile], seat.lane)


@stage
def own_memory(memory: Floats, seat: Seat) -> Rows:
    return lane_rows(memory[seat.slot], seat.lane)


@stage
def track(array: Floats, seat: Seat) -> Track:
    """The seat's part of a (dates, paths) array. A single row serves for every date."""
    stride = array.shape[1] // LANES if len(array) > 1 else 0
    return Track(skip(lane_rows(array, seat.lane), seat.tile), stride)


@stage
def carve_scratch(memory: Rows, network: Network) -> tuple[Scratch, Rows]:
    """Lays a `Scratch` over the start of `memory`, and returns the memory that is left."""
    outputs, assets = memory, network.assets
    for layer in range(network.depth):
        outputs = skip(outputs, network.sizes[layer])
    aims = skip(outputs, network.sizes[network.depth])
    blended = skip(aims, assets if network.sees_holdings else 0)
    offsets = skip(blended, assets if network.equalities >= 0 else 0)
    weights = skip(offsets, assets if network.equalities >= 0 else 0)
    holdings = skip(weights, assets)
    scratch = Scratch(memory, outputs, aims, blended, offsets, weights, holdings)
    return scratch, skip(holdings, assets)


@stage
def table_row(network: Network, row: int) -> Rows:
    return skip(network.table, row * network.assets)


@stage
def calendar_width(network: Network) -> int:
    return int(FEATURE_LIMITS + 2 * network.sizes[0])
