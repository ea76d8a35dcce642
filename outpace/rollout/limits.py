"""Bounds and groups: weights are pulled straight towards an anchor until every limit holds.

Feasible weights stay as they are. `layout.Region` describes the numbers used here.
"""

from outpace.compute.jit import stage
from outpace.compute.lanes import Lanes, filled, maximum, where
from outpace.compute.rows import Rows
from outpace.compute.vectors import dot
from outpace.rollout.layout import ANCHOR, MATRICES, PER_FALL, PER_RISE
from outpace.rollout.records import FlatNetwork, table_row

_ROUNDING = 1e-6


@stage
def pull_inside(network: FlatNetwork, proposed: Rows, offsets: Rows, weights: Rows) -> None:
    """Sets `weights` to the point nearest `proposed`, towards the anchor, that meets the limits."""
    anchor = table_row(network, ANCHOR)
    for asset in range(network.assets):
        offsets[asset] = proposed[asset] - anchor[asset]
    _project_out_equalities(network, offsets)
    share = 1.0 / _tightest(network, offsets)[0]
    for asset in range(network.assets):
        weights[asset] = anchor[asset] + offsets[asset] * share


@stage
def pull_inside_adjoint(network: FlatNetwork, offsets: Rows, d_weights: Rows) -> None:
    """Turns `d_weights` into the derivative for the proposed weights."""
    assets, anchor = network.assets, table_row(network, ANCHOR)
    per_fall, per_rise = table_row(network, PER_FALL), table_row(network, PER_RISE)
    usage, limit = _tightest(network, offsets)
    share = 1.0 / usage
    d_usage = 0.0 - dot(d_weights, offsets, assets) * share * share
    d_short = where(limit == assets + network.walls, d_usage * _cap_terms(network)[1], 0.0)
    for asset in range(assets):
        offset = offsets[asset]
        slope = where(offset > 0.0, filled(offsets, per_rise[asset]), -per_fall[asset])
        d_offset = d_weights[asset] * share + where(limit == asset, d_usage * slope, 0.0)
        d_weights[asset] = d_offset - where(anchor[asset] + offset < 0.0, d_short, 0.0)
    for wall in range(network.walls):
        row = table_row(network, MATRICES + network.equalities + wall)
        d_wall = where(limit == assets + wall, d_usage, 0.0)
        for asset in range(assets):
            d_weights[asset] += row[asset] * d_wall
    _project_out_equalities(network, d_weights)


@stage
def _project_out_equalities(network: FlatNetwork, offsets: Rows) -> None:
    """An orthogonal projection, and so its own adjoint."""
    for equality in range(network.equalities):
        row = table_row(network, MATRICES + equality)
        along = dot(row, offsets, network.assets)
        for asset in range(network.assets):
            offsets[asset] -= row[asset] * along


@stage
def _tightest(network: FlatNetwork, offsets: Rows) -> tuple[Lanes, Lanes]:
    """The largest share of its room that any limit has used, at least 1, and that limit's number.

    Limits are numbered by asset, then by wall, and last is the leverage cap. The short total is
    convex, so counting it as linear in the offset errs on the safe side.
    """
    assets, anchor = network.assets, table_row(network, ANCHOR)
    per_fall, per_rise = table_row(network, PER_FALL), table_row(network, PER_RISE)
    tightest, short = (filled(offsets, 1.0), filled(offsets, -1.0)), filled(offsets, 0.0)
    for asset in range(assets):
        offset = offsets[asset]
        usage = maximum(offset * per_rise[asset], offset * -per_fall[asset])
        tightest = _tighter(tightest, usage, asset)
        short += maximum(-anchor[asset] - offset, 0.0)
    for wall in range(network.walls):
        row = table_row(network, MATRICES + network.equalities + wall)
        tightest = _tighter(tightest, dot(row, offsets, assets), assets + wall)
    anchor_short, per_short = _cap_terms(network)
    return _tighter(tightest, (short - anchor_short) * per_short, assets + network.walls)


@stage
def _tighter(so_far: tuple[Lanes, Lanes], usage: Lanes, limit: int) -> tuple[Lanes, Lanes]:
    return maximum(usage, so_far[0]), where(usage > so_far[0], limit, so_far[1])


@stage
def _cap_terms(network: FlatNetwork) -> tuple[float, float]:
    """The anchor's short total, and 1 over its room; 0 where bounds already settle that total."""
    anchor, short = table_row(network, ANCHOR), 0.0
    for asset in range(network.assets):
        short += max(-anchor[asset], 0.0)
    room = network.max_short - short
    return short, 1.0 / room if room > _ROUNDING else 0.0
