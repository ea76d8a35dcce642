"""What a forward pass leaves behind."""

from dataclasses import dataclass

from torch import Tensor

from outpace.arrays import Floats
from outpace.scenarios.paths import untile


@dataclass(frozen=True)
class Trace:
    """A forward pass. Paths are the last axis, padded to whole tiles.

    Attributes:
        money: (2, steps + 1, paths): wealth, and the benchmark's.
        misses: (MISSES, paths); see `layout.SHORTFALL`.
        record: (tiles, steps, rows, LANES); see `layout.Detail`.
    """

    money: Tensor
    misses: Tensor
    record: Tensor


@dataclass(frozen=True)
class Story:
    """All that happened on `count` paths. Each part has the steps first and the paths last."""

    record: Tensor
    assets: int
    count: int

    @property
    def drifted(self) -> Floats:
        """The weights at the end of each step."""
        return self._read(slice(self.assets))

    @property
    def weights(self) -> Floats:
        return self._read(slice(self.assets, 2 * self.assets))

    @property
    def traded(self) -> Floats:
        """As a share of wealth, as is `paid`."""
        return self._read(-2)

    @property
    def paid(self) -> Floats:
        return self._read(-1)

    def feature_ranges(self) -> tuple[Floats, Floats]:
        """The lowest and the highest of each feature, (steps, features), the padding included."""
        features = self.record[:, :, 2 * self.assets : -2]
        return features.amin(3).amin(0).cpu().numpy(), features.amax(3).amax(0).cpu().numpy()

    def _read(self, rows: slice | int) -> Floats:
        return untile(self.record[:, :, rows].cpu().numpy(), self.count)
