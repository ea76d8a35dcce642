"""What the kernel is handed: the network's shape, and the tables' rows and columns."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from outpace.arrays import Floats
from outpace.mandate.fund import DEVIATIONS
from outpace.mandate.region import Region

STATE_FEATURES = 3
TIME, GAP, LEVEL = range(STATE_FEATURES)
"""The network's first inputs. Signals follow, and then the holdings if it blends."""

HOLDING_SCALE = 4.0
"""A holding enters a network that blends as its weight times this."""

NARROWEST_BAND = 1e-4
"""Far above float32's rounding of a weight. Stored policies depend on this value."""

# Rows of a forward pass's totals, after the deviations. They are 0 unless it counts trades.
TRADED, FUNDED_YEARS, TOTALS = range(DEVIATIONS, DEVIATIONS + 3)

# Columns of the calendar, which has one row a date. From FEATURE_LIMITS on, it holds a low and a
# high for each feature. See `decision.observe` and `money` for their use.
CLOCK, TARGET, FIXED_TARGET, GAP_SCALE, USUAL_LEVEL, LEVEL_SCALE = range(6)
FLOW, RUIN_LEVEL, YEARS, FEATURE_LIMITS = range(6, 10)

# Rows of the asset table, which has one column an asset. From MATRICES on, it holds a `Region`'s
# equalities and then its walls.
TRADING_RATE, BORROW_RATE, LOWER, UPPER, ANCHOR, PER_FALL, PER_RISE, INITIAL_WEIGHT = range(8)
MATRICES = 8

ALPHA_MARGIN = 0.05
"""How far the bounded mapping reaches past the feasible weights: alpha - p_max in Remark 3.1.

Any margin above 0 is feasible. With the paper's 1e-6, a full short in one asset needs a saturated
sigmoid, from which no gradient leads back. Stored policies depend on this value.
"""

BOX_MARGIN = 0.05
"""The same for the boxed head, as a share of each asset's range."""


class Detail(IntEnum):
    """What a forward pass records for each step, beside wealth."""

    NOTHING = 0
    HOLDINGS = 1  # The drifted weights if the next step depends on them, for the backward pass.
    HIDDEN = 2  # Also the hidden units, which spares the backward pass their layers.
    EVERYTHING = 3  # The drifted and the chosen weights, features, and the shares traded and paid.


class Pass(IntEnum):
    """What one launch does with each tile."""

    FORWARD = 0
    BACKWARD = 1
    BOTH = 2  # One straight after the other, while the record is still in the core's cache.


class Head(IntEnum):
    """How the last layer's outputs become weights."""

    RELAXED = 0
    SOFTMAX = 1
    BOXED = 2  # Each weight within its own bounds.
    DIRECT = 3  # The outputs are the weights; constant mixes run this way.


@dataclass(frozen=True)
class Architecture:
    """A network's shape, and the limits that its weights obey.

    Its parameters are one flat vector: for each layer a row-major (outputs, inputs + 1) matrix
    whose last column is the bias.

    Attributes:
        banded: It trades only to the edge of a band about each weight. Its last outputs, one for
            each asset, set their widths.
        blends: It takes the holdings as inputs, and has a last output for how far to stay with
            them. Policies that 0.2.1 trained with trading costs do; none is trained now.
    """

    assets: int
    hidden: tuple[int, ...]
    head: Head
    max_long: float = 1.0
    signals: int = 0
    banded: bool = False
    region: Region | None = None
    blends: bool = False

    @classmethod
    def of_policy(
        cls,
        assets: int,
        hidden: tuple[int, ...],
        max_long: float,
        signals: int = 0,
        banded: bool = False,
        region: Region | None = None,
    ) -> "Architecture":
        """With no further limits: the RCNN where shorts are possible, else the softmax network."""
        shorts = max_long > 1 and assets > 1
        head = Head.BOXED if region else Head.RELAXED if shorts else Head.SOFTMAX
        return cls(assets, hidden, head, max_long, signals, banded, region)

    @property
    def features(self) -> int:
        return STATE_FEATURES + self.signals + self.assets * self.blends

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """Units in each layer, from the features to the outputs."""
        outputs = (
            self.assets - (self.head is Head.RELAXED) + self.assets * self.banded + self.blends
        )
        return np.array([self.features, *self.hidden, outputs], dtype=np.int64)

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
