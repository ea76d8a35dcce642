"""The rollout as a differentiable torch function."""

from typing import Any

import torch
from torch import Tensor

from outpace.mandate.fund import DEVIATIONS, Fund
from outpace.rollout.layout import Detail
from outpace.rollout.passes import Rollout, by_policy
from outpace.rollout.records import OutputGradients
from outpace.rollout.traces import Trace
from outpace.scenarios.paths import Paths


def roll_out(parameters: Tensor, rollout: Rollout, paths: Paths) -> Fund:
    """Simulates the fund on `paths`. The result is differentiable for `parameters`."""
    padded = _RollOut.apply(parameters, rollout, paths)  # type: ignore[no-untyped-call]
    return Fund(*(by_policy(each, parameters, paths.count) for each in padded))


class _RollOut(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, parameters: Tensor, rollout: Rollout, paths: Paths) -> tuple[Tensor, ...]:
        detail = Detail.HOLDINGS if ctx.needs_input_grad[0] else Detail.NOTHING
        trace = rollout.forward(parameters, paths, detail)
        wealth, benchmark = trace.money.unbind()
        ctx.rollout, ctx.paths = rollout, paths
        # Saved this way, they make autograd refuse a backward pass after an in-place change.
        ctx.save_for_backward(parameters, trace.money, trace.totals.detach(), trace.record)
        ctx.mark_non_differentiable(benchmark)
        ctx.set_materialize_grads(False)
        return wealth, benchmark, trace.totals[:DEVIATIONS], wealth[-1]

    @staticmethod
    def backward(ctx: Any, *d_fund: Tensor | None) -> tuple[Tensor, None, None]:
        (parameters, *trace), (d_wealth, _, d_deviations, d_final) = ctx.saved_tensors, d_fund
        d_outputs = OutputGradients(
            d_wealth, d_deviations, None if d_final is None else d_final[None]
        )
        return ctx.rollout.backward(parameters, ctx.paths, Trace(*trace), d_outputs), None, None
