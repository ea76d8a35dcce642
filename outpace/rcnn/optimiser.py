"""Adam in the eigenbasis of each layer's gradient covariance (SOAP; Vyas et al. 2024).

Assets are strongly correlated and so are hidden units, which leaves plain Adam crawling along
narrow valleys. This is not a `torch.optim.Optimizer`, whose first use costs seconds of imports.
"""

import math

import torch
from torch import Tensor

from outpace.errors import DivergedError

MOMENTUM = 0.9
MEMORY = 0.95  # Short: gradients shrink by orders of magnitude in the first steps.
REFRESH_STEPS = 10
SPIKE_LIMIT = 3.0
"""A gradient is cut to this multiple of the recent size; the losses have heavy tails."""


class _Layer:
    """Each policy's matrix of parameters, with its row and column eigenvectors.

    They are the basis of `variance`. Every tensor has the policies as its first axis.
    """

    def __init__(self, gradient: Tensor) -> None:
        policies, *shape = gradient.shape
        self.momentum, self.variance = torch.zeros_like(gradient), torch.zeros_like(gradient)
        self.left, self.right = (gradient.new_ones(policies, size).diag_embed() for size in shape)
        self.of_rows, self.of_columns = torch.zeros_like(self.left), torch.zeros_like(self.right)

    def observe(self, gradient: Tensor) -> None:
        self.momentum.mul_(MOMENTUM).add_(gradient)
        self.of_rows.baddbmm_(gradient, gradient.mT, beta=MEMORY)
        self.of_columns.baddbmm_(gradient.mT, gradient, beta=MEMORY)

    def refresh(self) -> None:
        left, right = (
            torch.linalg.eigh(each).eigenvectors for each in (self.of_rows, self.of_columns)
        )
        turns = left.mT.bmm(self.left).square_(), self.right.mT.bmm(right).square_()
        self.variance = turns[0].bmm(self.variance).bmm(turns[1])
        self.left, self.right = left, right

    def direction(self, gradient: Tensor, floor: Tensor) -> Tensor:
        left, right, turned = self.left, self.right, self.left.mT
        self.variance.mul_(MEMORY).add_(turned.bmm(gradient).bmm(right).square_())
        scaled = turned.bmm(self.momentum).bmm(right).div_(self.variance.sqrt().add_(floor))
        return left.bmm(scaled).bmm(right.mT)


class Soap:
    """Optimises (policies, parameters), where a row is a run of row-major matrices.

    Steps do not depend on the loss's scale, and no policy's depend on another's.
    """

    def __init__(self, parameters: Tensor, shapes: list[tuple[int, int]]) -> None:
        self._shapes, self._steps = [each for each in shapes if math.prod(each)], 0
        self._layers = [_Layer(each) for each in self._matrices(parameters.double())]
        self._usual_size = parameters.new_zeros(len(parameters), 1, dtype=torch.float64)

    @torch.inference_mode()  # Its bookkeeping is a third of the cost of operations this small.
    def step(self, parameters: Tensor, gradient: Tensor, rate: float) -> None:
        """Moves `parameters` in place."""
        self._steps += 1
        gradients = self._matrices(self._without_spike(gradient.double()))
        # The running sums become means, with Adam's correction for their short past.
        rate *= (1 - MOMENTUM) / (1 - MOMENTUM**self._steps)
        rate *= ((1 - MEMORY**self._steps) / (1 - MEMORY)) ** 0.5
        floor, directions = (4e-8 * self._usual_size + 1e-300)[..., None], []
        for layer, own in zip(self._layers, gradients, strict=True):
            layer.observe(own)
            if self._steps % REFRESH_STEPS == 0 or self._steps == REFRESH_STEPS // 2:
                layer.refresh()
            directions.append(layer.direction(own, floor).flatten(1))
        parameters.sub_(torch.cat(directions, 1).mul_(rate))

    @torch.inference_mode()
    def keep(self, policies: Tensor) -> None:
        """Goes on with these policies alone."""
        self._usual_size = self._usual_size[policies]
        for layer in self._layers:
            vars(layer).update({name: each[policies] for name, each in vars(layer).items()})

    def _without_spike(self, gradient: Tensor) -> Tensor:
        size = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
        if not math.isfinite(size.sum()):
            raise DivergedError
        usual = torch.where(self._usual_size > 0, self._usual_size, size)
        allowed = torch.minimum(size, SPIKE_LIMIT * usual)
        self._usual_size = 0.9 * usual + 0.1 * allowed
        return gradient.mul(allowed / (size + 1e-300))

    def _matrices(self, flat: Tensor) -> list[Tensor]:
        parts = flat.split([rows * columns for rows, columns in self._shapes], 1)
        return [part.unflatten(1, shape) for part, shape in zip(parts, self._shapes, strict=True)]
