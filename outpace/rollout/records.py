"""The named groups of values that stages pass to each other. A flag in them is 0 or 1."""

from typing import Any, NamedTuple

from outpace.compute.jit import stage
from outpace.compute.rows import Rows, skip
from outpace.rollout.layout import FEATURE_LIMITS


class FlatNetwork(NamedTuple):
    """An `Architecture` and its parameters. `equalities` is -1 where there is no region."""

    parameters: Rows
    sizes: Rows
    depth: int
    table: Rows
    head: int
    assets: int
    max_short: float
    signals: int
    banded: int
    equalities: int
    walls: int


class Account(NamedTuple):
    """Opening wealth, the yearly management fee, and which parts of the accounts are kept."""

    opening: float
    management: float
    pays_trading: int
    pays_borrow: int
    counts_trades: int


class Scratch(NamedTuple):
    """The values of one step, or their derivatives. `outputs` is the tail of `units`.

    The limits take `proposed` through `offsets` to `aims`. With bands, the holdings' offsets from
    those are `clipped` and give `banded`, which the limits take through `band_offsets` to
    `limited`, and that becomes `weights`.
    Where a stage is not in use, its result is the same rows as its input.
    """

    units: Rows
    outputs: Rows
    proposed: Rows
    offsets: Rows
    aims: Rows
    clipped: Rows
    banded: Rows
    band_offsets: Rows
    limited: Rows
    weights: Rows
    holdings: Rows


class OutputGradients(NamedTuple):
    """The loss's derivatives for the rollout's outputs, from which a backward pass starts.

    Each is a (rows, paths) tensor, or None if it is all 0; and inside the kernel, a `DateRows`.
    """

    wealth: Any = None
    totals: Any = None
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


ASSET_ROWS = 9
"""How many fields of `Scratch` have a row for each asset."""


@stage
def carve_scratch(memory: Rows, network: FlatNetwork) -> tuple[Scratch, Rows]:
    """Lays a `Scratch` over the start of `memory`, and returns the memory that is left."""
    outputs, assets = memory, network.assets
    for layer in range(network.depth):
        outputs = skip(outputs, network.sizes[layer])
    limits, bands = assets * (network.equalities >= 0), assets * network.banded
    proposed = skip(outputs, network.sizes[network.depth])
    offsets, aims = skip(proposed, limits), skip(proposed, 2 * limits)
    clipped, banded = skip(aims, bands), skip(aims, 2 * bands)
    band_offsets = skip(banded, limits * network.banded)
    limited = skip(band_offsets, limits * network.banded)
    weights = skip(limited, bands * has_limits(network))
    holdings = skip(weights, assets)
    scratch = Scratch(
        memory,
        outputs,
        proposed,
        offsets,
        aims,
        clipped,
        banded,
        band_offsets,
        limited,
        weights,
        holdings,
    )
    return scratch, skip(holdings, assets)


@stage
def has_limits(network: FlatNetwork) -> bool:
    """Whether there is a leverage cap to apply, or a region."""
    return network.max_short > 0 or network.equalities >= 0


@stage
def table_row(network: FlatNetwork, row: int) -> Rows:
    """A row of the asset table, such as `layout.TRADING_RATE`."""
    return skip(network.table, row * network.assets)


@stage
def calendar_width(network: FlatNetwork) -> int:
    """The number of columns in a row of the calendar."""
    return int(FEATURE_LIMITS + 2 * network.sizes[0])
