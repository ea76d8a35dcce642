"""From the state to feasible weights, and back."""

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, filled, maximum, minimum, where
from outpace.compute.rows import Rows
from outpace.compute.vectors import clear_rows
from outpace.rollout.bands import (
    band_widths,
    return_to_bands,
    return_to_bands_adjoint,
    trade_to_bands,
    trade_to_bands_adjoint,
    widen,
    widen_adjoint,
)
from outpace.rollout.heads import activate, activate_adjoint, cap_leverage, cap_leverage_adjoint
from outpace.rollout.layers import feed_forward, feed_forward_adjoint
from outpace.rollout.layout import (
    CLOCK,
    FEATURE_LIMITS,
    FIXED_TARGET,
    GAP,
    GAP_SCALE,
    LEVEL,
    LEVEL_SCALE,
    STATE_FEATURES,
    TARGET,
    TIME,
    USUAL_LEVEL,
)
from outpace.rollout.limits import pull_inside, pull_inside_adjoint
from outpace.rollout.records import FlatNetwork, Scratch, has_limits

_SMALLEST_TARGET = 1e-12  # The benchmark can be ruined too.


@stage
def observe(
    network: FlatNetwork,
    date: Rows,
    wealth: Lanes,
    benchmark: Lanes,
    signals: Rows,
    scratch: Scratch,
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
    return where(features[GAP] == gap, per_target * date[GAP_SCALE], 0.0)


@stage
def observe_adjoint(d_scratch: Scratch, slope: Lanes) -> Lanes:
    """The derivative for wealth."""
    return d_scratch.units[GAP] * slope


@stage
def _held(date: Rows, feature: int, value: Lanes) -> Lanes:
    column = FEATURE_LIMITS + 2 * feature
    return minimum(maximum(value, date[column]), date[column + 1])


@stage
def propose(network: FlatNetwork, scratch: Scratch, hidden_known: bool) -> None:
    """From the features to weights that sum to 1, before the limits."""
    feed_forward(network, scratch.units, hidden_known)
    activate(network, scratch.outputs, scratch.proposed)


@stage
def propose_adjoint(
    network: FlatNetwork, d_parameters: Rows, scratch: Scratch, d_scratch: Scratch
) -> None:
    """From `d_scratch.aims`, which `settle_adjoint` has carried back through the limits."""
    activate_adjoint(network, scratch.outputs, d_scratch.outputs, scratch.proposed, d_scratch.aims)
    feed_forward_adjoint(network, d_parameters, scratch.units, d_scratch.units)


@stage
def settle(network: FlatNetwork, scratch: Scratch, owned: Lanes) -> tuple[Lanes, Lanes]:
    """From the proposal to the weights to hold (3.8). `owned` is the holdings' share of the fund.

    Returns the short totals before the cap, of the aims and of the banded holdings.
    """
    short = banded_short = _limit(network, scratch.proposed, scratch.offsets, scratch.aims)
    if network.banded:
        widen(network, scratch)
        trade_to_bands(network, scratch, owned)
    if network.banded and has_limits(network):
        banded_short = _limit(network, scratch.banded, scratch.band_offsets, scratch.limited)
        return_to_bands(network, scratch)
    return short, banded_short


@stage
def settle_adjoint(
    network: FlatNetwork,
    scratch: Scratch,
    d_scratch: Scratch,
    owned: Lanes,
    shorts: tuple[Lanes, Lanes],
) -> Lanes:
    """Takes `d_scratch.weights` back to the proposal's and the holdings'. Returns `owned`'s."""
    d_owned = filled(owned, 0.0)
    if network.banded and has_limits(network):
        return_to_bands_adjoint(network, scratch, d_scratch)
        _limit_adjoint(network, scratch.banded, scratch.band_offsets, d_scratch.weights, shorts[1])
    elif network.banded:
        clear_rows(d_scratch.aims, network.assets)
        clear_rows(band_widths(network, d_scratch), network.assets)
    if network.banded:
        d_owned = trade_to_bands_adjoint(network, scratch, d_scratch, owned)
        widen_adjoint(network, scratch, d_scratch)
    _limit_adjoint(network, scratch.proposed, scratch.offsets, d_scratch.aims, shorts[0])
    return d_owned


@stage
def _limit(network: FlatNetwork, proposed: Rows, offsets: Rows, weights: Rows) -> Lanes:
    """The leverage cap, then bounds and groups. Returns the short total before the cap."""
    short = filled(proposed, 0.0)
    if network.max_short > 0:
        short = cap_leverage(proposed, network.assets, network.max_short)
    if network.equalities >= 0:
        pull_inside(network, proposed, offsets, weights)
    return short


@stage
def _limit_adjoint(
    network: FlatNetwork, proposed: Rows, offsets: Rows, d_weights: Rows, short: Lanes
) -> None:
    if network.equalities >= 0:
        pull_inside_adjoint(network, offsets, d_weights)
    if network.max_short > 0:
        cap_leverage_adjoint(proposed, d_weights, network.assets, network.max_short, short)
