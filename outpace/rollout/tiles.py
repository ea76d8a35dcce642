"""The rollout's program. It finds its seat's part of the arrays, and runs the steps."""

from typing import Any

from outpace.arrays import Floats
from outpace.rollout.arguments import as_network
from outpace.rollout.horizon import Tile, run_backward, run_forward
from outpace.rollout.jit import stage
from outpace.rollout.layout import Pass
from outpace.rollout.records import Account, Seat, Seeds, own_memory, own_rows, track
from outpace.rollout.rows import lane_rows, numbers, sum_rows
from outpace.rollout.vectors import clear_rows

_FORWARD, _BACKWARD, _BOTH = int(Pass.FORWARD), int(Pass.BACKWARD), int(Pass.BOTH)


@stage
def roll_tile(
    seat: Seat,
    returns: Floats,
    parameters: Floats,
    terms: Any,
    task: tuple[int, int, int],
    money: Floats,
    misses: Floats,
    record: Floats,
    memory: Floats,
    d_wealth: Floats,
    d_misses: Floats,
    d_final: Floats,
    sums: Floats,
) -> None:
    """One program for both passes, so that neither is compiled twice."""
    sizes, table, shape, rates, calendar = terms
    direction, detail, hidden_kept = task
    network, account = as_network(parameters, sizes, table, shape), Account(*rates)
    tile = Tile(
        numbers(calendar),
        own_rows(returns, seat),
        returns.shape[1],
        track(money[0], seat),
        track(money[1], seat),
        lane_rows(record[seat.slot if direction == _BOTH else seat.tile], seat.lane),
        record.shape[2],
        hidden_kept,
    )
    scratch = own_memory(memory, seat)
    if direction != _BACKWARD:
        run_forward(network, account, tile, detail, track(misses, seat), scratch)
    if direction != _FORWARD:
        d_parameters = sum_rows(sums[seat.tile], seat.lane)
        clear_rows(d_parameters, len(parameters))
        seeds = Seeds(track(d_wealth, seat), track(d_misses, seat), track(d_final, seat))
        run_backward(network, account, tile, seeds, d_parameters, scratch)
