"""A network as the kernels take it. They check no index, so its shapes are checked here."""

from typing import Any

import numpy as np

from outpace.arrays import Floats
from outpace.compute.jit import stage
from outpace.compute.rows import numbers
from outpace.mandate.costs import CostRates
from outpace.rollout import layout
from outpace.rollout.layout import FEATURE_LIMITS, Architecture
from outpace.rollout.records import ASSET_ROWS, FlatNetwork


def check_fit(network: Architecture, parameters: Any, calendar: Floats) -> None:
    """Raises ValueError unless the parameters and the calendar are those of such a network."""
    if parameters.shape[-1] != network.parameter_count:
        raise ValueError("The parameters do not fit the network.")
    if calendar.shape[-1] != FEATURE_LIMITS + 2 * network.features:
        raise ValueError("The calendar does not fit the network.")


def scratch_rows(network: Architecture) -> int:
    """How many rows of memory one `Scratch` needs, at most."""
    return network.features + sum(network.hidden) + (ASSET_ROWS + 2) * network.assets + 1


def cost_table(costs: CostRates, assets: int) -> Floats:
    """An asset table with only its rates of cost filled in."""
    table = np.zeros((layout.MATRICES, assets))
    table[layout.TRADING_RATE], table[layout.BORROW_RATE] = costs.trading, costs.borrow
    return table


def asset_table(
    network: Architecture, costs: CostRates, initial_weights: Floats | float = 0.0
) -> Floats:
    """The costs and limits by asset, in the rows that `layout` names."""
    table = cost_table(costs, network.assets)
    table[layout.INITIAL_WEIGHT] = initial_weights
    if not (region := network.region):
        table[layout.LOWER], table[layout.UPPER] = 1 - network.max_long, network.max_long
        return table
    table[layout.LOWER], table[layout.UPPER] = region.lower, region.upper
    table[layout.PER_FALL], table[layout.PER_RISE] = region.per_fall, region.per_rise
    table[layout.ANCHOR] = region.anchor
    return np.vstack([table, region.equalities, region.walls])


def shape_of(network: Architecture) -> tuple[Any, ...]:
    """The fields of `FlatNetwork` from `head` on. Numba is far slower to type a named tuple."""
    region = network.region
    return (
        int(network.head),
        network.assets,
        network.max_long - 1.0,
        network.features - layout.STATE_FEATURES,
        int(network.banded),
        *((len(region.equalities), len(region.walls)) if region else (-1, 0)),
    )


@stage
def as_network(parameters: Floats, sizes: Any, table: Floats, shape: Any) -> FlatNetwork:
    """The kernel's view of its arguments. `shape` comes from `shape_of`."""
    return FlatNetwork(numbers(parameters), numbers(sizes), len(sizes) - 1, numbers(table), *shape)
