"""What training minimises. A new objective is a spec and one case in `build_loss`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from outpace.arrays import Floats
from outpace.errors import InvalidRequestError
from outpace.mandate.fund import SHORTFALL, SURPLUS, Fund
from outpace.specs import objectives as spec

_POOREST = 1e-3  # Utility counts less as this share of the money paid in, so that ruin is finite.


def _terminal_wealth(fund: Fund) -> Tensor:
    return fund.final


@dataclass(frozen=True)
class Loss:
    """An objective in two stages, for money in multiples of what is paid in.

    Paths are the last axis, and the policies along any other are scored apart.

    Attributes:
        money_power: The objective scales with this power of the unit of money.
        measure: From a fund to one number a path.
        score: From those of all the paths to each one's part. Their mean is the objective, and
            their spread gives its standard error.
        deviation_rows: Where `measure` only adds up rows of `Fund.deviations`, how many. The
            kernel then has the gradient without autograd.
    """

    money_power: int
    measure: Callable[[Fund], Tensor] = _terminal_wealth
    score: Callable[[Tensor], Tensor] = torch.positive
    deviation_rows: int = 0

    def __call__(self, fund: Fund) -> Tensor:
        return self.score(self.measure(fund))

    def measures(self, fund: Fund) -> Floats:
        """A copy, so that it does not keep the whole paths in memory."""
        return self.measure(fund).cpu().numpy().copy()

    def scores(self, measures: Floats) -> Floats:
        """In float64, so that sums over many paths stay exact."""
        return self.score(torch.from_numpy(measures).double()).numpy()


def build_loss(objective: spec.Objective, times: Floats, unit: float) -> Loss:
    """The loss for a request's objective. `unit` is all the money that is paid in."""
    one_sided = objective.type.endswith("shortfall")
    match objective:
        case spec.Cumulative():
            rows = (SHORTFALL if one_sided else SURPLUS) + 1
            return Loss(2, partial(_cumulative, rows), deviation_rows=rows)
        case spec.Terminal(beta=beta, target=target, margin=margin):
            raised = 0 if beta is None else math.exp(beta * times[-1])
            return Loss(2, partial(_terminal, raised, (target or margin or 0) / unit, one_sided))
        case spec.MeanVariance(risk_aversion=aversion):
            return Loss(1, score=lambda final: aversion * (final - _mean(final)).square() - final)
        case spec.MeanCvar(tail=tail, tail_weight=weight):
            return Loss(1, score=lambda final: -torch.lerp(final, _tail_parts(final, tail), weight))
        case spec.PowerUtility(gamma=gamma):
            return Loss(1, score=lambda final: -_certainty_parts(final, gamma))
        case spec.CustomObjective(function=function):
            assert callable(function), "The plan has checked that"
            return Loss(0, partial(_custom, function, unit))


def _custom(function: Callable[[Fund], Tensor], unit: float, fund: Fund) -> Tensor:
    """The user's loss, of the fund in the user's money and in float64."""
    if fund.final.ndim > 1:
        parts = (each.unbind(-2) for each in vars(fund).values())
        funds = (Fund(*each) for each in zip(*parts, strict=True))
        return torch.stack([_custom(function, unit, each) for each in funds])
    wealth, benchmark = unit * fund.wealth.double(), unit * fund.benchmark.double()
    losses = function(Fund(wealth, benchmark, unit**2 * fund.deviations.double(), wealth[-1]))
    one_a_path = isinstance(losses, Tensor) and losses.shape == fund.final.shape
    if not one_a_path or losses.requires_grad < fund.final.requires_grad:
        raise InvalidRequestError(
            "The objective must return a tensor with one loss for each path, computed from the "
            "fund's wealth by torch operations that have a gradient.",
            "/objective/function",
        )
    return losses


def _cumulative(rows: int, fund: Fund) -> Tensor:
    """The sum over dates of (wealth - e^(beta t) benchmark)^2 dt: (5.2), or (5.3) with one row."""
    return fund.deviations[:rows].sum(0)


def _terminal(raised: float, fixed: float, one_sided: bool, fund: Fund) -> Tensor:
    deviation = fund.final - (raised * fund.benchmark[-1] + fixed)
    return (deviation.clamp(max=0) if one_sided else deviation).square()


def _mean(by_path: Tensor) -> Tensor:
    return by_path.mean(-1, keepdim=True)


def _tail_parts(final: Tensor, tail: float) -> Tensor:
    """Their mean is that of the worst `tail` of `final` (Rockafellar and Uryasev)."""
    edge = final.detach().kthvalue(math.ceil(tail * final.shape[-1]), keepdim=True).values
    return edge + (final - edge).clamp(max=0) / tail


def _certainty_parts(final: Tensor, gamma: float) -> Tensor:
    """Their mean is the certainty equivalent, and their spread is its first-order error."""
    logs = final.double().clamp(min=_POOREST).log()
    if gamma == 1:
        return _mean(logs).exp() * (1 + logs - _mean(logs))
    powers = ((1 - gamma) * logs).exp()
    return (_mean(powers).log() / (1 - gamma)).exp() * (
        1 + (powers / _mean(powers) - 1) / (1 - gamma)
    )
