"""From the network's outputs to feasible weights, with the adjoints.

The forward stages work in place on `outputs` and `weights`; the adjoints read what they left.
"""

from outpace.rollout.jit import stage
from outpace.rollout.lanes import Lanes, exp2, filled, maximum, where
from outpace.rollout.layers import LOG2_E, POWER_LIMIT, logistic
from outpace.rollout.layout import ALPHA_MARGIN, Head
from outpace.rollout.rows import Rows

_RELAXED, _SOFTMAX = int(Head.RELAXED), int(Head.SOFTMAX)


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
def activate(head: int, outputs: Rows, weights: Rows, assets: int, max_short: float) -> Lanes:
    """Fills `weights`, and returns the short total that the adjoint needs."""
    if head == _RELAXED:
        bound_and_extend(outputs, weights, assets, max_short)
        return cap_leverage(weights, assets, max_short)
    if head == _SOFTMAX:
        softmax(outputs, weights, assets)
    else:
        for asset in range(assets):
            weights[asset] = outputs[asset]
    return filled(weights, 0.0)


@stage
def activate_adjoint(
    head: int,
    outputs: Rows,
    d_outputs: Rows,
    weights: Rows,
    d_weights: Rows,
    assets: int,
    max_short: float,
    short: Lanes,
) -> None:
    if head == _RELAXED:
        cap_leverage_adjoint(weights, d_weights, assets, max_short, short)
        bound_and_extend_adjoint(outputs, d_outputs, d_weights, assets, max_short)
    elif head == _SOFTMAX:
        softmax_adjoint(d_outputs, weights, d_weights, assets)
    else:
        for asset in range(assets):
            d_outputs[asset] = d_weights[asset]
