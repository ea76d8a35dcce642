"""Runs a program on the CPU: tiles go to threads, and the paths of a tile to SIMD lanes."""

import os
import threading
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from outpace.compute.jit import kernel, stage
from outpace.compute.rows import numbers
from outpace.compute.tiles import SUM_LANES as SUM_LANES
from outpace.compute.work_items import Program, WorkItem

HIDDEN_ROWS = 2**13
"""2 MB, about a core's cache. Far past it, reading a unit back is no faster than computing it."""

_threads_were_lost = False
_one_launch = threading.Lock()


def slots(tiles: int) -> int:
    """One piece of scratch memory for each thread."""
    return int(min(numba.config.NUMBA_NUM_THREADS, tiles))


def view(tensor: Any) -> Any:
    """The tensor's memory as a numpy array."""
    return tensor.numpy()


def run(program: Program, tiles: int, *arguments: Any) -> None:
    """Calls `program(item, *arguments)` for each tile. Safe in any thread, and after a fork."""
    taken = np.zeros(tiles, np.intp)
    if _threads_were_lost:
        _compiled(program, parallel=False)(1, taken, arguments)
        return
    threads = min(numba.get_num_threads(), tiles)
    with _launch_guard():
        _compiled(program)(threads, taken, arguments)


@cache
def _launch_guard() -> AbstractContextManager[Any]:
    """numba's `workqueue` layer aborts the process if two threads launch at once."""
    return _one_launch if numba.threading_layer() == "workqueue" else nullcontext()


def _note_fork() -> None:
    """A child inherits no threads, and GNU OpenMP ends one that asks for those of its parent."""
    global _threads_were_lost
    with suppress(ValueError):  # The parent had started none.
        _threads_were_lost = bool(numba.threading_layer())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


@cache
def _compiled(program: Program, parallel: bool = True) -> Any:
    def share_out(threads: int, taken: Any, arguments: Any) -> None:
        shared, tiles = _address(arguments), len(taken)
        for thread in numba.prange(threads):
            for turn in range(tiles):
                tile = _in_turn(turn, numba.intp(thread), threads, tiles)
                if _claim(numbers(taken), tile):
                    program(WorkItem(tile, numba.intp(thread), None), *shared[0])

    return kernel(share_out, program.__name__ + ("" if parallel else "_serial"), parallel)


@stage
def _in_turn(turn: int, thread: int, threads: int, tiles: int) -> int:
    """A thread goes through its own share, and then backwards through what others have left.

    So one that wakes late or shares its core holds nobody up.
    """
    first, stop = thread * tiles // threads, (thread + 1) * tiles // threads
    return first + turn if first + turn < stop else (stop - 1 - turn) % tiles


@intrinsic  # type: ignore[untyped-decorator]
def _claim(_: Any, taken: Any, tile: Any) -> Any:
    """Marks a tile as taken. True for the first thread to do so."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flag, one = builder.gep(values[0], [values[1]]), cgutils.intp_t(1)
        return builder.icmp_signed("!=", builder.atomic_rmw("xchg", flag, one, "monotonic"), one)

    return numba.boolean(taken, tile), generate


@intrinsic  # type: ignore[untyped-decorator]
def _address(_: Any, arguments: Any) -> Any:
    """A parallel loop cannot take a nested tuple, but it can take a pointer to one with no bool."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return numba.types.CPointer(arguments)(arguments), generate
