"""The region with no trade: a band on each side of every aimed weight.

The network picks the aims and the bands' widths without seeing the holdings. Holdings that are
within the bands and the limits pass through every stage unchanged, and every result is within
both. So a policy that is asked again after its trades makes no more.
"""

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, filled, maximum, minimum, where
from outpace.compute.rows import Rows, skip
from outpace.rollout.layers import LOG2_E, logistic
from outpace.rollout.layout import LOWER, NARROWEST_BAND, UPPER
from outpace.rollout.records import FlatNetwork, Scratch, table_row

_TINY = 1e-12


@stage
def band_widths(network: FlatNetwork, scratch: Scratch) -> Rows:
    """The last outputs, one for each asset. `widen` turns them into the half-widths."""
    return skip(scratch.outputs, network.sizes[network.depth] - network.assets)


@stage
def widen(network: FlatNetwork, scratch: Scratch) -> None:
    """The widest band spans all the weights that the leverage cap allows."""
    widths, widest = band_widths(network, scratch), 1.0 + 2.0 * network.max_short
    for asset in range(network.assets):
        widths[asset] = NARROWEST_BAND + widest * logistic(widths[asset] * -LOG2_E)


@stage
def widen_adjoint(network: FlatNetwork, scratch: Scratch, d_scratch: Scratch) -> None:
    widths, d_widths = band_widths(network, scratch), band_widths(network, d_scratch)
    per_widest = 1.0 / (1.0 + 2.0 * network.max_short)
    for asset in range(network.assets):
        free = widths[asset] - NARROWEST_BAND
        d_widths[asset] *= free * (1.0 - free * per_widest)


@stage
def trade_to_bands(network: FlatNetwork, scratch: Scratch, owned: Lanes) -> None:
    """Brings each holding to the edge of its band and its bounds, if it lies outside them.

    Overweights and underweights must then cancel, so the larger side moves on towards the aims.
    That also invests any cash, and pays a withdrawal. `owned` is the holdings' share of the fund.
    """
    widths = band_widths(network, scratch)
    for asset in range(network.assets):
        offset = _bounded(network, scratch.holdings[asset] * owned, asset) - scratch.aims[asset]
        scratch.clipped[asset] = minimum(maximum(offset, 0.0 - widths[asset]), widths[asset])
    over_scale, under_scale, _ = _side_scales(network, scratch)
    for asset in range(network.assets):
        offset = scratch.clipped[asset]
        scale = where(offset > 0.0, over_scale, under_scale)
        scratch.banded[asset] = scratch.aims[asset] + offset * scale


@stage
def trade_to_bands_adjoint(
    network: FlatNetwork, scratch: Scratch, d_scratch: Scratch, owned: Lanes
) -> Lanes:
    """From `d_scratch.weights`, adds to the aims', widths' and holdings'. Returns `owned`'s."""
    over_scale, under_scale, per_side = _side_scales(network, scratch)
    widths, d_widths = band_widths(network, scratch), band_widths(network, d_scratch)
    d_mean = filled(owned, 0.0)
    for asset in range(network.assets):
        d_mean += maximum(scratch.clipped[asset] * per_side, 0.0) * d_scratch.weights[asset]
    d_owned = filled(owned, 0.0)
    for asset in range(network.assets):
        offset, held = scratch.clipped[asset], scratch.holdings[asset]
        d_offset = (d_scratch.weights[asset] - d_mean) * where(
            offset > 0.0, over_scale, under_scale
        )
        d_inside = where(maximum(offset, 0.0 - offset) < widths[asset], d_offset, 0.0)
        d_widths[asset] += where(offset > 0.0, d_offset - d_inside, d_inside - d_offset)
        d_scratch.aims[asset] += d_scratch.weights[asset] - d_inside
        d_held = where(_bounded(network, held * owned, asset) == held * owned, d_inside, 0.0)
        d_scratch.holdings[asset] += d_held * owned
        d_owned += d_held * held
    return d_owned


@stage
def _bounded(network: FlatNetwork, weight: Lanes, asset: int) -> Lanes:
    lower, upper = table_row(network, LOWER)[asset], table_row(network, UPPER)[asset]
    return minimum(maximum(weight, lower), upper)


@stage
def _side_scales(network: FlatNetwork, scratch: Scratch) -> tuple[Lanes, Lanes, Lanes]:
    """The scales of the overweights and the underweights, and 1 over the larger side's total."""
    over, under = filled(scratch.clipped, _TINY), filled(scratch.clipped, _TINY)
    for asset in range(network.assets):
        over += maximum(scratch.clipped[asset], 0.0)
        under += maximum(0.0 - scratch.clipped[asset], 0.0)
    per_side = 1.0 / where(over > under, over, 0.0 - under)
    over_scale = where(over > under, under * per_side, 1.0)
    return over_scale, where(over > under, 1.0, 0.0 - over * per_side), per_side


@stage
def return_to_bands(network: FlatNetwork, scratch: Scratch) -> None:
    """The cap or a group's limit can push a weight out of its band. This undoes that.

    All the weights move straight towards the aims. Those are feasible, so the limits still hold.
    """
    width, size, _ = _furthest_out(network, scratch)
    share = width / size
    for asset in range(network.assets):
        aim = scratch.aims[asset]
        scratch.weights[asset] = aim + (scratch.limited[asset] - aim) * share


@stage
def return_to_bands_adjoint(network: FlatNetwork, scratch: Scratch, d_scratch: Scratch) -> None:
    """Carries `d_scratch.weights` back in place, and sets the aims' and the widths' derivatives."""
    width, size, furthest = _furthest_out(network, scratch)
    per_size, d_share = 1.0 / size, filled(size, 0.0)
    for asset in range(network.assets):
        d_share += d_scratch.weights[asset] * (scratch.limited[asset] - scratch.aims[asset])
    share, d_widths = width * per_size, band_widths(network, d_scratch)
    for asset in range(network.assets):
        d_width = where(furthest == asset, d_share * per_size, 0.0)
        d_outward = where(scratch.limited[asset] > scratch.aims[asset], 0.0 - d_width, d_width)
        d_offset = (d_scratch.weights[asset] + d_outward) * share
        d_widths[asset], d_scratch.aims[asset] = d_width, d_scratch.weights[asset] - d_offset
        d_scratch.weights[asset] = d_offset


@stage
def _furthest_out(network: FlatNetwork, scratch: Scratch) -> tuple[Lanes, Lanes, Lanes]:
    """The band's width, the offset's size and the asset, where size over width is largest.

    They are 1, 1 and -1 if every weight is within its band.
    """
    widths = band_widths(network, scratch)
    width, size, furthest = filled(widths, 1.0), filled(widths, 1.0), filled(widths, -1.0)
    for asset in range(network.assets):
        offset = scratch.limited[asset] - scratch.aims[asset]
        own_size = maximum(offset, 0.0 - offset)
        further = own_size * width > size * widths[asset]
        width, size = where(further, widths[asset], width), where(further, own_size, size)
        furthest = where(further, asset, furthest)
    return width, size, furthest
