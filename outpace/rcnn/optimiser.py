"""Adam in the eigenbasis of each layer's gradient covariance (SOAP; Vyas et al. 2024).

Assets are strongly correlated and so are hidden units, which leaves plain Adam crawling along
narrow valleys. This is not a `torch.optim.Optimizer`, whose first use costs seconds of imports.
"""

import math

import torch

from outpace.errors import DivergedError

MOMENTUM = 0.9
MEMORY = 0.95  # Short: gradients shrink by orders of magnitude in the first steps.
REFRESH_STEPS = 10
SPIKE_LIMIT = 3.0
"""A gradient is cut to this multiple of the recent size; the losses have heavy tails."""


class _Layer:
    """A matrix of parameters and its row and column eigenvectors, the basis of `variance`."""

    def __init__(
        self,
        values: torch.Tensor,
        gradient: torch.Tensor,
        momentum: torch.Tensor,
        variance: torch.Tensor,
    ) -> None:
        self.values, self.gradient = values, gradient
        self.momentum, self.variance = momentum, variance
        self.left, self.right = (gradient.new_ones(size).diag() for size in values.shape)
        self.covariances = torch.zeros_like(self.left), torch.zeros_like(self.right)

    def observe(self) -> None:
        self.covariances[0].addmm_(self.gradient, self.gradient.T, beta=MEMORY)
        self.covariances[1].addmm_(self.gradient.T, self.gradient, beta=MEMORY)

    def refresh(self) -> None:
        left, right = (torch.linalg.eigh(each).eigenvectors for each in self.covariances)
        self.variance = (
            (left.T @ self.left).square() @ self.variance @ (self.right.T @ right).square()
        )
        self.left, self.right = left, right

    def descend(self, rate: float, floor: float) -> None:
        left, right = self.left, self.right
        self.variance.lerp_((left.T @ self.gradient @ right).square_(), 1 - MEMORY)
        direction = (left.T @ self.momentum @ right).div_(self.variance.sqrt().add_(floor))
        self.values.sub_(left @ direction @ right.T, alpha=rate)


class Soap:
    """Optimises a flat vector of row-major matrices. Steps do not depend on the loss's scale."""

    def __init__(self, parameters: torch.Tensor, shapes: list[tuple[int, int]]) -> None:
        state = parameters.new_zeros(3, len(parameters), dtype=torch.float64)
        self._gradient, self._momentum, _ = state
        by_layer = (_matrices(flat, shapes) for flat in (parameters.detach(), *state))
        self._layers = [_Layer(*views) for views in zip(*by_layer, strict=True)]
        self._steps, self._usual_size = 0, 0.0

    @torch.inference_mode()  # Its bookkeeping is a third of the cost of operations this small.
    def step(self, gradient: torch.Tensor, rate: float) -> None:
        self._steps += 1
        self._gradient.copy_(gradient)
        self._cut_spike()
        self._momentum.lerp_(self._gradient, 1 - MOMENTUM)
        rate *= (1 - MEMORY**self._steps) ** 0.5 / (1 - MOMENTUM**self._steps)
        for layer in self._layers:
            layer.observe()
            if self._steps % REFRESH_STEPS == 0 or self._steps == REFRESH_STEPS // 2:
                layer.refresh()
            layer.descend(rate, floor=1e-8 * self._usual_size + 1e-300)

    def _cut_spike(self) -> None:
        size = float(torch.linalg.vector_norm(self._gradient))
        if not math.isfinite(size):
            raise DivergedError
        usual = self._usual_size or size
        limit = SPIKE_LIMIT * usual
        if size > limit:
            self._gradient *= limit / size
        self._usual_size = 0.9 * usual + 0.1 * min(size, limit)


def _matrices(flat: torch.Tensor, shapes: list[tuple[int, int]]) -> list[torch.Tensor]:
    parts = flat.split([rows * columns for rows, columns in shapes])
    return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]
