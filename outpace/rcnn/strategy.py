"""Something that the kernel can run."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from outpace.rcnn.objectives import Loss
from outpace.rollout.cpu import Rollout
from outpace.rollout.layout import Floats, Paths


@dataclass(frozen=True)
class Strategy:
    rollout: Rollout
    parameters: Floats

    def run(self, paths: Paths) -> tuple[Floats, Floats]:
        """Wealth and benchmark wealth, each (dates, paths)."""
        trace = self.rollout.forward(self.parameters, paths)
        return trace.wealth[:, : paths.count], trace.benchmark[:, : paths.count]

    def mean_loss(self, loss: Loss, chunks: Iterable[Paths]) -> float:
        measures = np.concatenate([loss.measures(*self.run(paths)) for paths in chunks])
        return float(loss.scores(measures).mean())
