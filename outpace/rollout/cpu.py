"""Runs the wealth step on the CPU, with tiles of paths shared among threads."""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from outpace.rollout.jit import kernel, stage
from outpace.rollout.layout import (
    CALENDAR_COLUMNS,
    FEATURES,
    LANES,
    SUM_LANES,
    Architecture,
    Floats,
    Paths,
    aligned_empty,
    pad_paths,
)
from outpace.rollout.rows import lane_rows, numbers, skip, sum_rows
from outpace.rollout.step import (
    Network,
    Track,
    carve_scratch,
    decide,
    observe,
    run_backward,
    run_forward,
)

_Head = tuple[int, int, float]

# Unused numbers between two threads' memory. Without them one core prefetches lines that the other
# is writing, and two threads are no faster than one.
_GUARD = 4096


@dataclass(frozen=True)
class Rollout:
    """A network on a set of paths. `calendar` has a row for each step, at least.

    Everything is computed at the precision of the paths. Arrays of wealth have shape
    (steps + 1, paths), start from 1 and are padded to whole tiles.
    """

    architecture: Architecture
    calendar: Floats
    paths: Paths

    def forward(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The portfolio's wealth and the benchmark's."""
        returns = self.paths.returns
        shape = (2, returns.shape[1] + 1, len(returns) * LANES)
        wealth, benchmark = aligned_empty(shape, returns.dtype)
        _forward(*self._inputs(parameters), wealth, benchmark, self._memory())
        return wealth, benchmark

    def backward(
        self, parameters: Floats, wealth: Floats, benchmark: Floats, d_wealth: Floats
    ) -> Floats:
        """d loss / d parameters, from `forward`'s arrays and d loss / d wealth on the real paths.

        Sums run within each tile and then over tiles in order, so threads change nothing.
        """
        returns, memory = self.paths.returns, self._memory()
        d_wealth = pad_paths(d_wealth, returns.dtype)
        sums = self._per_thread(len(parameters), SUM_LANES)
        by_tile = np.empty((len(returns), len(parameters)), returns.dtype)
        _backward(*self._inputs(parameters), wealth, benchmark, d_wealth, memory, sums, by_tile)
        return np.asarray(by_tile.sum(axis=0))

    def _inputs(self, parameters: Floats) -> tuple[Floats, Any, _Head, Floats, Floats]:
        returns = self.paths.returns
        _, steps, columns, _ = returns.shape
        if columns != self.architecture.assets + 1 or steps > len(self.calendar):
            raise ValueError("The paths do not fit the network or the calendar.")
        calendar = np.ascontiguousarray(self.calendar, returns.dtype)
        return *_unpack(self.architecture, parameters, returns.dtype), calendar, returns

    def _memory(self) -> Floats:
        return self._per_thread(2 * _scratch_rows(self.architecture), LANES)

    def _per_thread(self, rows: int, width: int) -> Floats:
        threads = min(numba.get_num_threads(), len(self.paths.returns))
        return aligned_empty((threads, rows + _GUARD // width, width), self.paths.returns.dtype)


def allocate(
    architecture: Architecture, parameters: Floats, dates: Floats, wealth: Floats, benchmark: Floats
) -> tuple[Floats, Floats]:
    """The features (FEATURES, states) and weights (assets, states), at the precision of `wealth`.

    `dates` holds each state's row of the calendar. This form starts no threads.
    """
    count, dtype = len(wealth), wealth.dtype
    states = np.empty((CALENDAR_COLUMNS + 2, count), dtype)
    states[:-2], states[-2], states[-1] = dates.T, wealth, benchmark
    states = pad_paths(states, dtype)
    answers = np.empty((FEATURES + architecture.assets, states.shape[1]), dtype)
    memory = aligned_empty((len(states) + _scratch_rows(architecture), LANES), dtype)
    _allocate(*_unpack(architecture, parameters, dtype), states, answers, memory)
    return answers[:FEATURES, :count], answers[FEATURES:, :count]


def _scratch_rows(architecture: Architecture) -> int:
    return FEATURES + sum(architecture.hidden) + 2 * architecture.assets


def _unpack(architecture: Architecture, parameters: Floats, dtype: Any) -> tuple[Any, Any, _Head]:
    if parameters.shape != (architecture.parameter_count,):
        raise ValueError("The parameters do not fit the network.")
    head = int(architecture.head), architecture.assets, architecture.max_long - 1.0
    return np.ascontiguousarray(parameters, dtype), architecture.sizes, head


@stage
def _network(parameters: Floats, sizes: Any, head: _Head) -> Network:
    return Network(numbers(parameters), numbers(sizes), len(sizes) - 1, head[0], head[1], head[2])


@stage
def _track(array: Floats, tile: int) -> Track:
    return Track(skip(lane_rows(array), tile), array.shape[1] // LANES)


@kernel(parallel=True)
def _forward(
    parameters: Floats,
    sizes: Any,
    head: _Head,
    calendar: Floats,
    returns: Floats,
    wealth: Floats,
    benchmark: Floats,
    memory: Floats,
) -> None:
    tiles, threads = len(returns), len(memory)
    for thread in numba.prange(threads):
        for tile in range(thread * tiles // threads, (thread + 1) * tiles // threads):
            run_forward(
                _network(parameters, sizes, head),
                numbers(calendar),
                lane_rows(returns[tile]),
                returns.shape[1],
                _track(wealth, tile),
                _track(benchmark, tile),
                lane_rows(memory[thread]),
            )


@kernel(parallel=True)
def _backward(
    parameters: Floats,
    sizes: Any,
    head: _Head,
    calendar: Floats,
    returns: Floats,
    wealth: Floats,
    benchmark: Floats,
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
                _network(parameters, sizes, head),
                sum_rows(sums[thread]),
                numbers(calendar),
                lane_rows(returns[tile]),
                returns.shape[1],
                _track(wealth, tile),
                _track(benchmark, tile),
                _track(d_wealth, tile),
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
def _allocate(
    parameters: Floats, sizes: Any, head: _Head, states: Floats, answers: Floats, memory: Floats
) -> None:
    network = _network(parameters, sizes, head)
    scratch, state = carve_scratch(lane_rows(memory), network)
    for tile in range(states.shape[1] // LANES):
        given, answer = _track(states, tile), _track(answers, tile)
        for row in range(len(states)):
            state[row] = given.rows[row * given.stride]
        observe(state, state[CALENDAR_COLUMNS], state[CALENDAR_COLUMNS + 1], scratch.units)
        decide(network, scratch)
        for feature in range(FEATURES):
            answer.rows[feature * answer.stride] = scratch.units[feature]
        for asset in range(network.assets):
            answer.rows[(FEATURES + asset) * answer.stride] = scratch.weights[asset]
