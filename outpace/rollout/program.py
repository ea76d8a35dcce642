"""The rollout's program. It finds its item's part of the arrays, and runs the steps."""

from typing import Any

from outpace.arrays import Floats
from outpace.compute.jit import stage
from outpace.compute.rows import lane_rows, numbers, sum_rows
from outpace.compute.vectors import clear_rows
from outpace.compute.work_items import WorkItem, date_rows, own_memory
from outpace.rollout.arguments import as_network
from outpace.rollout.horizon import TileArrays, run_backward, run_forward
from outpace.rollout.layout import Pass
from outpace.rollout.records import Account, OutputGradients

_FORWARD, _BACKWARD, _BOTH = int(Pass.FORWARD), int(Pass.BACKWARD), int(Pass.BOTH)


@stage
def roll_tile(
    item: WorkItem,
    sums: Floats,
    returns: Floats,
    parameters: Floats,
    terms: Any,
    task: tuple[int, int, int, int],
    money: Floats,
    totals: Floats,
    record: Floats,
    memory: Floats,
    d_wealth: Floats,
    d_totals: Floats,
    d_final: Floats,
) -> None:
    """One program for both passes, so that neither is compiled twice.

    Each policy has `tiles` work items. Neighbouring policies may share a fund's terms or its paths.
    """
    sizes, tables, shape, rates, calendars = terms
    direction, detail, hidden_kept, tiles = task
    policy, policies = item.tile // tiles, len(parameters)
    fund, paths = policy * len(tables) // policies, policy * (len(returns) // tiles) // policies
    network = as_network(parameters[policy], sizes, tables[fund], shape)
    account = Account(*rates)
    tile = TileArrays(
        numbers(calendars[fund]),
        lane_rows(returns[paths * tiles + item.tile % tiles], item.lane),
        returns.shape[1],
        date_rows(money[0], item),
        date_rows(money[1], item),
        lane_rows(record[item.slot if direction == _BOTH else item.tile], item.lane),
        record.shape[2],
        hidden_kept,
    )
    scratch = own_memory(memory, item)
    if direction != _BACKWARD:
        run_forward(network, account, tile, detail, date_rows(totals, item), scratch)
    if direction != _FORWARD:
        d_parameters = sum_rows(sums[item.tile], item.lane)
        clear_rows(d_parameters, parameters.shape[1])
        d_outputs = OutputGradients(
            date_rows(d_wealth, item), date_rows(d_totals, item), date_rows(d_final, item)
        )
        run_backward(network, account, tile, d_outputs, d_parameters, scratch)
