"""From the network's outputs to feasible weights, with the adjoints.

The forward stages work in place on `outputs` and `weights`; the adjoints read what they left.
"""

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, exp2, filled, maximum, minimum, where
from outpace.compute.rows import Rows
from outpace.rollout.layers import LOG2_E, POWER_LIMIT, logistic
from outpace.rollout.layout import ALPHA_MARGIN, BOX_MARGIN, LOWER, UPPER, Head
from outpace.rollout.records import FlatNetwork, table_row

_RELAXED, _SOFTMAX, _BOXED = int(Head.RELAXED), int(Head.SOFTMAX), int(Head.BOXED)
_TINY = 1e-20


@stage
def bound_and_extend(outputs: Rows, weights: Rows, assets: int, max_short: float) -> None:
    """The bounded mapping (3.5) and the extension mapping (3.6). Leaves sigmoids in `outputs`."""
    reach = max_short + ALPHA_MARGIN  # alpha - 1
    rest = filled(outputs, 1.0)
    for asset in range(assets - 1):
        sigmoid = logistic(outputs[asset] * -LOG2_E)
        weight = (1.0 + 2.0 * reach) * sigmoid - reach
        outputs[asset], weights[asset] = sigmoid, weight
        rest -= weight
    weights[assets - 1] = rest


@stage
def bound_and_extend_adjoint(
    outputs: Rows, d_outputs: Rows, d_weights: Rows, assets: int, max_short: float
) -> None:
    span, d_rest = 1.0 + 2.0 * (max_short + ALPHA_MARGIN), d_weights[assets - 1]
    for asset in range(assets - 1):
        sigmoid = outputs[asset]
        d_outputs[asset] = (d_weights[asset] - d_rest) * span * sigmoid * (1.0 - sigmoid)


@stage
def cap_leverage(weights: Rows, assets: int, max_short: float) -> Lanes:
    """The scaling mapping (3.7). Returns the short total from before the scaling.

    Weights sum to 1, so the long total is 1 + short and p_max is 1 + max_short.
    """
    short = filled(weights, 0.0)
    for asset in range(assets):
        short += maximum(0.0 - weights[asset], 0.0)
    long_scale, short_scale = _scales(short, max_short)
    for asset in range(assets):
        weights[asset] *= where(weights[asset] > 0.0, long_scale, short_scale)
    return short


@stage
def cap_leverage_adjoint(
    weights: Rows, d_weights: Rows, assets: int, max_short: float, short: Lanes
) -> None:
    longs, shorts = filled(weights, 0.0), filled(weights, 0.0)
    for asset in range(assets):
        longs += maximum(weights[asset], 0.0) * d_weights[asset]
        shorts += maximum(0.0 - weights[asset], 0.0) * d_weights[asset]
    d_short = where(short > max_short, shorts / short - longs / (1.0 + short), 0.0)
    long_scale, short_scale = _scales(short, max_short)
    for asset in range(assets):
        d_weight = d_weights[asset]
        d_weights[asset] = where(
            weights[asset] < 0.0, d_weight * short_scale - d_short, d_weight * long_scale
        )


@stage
def _scales(short: Lanes, max_short: float) -> tuple[Lanes, Lanes]:
    over = maximum(short, max_short)  # Within the cap, both scales come to 1.
    return (1.0 + max_short) / (1.0 + over), max_short / over


@stage
def softmax(outputs: Rows, weights: Rows, assets: int) -> None:
    """The long-only network's output (section 5.3)."""
    largest, total = outputs[0], filled(outputs, 0.0)
    for asset in range(1, assets):
        largest = maximum(largest, outputs[asset])
    for asset in range(assets):
        weights[asset] = exp2(maximum((outputs[asset] - largest) * LOG2_E, -POWER_LIMIT))
        total += weights[asset]
    share = 1.0 / total
    for asset in range(assets):
        weights[asset] *= share


