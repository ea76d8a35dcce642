"""The policy as the kernel runs it, and where its training starts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import logit

from outpace.arrays import Floats
from outpace.mandate.fund import Fund
from outpace.mandate.objectives import Loss
from outpace.rollout.allocation import Decisions, allocate
from outpace.rollout.autograd import roll_out
from outpace.rollout.layout import ALPHA_MARGIN, BOX_MARGIN, Architecture, Head
from outpace.rollout.passes import Rollout
from outpace.scenarios.paths import Paths

_INTERIOR_SHARE = 0.1
_HIDDEN_SPREAD = 1.5  # Wide weights and biases spread the units' bends over the features' range.
_OUTPUT_SPREAD = 0.05
_FIRST_BANDS = 0.15  # Summed over the assets. Inside a band there is no gradient, so start narrow.


@dataclass(frozen=True)
class PolicyNetwork:
    """The recurrent network of section 5.1: paths of returns in, paths of wealth out.

    `parameters` may have a leading axis for many policies, as `Rollout` describes.
    """

    rollout: Rollout
    parameters: torch.Tensor

    def run(self, paths: Paths) -> Fund:
        """Simulates the fund that follows this network."""
        return roll_out(self.parameters, self.rollout, paths)

    def mean_loss(self, loss: Loss, chunks: Iterable[Paths]) -> Floats:
        """Each policy's objective over all the paths of `chunks` together."""
        measures = np.concatenate([loss.measures(self.run(paths)) for paths in chunks], -1)
        return np.asarray(loss.scores(measures).mean(-1))

    def turnover(self, chunks: Iterable[Paths]) -> float:
        """One policy's purchases plus sales in a year, as a multiple of wealth."""
        totals = [self.rollout.turnover(self.parameters, paths) for paths in chunks]
        traded, years = torch.stack(totals).sum(0).cpu().tolist()
        return float(traded / years)

    def by_date(self, dates: Sequence[int]) -> Decisions:
        """The decisions on those dates of a network that sees no more than the time."""
        network, calendar = self.rollout.architecture, self.rollout.calendar[list(dates)]
        states = np.ones((network.features - 1 + network.assets * network.banded, len(calendar)))
        return allocate(network, self.parameters.cpu().numpy(), calendar, states)

    def loss_and_gradient(self, loss: Loss, paths: Paths) -> tuple[torch.Tensor, torch.Tensor]:
        """Each policy's mean loss over `paths`, and its derivative for the parameters."""
        if loss.deviation_rows:
            return self.rollout.mean_deviation(self.parameters, paths, loss.deviation_rows)
        parameters = self.parameters.detach().requires_grad_()
        mean = loss(roll_out(parameters, self.rollout, paths)).mean(-1, dtype=torch.float64)
        return mean.detach(), torch.autograd.grad(mean.sum(), parameters)[0]


def right_inverse(architecture: Architecture, weights: Floats) -> Floats:
    """Outputs that the activation maps to the feasible `weights` (3.18).

    The softmax reaches only weights above 0.
    """
    if region := architecture.region:
        shares = (weights - region.lower) / np.maximum(region.upper - region.lower, 1e-12)
        return np.asarray(logit((shares.clip(0, 1) + BOX_MARGIN) / (1 + 2 * BOX_MARGIN)))
    if architecture.head is Head.SOFTMAX:
        return np.log(weights)
    alpha = architecture.max_long + ALPHA_MARGIN
    return np.asarray(logit((weights[:-1] - 1 + alpha) / (2 * alpha - 1)))


def starting_parameters(
    architecture: Architecture, weights: Floats, random: np.random.Generator
) -> Floats:
    """A random network that holds nearly `weights` at every state.

    The feasible `weights` are first pulled a little towards the middle, because the activations
    are flat at the boundary.
    """
    parameters = np.empty(architecture.parameter_count)
    *hidden, last = architecture.layers(parameters)
    for layer in hidden:
        layer[:] = random.normal(0, _HIDDEN_SPREAD, layer.shape)
        layer[:, :-1] /= np.sqrt(layer.shape[1] - 1)
    last[:] = random.normal(0, _OUTPUT_SPREAD / np.sqrt(max(last.shape[1] - 1, 1)), last.shape)
    if architecture.banded:
        widest = 2 * architecture.max_long - 1
        last[-len(weights) :, -1] = logit(_FIRST_BANDS / len(weights) / widest)
    middle = architecture.region.anchor if architecture.region else 1 / len(weights)
    outputs = right_inverse(
        architecture, (1 - _INTERIOR_SHARE) * weights + _INTERIOR_SHARE * middle
    )
    last[: len(outputs), -1] = outputs
    return parameters
