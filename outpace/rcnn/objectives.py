"""What training minimises. A new objective is a spec and one case in `build_loss`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from outpace.rollout.layout import Floats
from outpace.specs import objectives as spec

_POOREST = 1e-3  # Utility counts less as this share of the money paid in, so that ruin is finite.


def _terminal_wealth(wealth: Tensor, benchmark: Tensor) -> Tensor:
    return wealth[-1]


@dataclass(frozen=True)
class Loss:
    """An objective in two stages, for money in multiples of what is paid in.

    Attributes:
        money_power: The objective scales with this power of the unit of money.
        measure: From wealth and benchmark wealth, each (dates, paths), to one number a path.
        score: From those of all the paths to each one's part. Their mean is the objective, and
            their spread gives its standard error.
    """

    money_power: int
    measure: Callable[[Tensor, Tensor], Tensor] = _terminal_wealth
    score: Callable[[Tensor], Tensor] = torch.positive

    def __call__(self, wealth: Tensor, benchmark: Tensor) -> Tensor:
        return self.score(self.measure(wealth, benchmark))

    def measures(self, wealth: Floats, benchmark: Floats) -> Floats:
        return self.measure(torch.from_numpy(wealth), torch.from_numpy(benchmark)).numpy().copy()

    def scores(self, measures: Floats) -> Floats:
        """In float64, so that sums over many paths stay exact."""
        return self.score(torch.from_numpy(measures).double()).numpy()


def build_loss(objective: spec.Objective, times: Floats, unit: float) -> Loss:
    one_sided = objective.type.endswith("shortfall")
    match objective:
        case spec.Cumulative(beta=beta):
            elevation = torch.tensor(np.exp(beta * times), dtype=torch.float32)[:, None]
            intervals = torch.tensor(np.diff(times, prepend=0), dtype=torch.float32)
            return Loss(2, partial(_cumulative, elevation, intervals, one_sided))
        case spec.Terminal(beta=beta, target=target, margin=margin):
            raised = 0 if beta is None else math.exp(beta * times[-1])
            return Loss(2, partial(_terminal, raised, (target or margin or 0) / unit, one_sided))
        case spec.MeanVariance(risk_aversion=aversion):
            return Loss(1, score=lambda final: aversion * (final - final.mean()).square() - final)
        case spec.MeanCvar(tail=tail, tail_weight=weight):
            return Loss(1, score=lambda final: -torch.lerp(final, _tail_parts(final, tail), weight))
        case spec.PowerUtility(gamma=gamma):
            return Loss(1, score=lambda final: -_certainty_parts(final, gamma))


def _cumulative(
    elevation: Tensor, intervals: Tensor, one_sided: bool, wealth: Tensor, benchmark: Tensor
) -> Tensor:
    """The sum over dates of (wealth - e^(beta t) benchmark)^2 dt: (5.2), or (5.3) if one-sided."""
    miss = torch.addcmul(wealth, elevation, benchmark, value=-1)
    total = _SumOfSquares.apply(miss, intervals, one_sided)  # type: ignore[no-untyped-call]
    return cast(Tensor, total)


def _terminal(
    raised: float, fixed: float, one_sided: bool, wealth: Tensor, benchmark: Tensor
) -> Tensor:
    miss = wealth[-1] - raised * benchmark[-1] - fixed
    return (miss.clamp(max=0) if one_sided else miss).square()


def _tail_parts(final: Tensor, tail: float) -> Tensor:
    """Their mean is that of the worst `tail` of `final` (Rockafellar and Uryasev)."""
    edge = final.detach().kthvalue(math.ceil(tail * len(final))).values
    return edge + (final - edge).clamp(max=0) / tail


def _certainty_parts(final: Tensor, gamma: float) -> Tensor:
    """Their mean is the certainty equivalent, and their spread is its first-order error."""
    logs = final.double().clamp(min=_POOREST).log()
    if gamma == 1:
        return logs.mean().exp() * (1 + logs - logs.mean())
    powers = ((1 - gamma) * logs).exp()
    return (powers.mean().log() / (1 - gamma)).exp() * (
        1 + (powers / powers.mean() - 1) / (1 - gamma)
    )


class _SumOfSquares(torch.autograd.Function):
    """`intervals @ miss.clamp(max=0).square()`, without the clamp unless `one_sided`.

    Autograd's own backward pass of that line takes longer than the rollout's.
    """

    @staticmethod
    def forward(ctx: Any, miss: Tensor, intervals: Tensor, one_sided: bool) -> Tensor:
        counted = miss.clamp(max=0) if one_sided else miss
        weighted = counted * intervals[:, None]
        ctx.save_for_backward(weighted)
        return (weighted * counted).sum(dim=0)

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor, None, None]:
        return ctx.saved_tensors[0] * (2 * d_loss), None, None
