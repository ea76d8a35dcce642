"""From the state to feasible weights, and back."""

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, filled, maximum, minimum, where
from outpace.compute.rows import Rows
from outpace.rollout.heads import activate, activate_adjoint, cap_leverage, cap_leverage_adjoint
from outpace.rollout.layers import LOG2_E, feed_forward, feed_forward_adjoint, logistic
from outpace.rollout.layout import (
    CLOCK,
    FEATURE_LIMITS,
    FIXED_TARGET,
    GAP,
    GAP_SCALE,
    HOLDING_SCALE,
    LEVEL,
    LEVEL_SCALE,
    STATE_FEATURES,
    TARGET,
    TIME,
    USUAL_LEVEL,
)
from outpace.rollout.limits import pull_inside, pull_inside_adjoint
from outpace.rollout.records import Network, Scratch

_SMALLEST_TARGET = 1e-12  # The benchmark can be ruined too.


@stage
def observe(
    network: Network, date: Rows, wealth: Lanes, benchmark: Lanes, signals: Rows, scratch: Scratch
) -> Lanes:
    """The paper's state (t, W, benchmark W), rescaled, and any more. Returns d gap / d wealth.

    The gap is the distance from the target, as a share of it. The level places the benchmark
    about its usual value. Each feature is held within the date's limits.
    """
    features = scratch.units
    per_target = 1.0 / maximum(benchmark * date[TARGET] + date[FIXED_TARGET], _SMALLEST_TARGET)
    gap = (wealth * per_target - 1.0) * date[GAP_SCALE]
    level = (benchmark - date[USUAL_LEVEL]) / (benchmark + date[USUAL_LEVEL]) * date[LEVEL_SCALE]
    features[TIME] = date[CLOCK]
    features[GAP], features[LEVEL] = _held(date, GAP, gap), _held(date, LEVEL, level)
    for signal in range(network.signals):
        features[STATE_FEATURES + signal] = _held(date, STATE_FEATURES + signal, signals[signal])
    if network.sees_holdings:
        for asset in range(network.assets):
            feature = STATE_FEATURES + network.signals + asset
            features[feature] = _held(date, feature, scratch.holdings[asset] * HOLDING_SCALE)
    return where(features[GAP] == gap, per_target * date[GAP_SCALE], 0.0)


@stage
def observe_adjoint(network: Network, scratch: Scratch, d_scratch: Scratch, slope: Lanes) -> Lanes:
    """Adds to the holdings' derivatives, and returns that of wealth."""
    if network.sees_holdings:
        for asset in range(network.assets):
            feature = STATE_FEATURES + network.signals + asset
            free = scratch.units[feature] == scratch.holdings[asset] * HOLDING_SCALE
            d_scratch.holdings[asset] += where(free, d_scratch.units[feature] * HOLDING_SCALE, 0.0)
    return d_scratch.units[GAP] * slope


@stage
def _held(date: Rows, feature: int, value: Lanes) -> Lanes:
    column = FEATURE_LIMITS + 2 * feature
    return minimum(maximum(value, date[column]), date[column + 1])


@stage
def blend(network: Network, scratch: Scratch) -> None:
    """Stays part of the way with the holdings, by the sigmoid of the last output."""
    last = network.sizes[network.depth] - 1
    stay = logistic(scratch.outputs[last] * -LOG2_E)
    scratch.outputs[last], invested = stay, _invested(network, scratch)
    for asset in range(network.assets):
        aim = scratch.aims[asset]
        scratch.blended[asset] = aim + stay * (scratch.holdings[asset] - invested * aim)


@stage
def blend_adjoint(network: Network, scratch: Scratch, d_scratch: Scratch) -> None:
    last = network.sizes[network.depth] - 1
    stay, invested = scratch.outputs[last], _invested(network, scratch)
    d_stay = filled(stay, 0.0)
    for asset in range(network.assets):
        d_blended = d_scratch.weights[asset]
        d_stay += d_blended * (scratch.holdings[asset] - invested * scratch.aims[asset])
        d_scratch.holdings[asset] += d_blended * stay
        d_scratch.weights[asset] = d_blended * (1.0 - stay * invested)
    d_scratch.outputs[last] = d_stay * stay * (1.0 - stay)


@stage
def _invested(network: Network, scratch: Scratch) -> Lanes:
    """1, or 0 for a fund that is all in cash. It is constant, and so has no derivative."""
    total = filled(scratch.holdings, 0.0)
    for asset in range(network.assets):
        total += scratch.holdings[asset]
    return total


@stage
def decide(network: Network, scratch: Scratch, hidden_known: bool) -> Lanes:
    """From the features to the weights (3.8). Returns the short total before the cap."""
    feed_forward(network, scratch.units, hidden_known)
    activate(network, scratch.outputs, scratch.aims)
    if network.sees_holdings:
        blend(network, scratch)
    short = filled(scratch.units, 0.0)
    if network.max_short > 0:
        short = cap_leverage(scratch.blended, network.assets, network.max_short)
    if network.equalities >= 0:
        pull_inside(network, scratch.blended, scratch.offsets, scratch.weights)
    return short


@stage
def decide_adjoint(
    network: Network, d_parameters: Rows, scratch: Scratch, d_scratch: Scratch, short: Lanes
) -> None:
    """`d_scratch.weights` is carried back in place through each stage."""
    d_weights = d_scratch.weights
    if network.equalities >= 0:
        pull_inside_adjoint(network, scratch.offsets, d_weights)
    if network.max_short > 0:
        cap_leverage_adjoint(scratch.blended, d_weights, network.assets, network.max_short, short)
    if network.sees_holdings:
        blend_adjoint(network, scratch, d_scratch)
    activate_adjoint(network, scratch.outputs, d_scratch.outputs, scratch.aims, d_weights)
    feed_forward_adjoint(network, d_parameters, scratch.units, d_scratch.units)
