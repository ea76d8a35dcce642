"""The rollout's program. It finds its item's part of the arrays, and runs the steps."""

from typing import Any

from outpace.arrays import Floats
from outpace.compute.jit import stage
from outpace.compute.rows import lane_rows, numbers, sum_rows
from outpace.compute.vectors import clear_rows
from outpace.compute.work_items import WorkItem, date_rows, own_memory, own_rows
from outpace.rollout.arguments import as_network
from outpace.rollout.horizon import Tile, run_backward, run_forward
from outpace.rollout.layout import Pass
from outpace.rollout.records import Account, OutputGradients

_FORWARD, _BACKWARD, _BOTH = int(Pass.FORWARD), int(Pass.BACKWARD), int(Pass.BOTH)


@stage
def roll_tile(
    item: WorkItem,
    returns: Floats,
    parameters: Floats,
    terms: Any,
    task: tuple[int, int, int],
    money: Floats,
    deviations: Floats,
    record: Floats,
    memory: Floats,
    d_wealth: Floats,
    d_deviations: Floats,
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
        date_rows(money[0], item),
        date_rows(money[1], item),
        lane_rows(record[item.slot if direction == _BOTH else item.tile], item.lane),
        record.shape[2],
        hidden_kept,
    )
    scratch = own_memory(memory, item)
    if direction != _BACKWARD:
        run_forward(network, account, tile, detail, date_rows(deviations, item), scratch)
    if direction != _FORWARD:
        d_parameters = sum_rows(sums[item.tile], item.lane)
        clear_rows(d_parameters, len(parameters))
        d_outputs = OutputGradients(
            date_rows(d_wealth, item), date_rows(d_deviations, item), date_rows(d_final, item)
        )
        run_backward(network, account, tile, d_outputs, d_parameters, scratch)
