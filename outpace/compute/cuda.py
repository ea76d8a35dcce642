"""Runs a program on the GPU: a tile is a block, and each of its paths has a thread.

Neighbouring threads touch neighbouring numbers, and none reads what another wrote. Kernels go on
the default stream, in order with torch's own work.
"""

from functools import cache
from typing import Any

from numba import cuda

from outpace.compute.jit import versioned
from outpace.compute.tiles import LANES
from outpace.compute.work_items import Program, WorkItem

SUM_LANES = LANES
"""Each thread sums its own gradient, so nothing is atomic and a run repeats exactly."""

HIDDEN_ROWS = 0
"""A card computes a hidden unit sooner than it reads one."""

cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = False  # A training batch is meant to be small.


def slots(tiles: int) -> int:
    """One piece of scratch memory for each tile, since all may run at once."""
    return tiles


def view(tensor: Any) -> Any:
    """The tensor's memory as an array that numba takes."""
    return cuda.as_cuda_array(tensor)


def run(program: Program, tiles: int, *arguments: Any) -> None:
    """Launches `program` with a block for each tile, and a thread for each of its paths."""
    compiled(program)[tiles, LANES](arguments)


@cache
def compiled(program: Program) -> Any:
    """The CUDA kernel around `program`."""

    def one_path(arguments: Any) -> None:
        program(WorkItem(cuda.blockIdx.x, cuda.blockIdx.x, cuda.threadIdx.x), *arguments)

    return cuda.jit(cache=True)(versioned(one_path, program.__name__))
