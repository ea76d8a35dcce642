"""Something that the kernel can run."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from outpace.mandate.objectives import Loss
from outpace.rollout.autograd import Fund, roll_out
from outpace.rollout.passes import Rollout
from outpace.scenarios.paths import Paths


@dataclass(frozen=True)
class Strategy:
    rollout: Rollout
    parameters: Tensor

    def run(self, paths: Paths) -> Fund:
        return roll_out(self.parameters, self.rollout, paths)

    def mean_loss(self, loss: Loss, chunks: Iterable[Paths]) -> float:
        measures = np.concatenate([loss.measures(self.run(paths)) for paths in chunks])
        return float(loss.scores(measures).mean())
