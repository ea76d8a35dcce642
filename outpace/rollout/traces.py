"""What a forward pass leaves behind."""

from dataclasses import dataclass

from torch import Tensor

from outpace.arrays import Floats
from outpace.rollout.records import Channels
from outpace.scenarios.paths import untile


@dataclass(frozen=True)
class Trace:
    """A forward pass. Paths are the last axis: those of each policy in turn, in whole tiles.

    Attributes:
        money: (2, steps + 1, paths): wealth, and the benchmark's.
        totals: (TOTALS, paths): the rows of `Fund.deviations`, and then those of the turnover.
        record: (tiles, steps, rows, LANES); see `layout.Detail`.
    """

    money: Tensor
    totals: Tensor
    record: Tensor


@dataclass(frozen=True)
class Recording:
    """Every decision on `count` paths, by channel."""

    record: Tensor
    channels: Channels
    count: int

    def read(self, channel: str) -> Floats:
        """A channel by its name in `Channels`, as (steps, rows, paths).

        `drifted` holds the weights at the end of each step; `traded` and `paid` are shares of
        wealth.
        """
        return untile(self._rows(channel).cpu().numpy(), self.count)

    def feature_ranges(self) -> tuple[Floats, Floats]:
        """The lowest and the highest of each feature, (steps, features), the padding included."""
        features = self._rows("features")
        return features.amin(3).amin(0).cpu().numpy(), features.amax(3).amax(0).cpu().numpy()

    def _rows(self, channel: str) -> Tensor:
        at = self.channels._fields.index(channel)
        return self.record[:, :, self.channels[at] : self.channels[at + 1]]
