"""The compiled entry points for the CPU, which share tiles of paths among threads."""

from typing import Any

import numba

from outpace.rollout.decision import decide, observe
from outpace.rollout.jit import kernel, stage
from outpace.rollout.layout import LANES, SUM_LANES, Floats
from outpace.rollout.records import Account, Network, Shape, Track, calendar_width, carve_scratch
from outpace.rollout.rows import lane_rows, numbers, skip, sum_rows
from outpace.rollout.step import Tile, run_backward, run_forward


@stage
def _network(parameters: Floats, sizes: Any, table: Floats, shape: Shape) -> Network:
    return Network(numbers(parameters), numbers(sizes), len(sizes) - 1, numbers(table), *shape)


@stage
def _track(array: Floats, tile: int) -> Track:
    return Track(skip(lane_rows(array), tile), array.shape[1] // LANES)


@stage
def _tile(
    calendar: Floats, returns: Floats, wealth: Floats, benchmark: Floats, record: Floats, tile: int
) -> Tile:
    tracks = _track(wealth, tile), _track(benchmark, tile)
    steps, recorded = returns.shape[1], lane_rows(record[tile])
    return Tile(
        numbers(calendar), lane_rows(returns[tile]), steps, *tracks, recorded, record.shape[2]
    )


@kernel(parallel=True)
def forward(
    parameters: Floats,
    sizes: Any,
    table: Floats,
    shape: Any,
    account: Any,
    calendar: Floats,
    returns: Floats,
    wealth: Floats,
    benchmark: Floats,
    record: Floats,
    detail: int,
    memory: Floats,
) -> None:
    tiles, threads = len(returns), len(memory)
    for thread in numba.prange(threads):
        for tile in range(thread * tiles // threads, (thread + 1) * tiles // threads):
            run_forward(
                _network(parameters, sizes, table, shape),
                Account(*account),
                _tile(calendar, returns, wealth, benchmark, record, tile),
                detail,
                lane_rows(memory[thread]),
            )


@kernel(parallel=True)
def backward(
    parameters: Floats,
    sizes: Any,
    table: Floats,
    shape: Any,
    account: Any,
    calendar: Floats,
    returns: Floats,
    wealth: Floats,
    benchmark: Floats,
    record: Floats,
    d_wealth: Floats,
    memory: Floats,
    sums: Floats,
    by_tile: Floats,
) -> None:
    tiles, threads = len(returns), len(memory)
    for thread in numba.prange(threads):
        for tile in range(thread * tiles // threads, (thread + 1) * tiles // threads):
            _clear(sums[thread], len(parameters))
            run_backward(
                _network(parameters, sizes, table, shape),
                Account(*account),
                _tile(calendar, returns, wealth, benchmark, record, tile),
                _track(d_wealth, tile),
                sum_rows(sums[thread]),
                lane_rows(memory[thread]),
            )
            _add_up(sums[thread], by_tile[tile])


@stage
def _clear(sums: Floats, entries: int) -> None:
    for entry in range(entries):
        for lane in range(SUM_LANES):
            sums[entry, lane] = 0.0


@stage
def _add_up(sums: Floats, totals: Floats) -> None:
    for entry in range(len(totals)):
        total = 0.0
        for lane in range(SUM_LANES):
            total += sums[entry, lane]
        totals[entry] = total


@kernel(parallel=False)
def allocate(
    parameters: Floats,
    sizes: Any,
    table: Floats,
    shape: Any,
    states: Floats,
    answers: Floats,
    memory: Floats,
) -> None:
    """A column of `states` holds a calendar row, wealth, the benchmark's, signals and holdings."""
    network = _network(parameters, sizes, table, shape)
    scratch, date = carve_scratch(lane_rows(memory), network)
    money, features = skip(date, calendar_width(network)), sizes[0]
    for tile in range(states.shape[1] // LANES):
        given, answer = _track(states, tile), _track(answers, tile)
        for row in range(len(states)):
            date[row] = given.rows[row * given.stride]
        if network.sees_holdings:
            for asset in range(network.assets):
                scratch.holdings[asset] = money[2 + network.signals + asset]
        observe(network, date, money[0], money[1], skip(money, 2), scratch)
        decide(network, scratch)
        for feature in range(features):
            answer.rows[feature * answer.stride] = scratch.units[feature]
        for asset in range(network.assets):
            answer.rows[(features + asset) * answer.stride] = scratch.weights[asset]
