"""Something that the kernel can run, and its losses on paths."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch

from outpace.rcnn.objectives import Loss
from outpace.rollout.cpu import Rollout
from outpace.rollout.layout import Architecture, Floats, Paths


@dataclass(frozen=True)
class Strategy:
    architecture: Architecture
    parameters: Floats
    calendar: Floats

    def run(self, paths: Paths) -> tuple[Floats, Floats]:
        """Wealth and benchmark wealth, each (dates, paths) and starting from 1."""
        wealth, benchmark = Rollout(self.architecture, self.calendar, paths).forward(
            self.parameters
        )
        return wealth[:, : paths.count], benchmark[:, : paths.count]

    def mean_loss(self, loss: Loss, chunks: Iterable[Paths]) -> float:
        return float(np.concatenate([losses(loss, *self.run(paths)) for paths in chunks]).mean())


def losses(loss: Loss, wealth: Floats, benchmark: Floats) -> Floats:
    """Each path's loss, in float64 so that sums over many paths stay exact."""
    return loss(torch.from_numpy(wealth), torch.from_numpy(benchmark)).numpy().astype(np.float64)
