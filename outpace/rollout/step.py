"""The wealth step, and a tile of paths run forwards and backwards through it.

A step is: observe the state, decide the weights, grow. Money is in units of the initial wealth.
The backward pass keeps no tape: it decides again from the stored wealth, which is cheaper than
writing the activations out and reading them back.
"""

from typing import NamedTuple

from outpace.rollout.heads import activate, activate_adjoint
from outpace.rollout.jit import stage
from outpace.rollout.lanes import Lanes, filled, maximum, minimum, where
from outpace.rollout.layers import feed_forward, feed_forward_adjoint
from outpace.rollout.layout import (
    CALENDAR_COLUMNS,
    CLOCK,
    GAP,
    GAP_HIGH,
    GAP_LOW,
    GAP_SCALE,
    LEVEL,
    LEVEL_HIGH,
    LEVEL_LOW,
    LEVEL_SCALE,
    TARGET,
    TIME,
    USUAL_LEVEL,
)
from outpace.rollout.rows import Rows, prefetch, skip

_SMALLEST_TARGET = 1e-12  # A leveraged benchmark can be ruined too.


class Network(NamedTuple):
    parameters: Rows
    sizes: Rows
    depth: int
    head: int
    assets: int
    max_short: float


class Scratch(NamedTuple):
    """The values of one decision, or their derivatives. `outputs` is the tail of `units`."""

    units: Rows
    outputs: Rows
    weights: Rows


class Track(NamedTuple):
    """One tile's part of a (dates, paths) array: its value at date k is `rows[k * stride]`."""

    rows: Rows
    stride: int


@stage
def carve_scratch(memory: Rows, network: Network) -> tuple[Scratch, Rows]:
    """Lays a `Scratch` over the start of `memory`, and returns the memory that is left."""
    outputs = memory
    for layer in range(network.depth):
        outputs = skip(outputs, network.sizes[layer])
    weights = skip(outputs, network.sizes[network.depth])
    return Scratch(memory, outputs, weights), skip(weights, network.assets)


@stage
def observe(date: Rows, wealth: Lanes, benchmark: Lanes, features: Rows) -> Lanes:
    """The paper's state (t, W, benchmark W), rescaled. Returns d gap / d wealth.

    The gap is the distance from the elevated target, as a share of it. The level places the
    benchmark within (-1, 1) about its usual value. Both are held within the date's limits.
    """
    per_target = 1.0 / maximum(benchmark * date[TARGET], _SMALLEST_TARGET)
    gap = (wealth * per_target - 1.0) * date[GAP_SCALE]
    level = (benchmark - date[USUAL_LEVEL]) / (benchmark + date[USUAL_LEVEL]) * date[LEVEL_SCALE]
    features[TIME] = date[CLOCK]
    features[GAP] = minimum(maximum(gap, date[GAP_LOW]), date[GAP_HIGH])
    features[LEVEL] = minimum(maximum(level, date[LEVEL_LOW]), date[LEVEL_HIGH])
    return where(features[GAP] == gap, per_target * date[GAP_SCALE], 0.0)


@stage
def decide(network: Network, scratch: Scratch) -> Lanes:
    """From the features to the weights (3.8). Returns what `decide_adjoint` needs."""
    feed_forward(network.parameters, network.sizes, network.depth, scratch.units)
    return activate(
        network.head, scratch.outputs, scratch.weights, network.assets, network.max_short
    )


@stage
def decide_adjoint(
    network: Network, d_parameters: Rows, scratch: Scratch, d_scratch: Scratch, short: Lanes
) -> None:
    activate_adjoint(
        network.head,
        scratch.outputs,
        d_scratch.outputs,
        scratch.weights,
        d_scratch.weights,
        network.assets,
        network.max_short,
        short,
    )
    feed_forward_adjoint(
        network.parameters,
        d_parameters,
        network.sizes,
        network.depth,
        scratch.units,
        d_scratch.units,
    )


@stage
def portfolio_return(weights: Rows, returns: Rows, assets: int) -> Lanes:
    total = filled(weights, 0.0)
    for asset in range(assets):
        total += weights[asset] * returns[asset]
    return total


@stage
def grow(wealth: Lanes, rate: Lanes) -> Lanes:
    """Equation 5.7 with limited liability: wealth stops at 0, and stays there."""
    return maximum(wealth + wealth * rate, 0.0)


@stage
def grow_adjoint(wealth: Lanes, rate: Lanes, d_grown: Lanes) -> tuple[Lanes, Lanes]:
    d_grown = where(grow(wealth, rate) > 0.0, d_grown, 0.0)
    return d_grown + d_grown * rate, d_grown * wealth


@stage
def run_forward(
    network: Network,
    calendar: Rows,
    returns: Rows,
    steps: int,
    wealths: Track,
    benchmarks: Track,
    memory: Rows,
) -> None:
    scratch, _ = carve_scratch(memory, network)
    assets = network.assets
    wealth = benchmark = filled(returns, 1.0)
    wealths.rows[0], benchmarks.rows[0] = wealth, benchmark
    for step in range(steps):
        # A track's rows lie too far apart for the processor to see the next one coming.
        prefetch(wealths.rows, (step + 1) * wealths.stride)
        prefetch(benchmarks.rows, (step + 1) * benchmarks.stride)
        period = skip(returns, step * (assets + 1))
        observe(skip(calendar, step * CALENDAR_COLUMNS), wealth, benchmark, scratch.units)
        decide(network, scratch)
        wealth = grow(wealth, portfolio_return(scratch.weights, period, assets))
        benchmark = grow(benchmark, period[assets])
        wealths.rows[(step + 1) * wealths.stride] = wealth
        benchmarks.rows[(step + 1) * benchmarks.stride] = benchmark


@stage
def run_backward(
    network: Network,
    d_parameters: Rows,
    calendar: Rows,
    returns: Rows,
    steps: int,
    wealths: Track,
    benchmarks: Track,
    d_wealths: Track,
    memory: Rows,
) -> None:
    """Equations 5.6 to 5.10 in reverse mode."""
    scratch, memory = carve_scratch(memory, network)
    d_scratch, _ = carve_scratch(memory, network)
    assets = network.assets
    d_wealth = filled(returns, 0.0)
    for step in range(steps - 1, -1, -1):
        for track in wealths, benchmarks, d_wealths:
            prefetch(track.rows, max(step - 1, 0) * track.stride)
        period, date = skip(returns, step * (assets + 1)), skip(calendar, step * CALENDAR_COLUMNS)
        wealth = wealths.rows[step * wealths.stride]
        slope = observe(date, wealth, benchmarks.rows[step * benchmarks.stride], scratch.units)
        short = decide(network, scratch)

        d_grown = d_wealth + d_wealths.rows[(step + 1) * d_wealths.stride]
        rate = portfolio_return(scratch.weights, period, assets)
        d_wealth, d_rate = grow_adjoint(wealth, rate, d_grown)
        for asset in range(assets):
            d_scratch.weights[asset] = d_rate * period[asset]
        decide_adjoint(network, d_parameters, scratch, d_scratch, short)
        d_wealth += d_scratch.units[GAP] * slope
