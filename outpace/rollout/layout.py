"""What the kernel is handed: the network's shape, the calendar and tiles of paths."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]

LANES = 64
"""Paths in a tile. Fixed, so that sums run in one order whatever the thread count."""

SUM_LANES = 16
"""Partial sums kept for each parameter's gradient: one cache line of float32."""

FEATURES = 3
TIME, GAP, LEVEL = range(FEATURES)

# Columns of the calendar, which has one row a date. See `step.observe` for their use.
CALENDAR_COLUMNS = 9
CLOCK, TARGET, GAP_SCALE, USUAL_LEVEL, LEVEL_SCALE = range(5)
GAP_LOW, GAP_HIGH, LEVEL_LOW, LEVEL_HIGH = range(5, CALENDAR_COLUMNS)

ALPHA_MARGIN = 0.05
"""How far the bounded mapping reaches past the feasible weights: alpha - p_max in Remark 3.1.

Any margin above 0 is feasible. With the paper's 1e-6, a full short in one asset needs a saturated
sigmoid, from which no gradient leads back. Stored policies depend on this value.
"""


class Head(IntEnum):
    """How the last layer's outputs become weights."""

    RELAXED = 0
    SOFTMAX = 1
    DIRECT = 2  # The outputs are the weights; constant mixes run this way.


@dataclass(frozen=True)
class Architecture:
    """A network's shape.

    Its parameters are one flat vector: for each layer a row-major (outputs, inputs + 1) matrix
    whose last column is the bias.
    """

    assets: int
    hidden: tuple[int, ...]
    head: Head
    max_long: float = 1.0

    @classmethod
    def of_policy(cls, assets: int, hidden: tuple[int, ...], max_long: float) -> "Architecture":
        """The RCNN where shorts are allowed and possible, else the softmax network."""
        shorts = max_long > 1 and assets > 1
        return cls(assets, hidden, Head.RELAXED if shorts else Head.SOFTMAX, max_long)

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """Units in each layer, from the features to the outputs."""
        outputs = self.assets - 1 if self.head is Head.RELAXED else self.assets
        return np.array([FEATURES, *self.hidden, outputs], dtype=np.int64)

    @cached_property
    def layer_shapes(self) -> list[tuple[int, int]]:
        return [(outputs, inputs + 1) for inputs, outputs in pairwise(self.sizes.tolist())]

    @cached_property
    def parameter_count(self) -> int:
        return sum(rows * columns for rows, columns in self.layer_shapes)

    def layers(self, parameters: Floats) -> list[Floats]:
        """Each layer's matrix, as a view of the flat `parameters`."""
        ends = np.cumsum([rows * columns for rows, columns in self.layer_shapes])
        parts = np.split(parameters, ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.layer_shapes, strict=True)]


@dataclass(frozen=True)
class Paths:
    """Simple returns from one rebalancing date to the next, on `count` paths.

    `returns` has shape (tiles, steps, assets + 1, LANES). The extra column is the benchmark.
    Lanes past `count` hold finite padding.
    """

    returns: Floats
    count: int


def tiles_for(paths: int) -> int:
    return -(-paths // LANES)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Floats:
    """An array that starts on a cache line; a vector load across two lines costs double."""
    size = np.dtype(dtype).itemsize
    for length in shape:
        size *= length
    raw = np.empty(size + 64, dtype=np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % 64)


def pad_paths(values: Floats, dtype: DTypeLike) -> Floats:
    """`values` as a contiguous array, with its last axis padded by zeros to whole tiles."""
    missing = -values.shape[-1] % LANES
    if missing:
        values = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, missing)])
    return np.ascontiguousarray(values, dtype=dtype)
