"""Runs a program on the CPU: tiles go to threads, and the paths of a tile to SIMD lanes."""

import os
from functools import cache
from typing import Any

import numba
from numba.core import cgutils
from numba.extending import intrinsic

from outpace.rollout.jit import kernel
from outpace.rollout.layout import SUM_LANES as SUM_LANES
from outpace.rollout.records import Program, Seat

# By default an idle OpenMP thread spins for milliseconds. Beside another busy process, it then
# keeps the core from the very thread that it waits for. OpenMP reads this when it is loaded.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def slots(tiles: int) -> int:
    return int(min(numba.config.NUMBA_NUM_THREADS, tiles))


def view(tensor: Any) -> Any:
    return tensor.numpy()


def run(program: Program, tiles: int, *arguments: Any) -> None:
    _compiled(program)(min(numba.get_num_threads(), tiles), tiles, arguments)


@cache
def _compiled(program: Program) -> Any:
    def share_out(threads: int, tiles: int, arguments: Any) -> None:
        shared = _address(arguments)
        for thread in numba.prange(threads):
            for tile in range(thread * tiles // threads, (thread + 1) * tiles // threads):
                program(Seat(tile, thread, None), *shared[0])

    return kernel(share_out, program.__name__, parallel=True)


@intrinsic  # type: ignore[untyped-decorator]
def _address(_: Any, arguments: Any) -> Any:
    """A parallel loop cannot take a nested tuple, but it can take a pointer to one with no bool."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return numba.types.CPointer(arguments)(arguments), generate
