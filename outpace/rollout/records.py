"""The named groups of values that stages pass to each other. A flag in them is 0 or 1."""

from typing import Any, NamedTuple

from outpace.compute.jit import stage
from outpace.compute.rows import Rows, skip
from outpace.rollout.layout import FEATURE_LIMITS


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


class OutputGradients(NamedTuple):
    """The loss's derivatives for the rollout's outputs, from which a backward pass starts.

    Each is a (rows, paths) tensor, or None if it is all 0; and inside the kernel, a `DateRows`.
    """

    wealth: Any = None
    deviations: Any = None
    final: Any = None


class Channels(NamedTuple):
    """The first row of each channel in a full record of one step, and the record's width.

    `drifted` and `weights` have a row for each asset, and `features` one for each input.
    """

    drifted: int
    weights: int
    features: int
    traded: int
    paid: int
    width: int


@stage
def channels(assets: int, features: int) -> Channels:
    """Lays out the record, for the kernel that writes it and for the code that reads it."""
    traded = 2 * assets + features
    return Channels(0, assets, 2 * assets, traded, traded + 1, traded + 2)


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
    """A row of the asset table, such as `layout.TRADING_RATE`."""
    return skip(network.table, row * network.assets)


@stage
def calendar_width(network: Network) -> int:
    return int(FEATURE_LIMITS + 2 * network.sizes[0])
