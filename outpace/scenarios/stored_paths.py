"""Samplers of a scenario set's paths: as they are, or spliced into new ones for training.

A policy sees the time and two wealths, which soon tell it which of a few thousand paths it is on,
and so what comes next. Spliced paths never repeat, so there is nothing to learn by heart.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from outpace.arrays import Floats, Integers
from outpace.compute.gather import QUAD, gather
from outpace.compute.jit import stage
from outpace.compute.lanes import filled, where
from outpace.compute.launch import large_empty, launch, scratch_memory
from outpace.compute.normals import path_numbers
from outpace.compute.rows import numbers, skip
from outpace.compute.streams import path_seed, random_bits
from outpace.compute.tiles import LANES
from outpace.compute.vectors import copy_rows
from outpace.compute.work_items import WorkItem, own_memory, own_rows
from outpace.scenarios.blocks import restart_threshold
from outpace.scenarios.paths import Paths

PATHS_FOR_WHOLE_BLOCKS, SHORTEST_BLOCK = 2500, 0.05
"""With this many paths, the mean piece is as long as the horizon; and its least share of that."""
SHIFT_PATHS, LONGEST_SHIFT = 80, 0.5
"""A piece may move by this over the number of paths, as a share of the horizon; and at most so."""

_LOW_HALF = 2**32 - 1


@dataclass(frozen=True)
class StoredPaths:
    """Gives its paths in order, whatever the key, and starts again when they run out.

    Attributes:
        steps: (paths, steps, columns). Those past the first `width` pad it for `gather`.
    """

    steps: Tensor
    width: int

    @classmethod
    def of(cls, chunks: Iterable[Floats], count: int, device: str) -> "StoredPaths":
        """From `count` paths in all, in arrays of (paths, steps, width)."""
        steps, done = np.empty(0, np.float32), 0
        for chunk in chunks:
            _, length, width = chunk.shape
            if not done:
                steps = np.zeros((count, length, width + -width % QUAD), np.float32)
            steps[done : (done := done + len(chunk)), :, :width] = chunk
        return cls(torch.from_numpy(steps).to(device), width)

    @property
    def bytes_per_path(self) -> int:
        return 4 * self.steps.shape[1] * self.width

    def draw(self, key: int, count: int, first: int = 0) -> Paths:
        """Paths `first` to `first + count`."""
        chosen = path_numbers(count, first, str(self.steps.device)) % len(self.steps)
        return Paths(self.steps[chosen][..., : self.width].permute(0, 2, 3, 1).contiguous(), count)


@dataclass(frozen=True)
class SplicedPaths:
    """Paths that follow one stored path for a while, then another, from about the same time on.

    Attributes:
        block_steps: The mean length of a piece, which is geometrically distributed.
        shift_steps: How far from its own time a piece may be put.
    """

    stored: StoredPaths
    block_steps: float
    shift_steps: int

    @classmethod
    def of(cls, stored: StoredPaths, dates: Integers) -> "SplicedPaths":
        """The more paths there are, the longer the pieces, and the nearer to their own time.

        `dates` are the periods elapsed at each step's ends. Steps of unlike length stay in place.
        """
        paths, steps, _ = stored.steps.shape
        block = max(paths / PATHS_FOR_WHOLE_BLOCKS, SHORTEST_BLOCK) * steps
        lengths = np.diff(dates)
        shift = min(SHIFT_PATHS / paths, LONGEST_SHIFT) * (lengths.min() >= 0.75 * lengths.max())
        return cls(stored, max(block, 1), round(shift * steps))

    @property
    def bytes_per_path(self) -> int:
        return self.stored.bytes_per_path

    def draw(self, key: int, count: int, first: int = 0) -> Paths:
        """Paths `first` to `first + count` of the random stream `key`."""
        steps = self.stored.steps
        paths = path_numbers(count, first, str(steps.device))
        returns = large_empty(steps, len(paths), steps.shape[1], self.stored.width, LANES)
        settings = np.uint64(key), restart_threshold(self.block_steps), self.shift_steps
        launch(_splice, returns, steps, paths, scratch_memory(returns, steps.shape[2]), settings)
        return Paths(returns, count)


@stage
def _splice(
    item: WorkItem,
    returns: Floats,
    steps: Floats,
    paths: Integers,
    memory: Floats,
    settings: tuple[np.uint64, int, int],
) -> None:
    """A piece also ends where its path does."""
    (key, threshold, shift), (count, length, padded), width = (
        settings,
        steps.shape,
        returns.shape[2],
    )
    seed, drawn = path_seed(key, paths, item), own_memory(memory, item)
    path, time = filled(seed, 0), filled(seed, length)
    for step in range(length):
        bits, more = random_bits(seed, 2 * step), random_bits(seed, 2 * step + 1)
        earliest, stop = max(step - shift, 0), min(step + shift + 1, length)
        chance = where(time < length, bits & _LOW_HALF, 0)
        path = where(chance < threshold, ((bits >> 32) * count) >> 32, path)
        time = where(
            chance < threshold, (((more >> 32) * (stop - earliest)) >> 32) + earliest, time
        )
        gather(numbers(steps), padded, path * length + time, drawn)
        copy_rows(drawn, skip(own_rows(returns, item), step * width), width)
        time = time + 1
