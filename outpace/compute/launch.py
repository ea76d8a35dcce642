"""Runs a program on the device that holds its tensors."""

import math
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from outpace.arrays import Floats
from outpace.compute import cpu
from outpace.compute.tiles import LANES
from outpace.compute.work_items import Program

# Unused rows between two slots. Without them one core prefetches lines that the other is writing,
# and two threads are no faster than one.
_GUARD = 64
_CACHE_LINE, _HUGE = 64, 2**22


class Launcher(Protocol):
    """What `cpu` and `cuda` each provide."""

    SUM_LANES: int
    HIDDEN_ROWS: int
    """The most hidden units, over all its steps, that a tile keeps for the backward pass."""

    def slots(self, tiles: int) -> int:
        """How many tiles may be in work at once, each with its own scratch memory."""

    def view(self, tensor: Tensor) -> Any:
        """The same memory, as an array that numba takes."""

    def run(self, program: Program, tiles: int, *arguments: Any) -> None: ...


def launcher_for(tensor: Tensor) -> Launcher:
    """The module that runs programs on the tensor's device."""
    if tensor.is_cpu:
        return cpu
    from outpace.compute import cuda

    return cuda


def launch(program: Program, tiled: Tensor, *arguments: Any) -> None:
    """Calls `program(item, tiled, *arguments)` for each tile along the first axis of `tiled`."""
    launcher = launcher_for(tiled)
    views = [launcher.view(each) if isinstance(each, Tensor) else each for each in arguments]
    launcher.run(program, tiled.shape[0], launcher.view(tiled), *views)


def on_device(values: Floats, device: str) -> Tensor:
    """A contiguous copy in float32, the precision of training."""
    return torch.from_numpy(np.array(values, np.float32, order="C")).to(device)


def large_empty(like: Tensor, *shape: int) -> Tensor:
    """As `like.new_empty`, for what may take tens of megabytes, and is made anew at every step.

    Such memory comes fresh from the system. numpy asks for it in huge pages; torch does not, and
    the page faults then take longer than the work.
    """
    size = math.prod(shape) * like.itemsize
    if size < _HUGE or not like.is_cpu:
        return like.new_empty(shape)
    raw = torch.from_numpy(np.empty(size + _CACHE_LINE, np.uint8))
    start = -raw.data_ptr() % _CACHE_LINE
    return raw[start : start + size].view(like.dtype).view(shape)


def scratch_memory(tiled: Tensor, rows: int) -> Tensor:
    """(slots, rows or more, LANES). Torch starts it on a cache line."""
    slots = launcher_for(tiled).slots(tiled.shape[0])
    return torch.empty(slots, rows + _GUARD, LANES, dtype=tiled.dtype, device=tiled.device)
