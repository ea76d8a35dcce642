"""The rollout as a differentiable torch function."""

from typing import Any

import torch

from outpace.rollout.cpu import Rollout
from outpace.rollout.layout import Paths


class _Wealth(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, parameters: torch.Tensor, rollout: Rollout, paths: Paths
    ) -> tuple[torch.Tensor, ...]:
        trace = rollout.forward(parameters.detach().numpy(), paths)
        ctx.rollout, ctx.paths, ctx.trace = rollout, paths, trace
        wealth = torch.from_numpy(trace.wealth[:, : paths.count])
        benchmark = torch.from_numpy(trace.benchmark[:, : paths.count])
        # Saving the outputs makes autograd refuse a backward pass after an in-place change to them.
        ctx.save_for_backward(parameters, wealth, benchmark)
        ctx.mark_non_differentiable(benchmark)
        ctx.set_materialize_grads(False)
        return wealth, benchmark

    @staticmethod
    def backward(ctx: Any, d_wealth: torch.Tensor, _: None) -> tuple[torch.Tensor, None, None]:
        parameters = ctx.saved_tensors[0].detach().numpy()
        gradient = ctx.rollout.backward(parameters, ctx.paths, ctx.trace, d_wealth.numpy())
        return torch.from_numpy(gradient), None, None


def roll_out(
    parameters: torch.Tensor, rollout: Rollout, paths: Paths
) -> tuple[torch.Tensor, torch.Tensor]:
    """Wealth and benchmark wealth, each (steps + 1, paths)."""
    wealth, benchmark = _Wealth.apply(parameters, rollout, paths)  # type: ignore[no-untyped-call]
    return wealth, benchmark
