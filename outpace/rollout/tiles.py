"""The rollout's two programs. Each finds its seat's part of the arrays, and runs the steps."""

from typing import Any

from outpace.rollout.arguments import as_network
from outpace.rollout.jit import stage
from outpace.rollout.layout import Floats
from outpace.rollout.records import Account, Seat, own_memory, own_rows, track
from outpace.rollout.rows import numbers, sum_rows
from outpace.rollout.step import Tile, run_backward, run_forward
from outpace.rollout.vectors import clear_rows


@stage
def forward(
    seat: Seat,
    returns: Floats,
    parameters: Floats,
    terms: Any,
    money: Floats,
    record: Floats,
    memory: Floats,
    detail: int,
    misses: Floats,
) -> None:
    sizes, table, shape, account, calendar = terms
    run_forward(
        as_network(parameters, sizes, table, shape),
        Account(*account),
        _tile(seat, calendar, returns, money, record),
        detail,
        track(misses, seat),
        own_memory(memory, seat),
    )


@stage
def backward(
    seat: Seat,
    returns: Floats,
    parameters: Floats,
    terms: Any,
    money: Floats,
    record: Floats,
    memory: Floats,
    d_wealth: Floats,
    d_misses: Floats,
    sums: Floats,
) -> None:
    sizes, table, shape, account, calendar = terms
    d_parameters = sum_rows(sums[seat.tile], seat.lane)
    clear_rows(d_parameters, len(parameters))
    run_backward(
        as_network(parameters, sizes, table, shape),
        Account(*account),
        _tile(seat, calendar, returns, money, record),
        track(d_wealth, seat),
        track(d_misses, seat),
        d_parameters,
        own_memory(memory, seat),
    )


@stage
def _tile(seat: Seat, calendar: Floats, returns: Floats, money: Floats, record: Floats) -> Tile:
    return Tile(
        numbers(calendar),
        own_rows(returns, seat),
        returns.shape[1],
        track(money[0], seat),
        track(money[1], seat),
        own_rows(record, seat),
        record.shape[2],
    )
