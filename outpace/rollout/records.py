"""The named groups of values that stages pass to each other."""

from typing import NamedTuple

from outpace.rollout.jit import stage
from outpace.rollout.layout import FEATURE_LIMITS
from outpace.rollout.rows import Rows, skip


class Shape(NamedTuple):
    """The plain numbers of an `Architecture`. `equalities` is -1 where there is no region."""

    head: int
    assets: int
    max_short: float
    signals: int
    sees_holdings: bool
    equalities: int
    walls: int


class Network(NamedTuple):
    parameters: Rows
    sizes: Rows
    depth: int
    table: Rows
    head: int
    assets: int
    max_short: float
    signals: int
    sees_holdings: bool
    equalities: int
    walls: int


class Account(NamedTuple):
    """Opening wealth, the yearly management fee, and which of the table's rates are in use."""

    opening: float
    management: float
    pays_trading: bool
    pays_borrow: bool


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
    """One tile's part of a (dates, paths) array: its value at date k is `rows[k * stride]`."""

    rows: Rows
    stride: int


ASSET_ROWS = 5
"""How many fields of `Scratch` have a row for each asset."""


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
