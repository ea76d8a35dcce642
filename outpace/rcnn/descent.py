"""Stochastic gradient descent on many policies at once."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from outpace.arrays import Floats
from outpace.compute.launch import on_device
from outpace.errors import DivergedError
from outpace.mandate.objectives import Loss
from outpace.rcnn.budget import TurnoverBudget
from outpace.rcnn.network import PolicyNetwork
from outpace.rcnn.optimiser import Soap
from outpace.rollout.layout import Head
from outpace.rollout.passes import Rollout
from outpace.scenarios.paths import Paths

LEARNING_RATE = 0.07
WARM_UP_STEPS = 20
TETHER = 0.15
TETHER_SHARE = 0.4
"""For this share of the steps, a fading pull draws the last layer back to where it began.

Early on every path is behind, and the gradient asks for full leverage at every state. Unchecked,
it can drive the outputs so deep into the activation's flat region that they never come back.
"""


class Descent:
    """Networks of one shape in training, over a schedule of `steps` steps.

    Attributes:
        losses: For each step so far, each network's mean loss on that batch.
        budget: What keeps them within the rollout's `max_turnover`, if they have bands to widen.
    """

    def __init__(
        self, rollout: Rollout, starts: Sequence[Floats], loss: Loss, steps: int, device: str
    ) -> None:
        shapes = rollout.architecture.layer_shapes
        self.network = PolicyNetwork(rollout, on_device(np.array(starts), device))
        self.losses: list[Floats] = []
        limited = rollout.architecture.banded and rollout.max_turnover is not None
        self.budget = TurnoverBudget(self.network) if limited else None
        self._loss, self._steps = loss, steps
        self._optimiser = Soap(self.network.parameters, shapes)
        self._anchor = self.network.parameters[:, -math.prod(shapes[-1]) :].clone()

    def learn(self, batch: Paths) -> None:
        """Takes the next step."""
        done, parameters = len(self.losses) / self._steps, self.network.parameters
        rate = self._learning_rate(done)
        losses, gradient = self.network.loss_and_gradient(self._loss, batch)
        self.losses.append(losses.cpu().numpy())
        if not math.isfinite(self.losses[-1].sum()):
            raise DivergedError
        if self.budget:
            gradient = self.budget.enforce(self.network, batch, gradient, 1 - done)
        if done < TETHER_SHARE:
            last_layer = parameters[:, -self._anchor.shape[1] :]
            last_layer += (self._anchor - last_layer) * (rate * TETHER * (1 - done / TETHER_SHARE))
        self._optimiser.step(parameters, gradient, rate)

    @property
    def binds(self) -> list[bool]:
        """For each network, whether the turnover budget is what holds its trading back."""
        return self.budget.binds if self.budget else [False] * len(self.network.parameters)

    def keep(self, networks: Sequence[int]) -> None:
        """Goes on with these networks alone."""
        kept = torch.tensor(networks).to(self._anchor.device)
        self.network = PolicyNetwork(self.network.rollout, self.network.parameters[kept])
        self.losses = [each[networks] for each in self.losses]
        self._anchor = self._anchor[kept]
        self._optimiser.keep(kept)
        if self.budget:
            self.budget.keep(kept)

    def _learning_rate(self, done: float) -> float:
        """A warm-up, then a cosine to 0."""
        architecture = self.network.rollout.architecture
        rate = LEARNING_RATE * min((len(self.losses) + 1) / WARM_UP_STEPS, 1)
        if architecture.head is not Head.SOFTMAX:
            # The weights must take up each other's errors, which sum as the root of their number.
            rate *= min(math.sqrt(4 / architecture.assets), 1)
        if not any(architecture.hidden) and architecture.hidden:
            rate *= 3  # With no hidden units to share the work, the biases have further to go.
        return rate * (1 + math.cos(math.pi * done)) / 2
