"""The rollout's program. It finds its item's part of the arrays, and runs the steps."""

from typing import Any

from outpace.arrays import Floats
from outpace.compute.jit import stage
from outpace.compute.rows import lane_rows, numbers, sum_rows
from outpace.compute.vectors import clear_rows
from outpace.compute.work_items import WorkItem, own_memory, own_rows, track
from outpace.rollout.arguments import as_network
from outpace.rollout.horizon import Tile, run_backward, run_forward
from outpace.rollout.layout import Pass
from outpace.rollout.records import Account, Seeds

_FORWARD, _BACKWARD, _BOTH = int(Pass.FORWARD), int(Pass.BACKWARD), int(Pass.BOTH)


@stage
def roll_tile(
    item: WorkItem,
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
        own_rows(returns, item),
        returns.shape[1],
        track(money[0], item),
        track(money[1], item),
        lane_rows(record[item.slot if direction == _BOTH else item.tile], item.lane),
        record.shape[2],
        hidden_kept,
    )
    scratch = own_memory(memory, item)
    if direction != _BACKWARD:
        run_forward(network, account, tile, detail, track(misses, item), scratch)
    if direction != _FORWARD:
        d_parameters = sum_rows(sums[item.tile], item.lane)
        clear_rows(d_parameters, len(parameters))
        seeds = Seeds(track(d_wealth, item), track(d_misses, item), track(d_final, item))
        run_backward(network, account, tile, seeds, d_parameters, scratch)
