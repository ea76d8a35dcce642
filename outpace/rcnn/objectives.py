"""What training minimises. Each objective maps wealth paths to one loss for each path."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
import torch

from outpace.rollout.layout import Floats
from outpace.specs.rcnn import Objective

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""From wealth and benchmark wealth, each (dates, paths), to (paths,)."""

MONEY_POWER = 2
"""Losses are computed for an initial wealth of 1, and scale with this power of it."""


def build_loss(objective: Objective, times: Floats) -> Loss:
    """The sum over dates of (e^(beta t) benchmark - wealth)^2 dt.

    The deviation (5.2) counts both sides of the target, the shortfall (5.3) only wealth below it.
    """
    elevation = torch.tensor(np.exp(objective.beta * times), dtype=torch.float32)[:, None]
    intervals = torch.tensor(np.diff(times, prepend=0), dtype=torch.float32)
    one_sided = objective.type == "cumulative_shortfall"

    def loss(wealth: torch.Tensor, benchmark: torch.Tensor) -> torch.Tensor:
        miss = torch.addcmul(wealth, elevation, benchmark, value=-1)
        total = _SumOfSquares.apply(miss, intervals, one_sided)  # type: ignore[no-untyped-call]
        return cast(torch.Tensor, total)

    return loss


class _SumOfSquares(torch.autograd.Function):
    """`intervals @ miss.clamp(max=0).square()`, without the clamp unless `one_sided`.

    Autograd's own backward pass of that line takes longer than the rollout's.
    """

    @staticmethod
    def forward(
        ctx: Any, miss: torch.Tensor, intervals: torch.Tensor, one_sided: bool
    ) -> torch.Tensor:
        counted = miss.clamp(max=0) if one_sided else miss
        weighted = counted * intervals[:, None]
        ctx.save_for_backward(weighted)
        return (weighted * counted).sum(dim=0)

    @staticmethod
    def backward(ctx: Any, d_loss: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return ctx.saved_tensors[0] * (2 * d_loss), None, None