@stage
def softmax_adjoint(d_outputs: Rows, weights: Rows, d_weights: Rows, assets: int) -> None:
    mean = filled(weights, 0.0)
    for asset in range(assets):
        mean += weights[asset] * d_weights[asset]
    for asset in range(assets):
        d_outputs[asset] = weights[asset] * (d_weights[asset] - mean)


@stage
def box(outputs: Rows, weights: Rows, assets: int, lower: Rows, upper: Rows) -> None:
    """Each output fills a share of its asset's range. Leaves those shares in `outputs`.

    The shares are then scaled towards 0, or towards 1, until the weights sum to 1.
    """
    for asset in range(assets):
        share = (1.0 + 2.0 * BOX_MARGIN) * logistic(outputs[asset] * -LOG2_E) - BOX_MARGIN
        outputs[asset] = minimum(maximum(share, 0.0), 1.0)
    down, up, _, _ = _box_scales(outputs, assets, lower, upper)
    for asset in range(assets):
        unused = (1.0 - down * outputs[asset]) * up
        weights[asset] = upper[asset] - (upper[asset] - lower[asset]) * unused


@stage
def box_adjoint(
    outputs: Rows, d_outputs: Rows, d_weights: Rows, assets: int, lower: Rows, upper: Rows
) -> None:
    down, up, down_slope, up_slope = _box_scales(outputs, assets, lower, upper)
    d_filled = filled(outputs, 0.0)
    for asset in range(assets):
        moved = outputs[asset] * down_slope - (1.0 - outputs[asset]) * up_slope
        d_filled += (upper[asset] - lower[asset]) * d_weights[asset] * moved
    for asset in range(assets):
        share = outputs[asset]
        d_share = (upper[asset] - lower[asset]) * (down * up * d_weights[asset] + d_filled)
        slope = (share + BOX_MARGIN) * (1.0 + BOX_MARGIN - share) * (1.0 / (1.0 + 2.0 * BOX_MARGIN))
        d_outputs[asset] = where(share * (1.0 - share) > 0.0, d_share * slope, 0.0)


@stage
def _box_scales(
    shares: Rows, assets: int, lower: Rows, upper: Rows
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The scales of the used and the unused ranges, and their slopes in the total that is used."""
    used, unused, needed, spare = filled(shares, 0.0), filled(shares, 0.0), 1.0, -1.0
    for asset in range(assets):
        used += (upper[asset] - lower[asset]) * shares[asset]
        unused += (upper[asset] - lower[asset]) * (1.0 - shares[asset])
        needed, spare = needed - lower[asset], spare + upper[asset]
    used, unused = maximum(used, _TINY), maximum(unused, _TINY)
    down, up = minimum(max(needed, 0.0) / used, 1.0), minimum(max(spare, 0.0) / unused, 1.0)
    return down, up, where(down < 1.0, 0.0 - down / used, 0.0), where(up < 1.0, up / unused, 0.0)


@stage
def activate(network: FlatNetwork, outputs: Rows, weights: Rows) -> None:
    """Weights that sum to 1, before the leverage cap."""
    assets = network.assets
    if network.head == _RELAXED:
        bound_and_extend(outputs, weights, assets, network.max_short)
    elif network.head == _SOFTMAX:
        softmax(outputs, weights, assets)
    elif network.head == _BOXED:
        box(outputs, weights, assets, table_row(network, LOWER), table_row(network, UPPER))
    else:
        for asset in range(assets):
            weights[asset] = outputs[asset]


@stage
def activate_adjoint(
    network: FlatNetwork, outputs: Rows, d_outputs: Rows, weights: Rows, d_weights: Rows
) -> None:
    assets = network.assets
    if network.head == _RELAXED:
        bound_and_extend_adjoint(outputs, d_outputs, d_weights, assets, network.max_short)
    elif network.head == _SOFTMAX:
        softmax_adjoint(d_outputs, weights, d_weights, assets)
    elif network.head == _BOXED:
        lower, upper = table_row(network, LOWER), table_row(network, UPPER)
        box_adjoint(outputs, d_outputs, d_weights, assets, lower, upper)
    else:
        for asset in range(assets):
            d_outputs[asset] = d_weights[asset]
