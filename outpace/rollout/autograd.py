"""The rollout as a differentiable torch function."""

from typing import Any

import torch

from outpace.rollout.cpu import Rollout


class _Wealth(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, parameters: torch.Tensor, rollout: Rollout) -> tuple[torch.Tensor, ...]:
        ctx.rollout, ctx.padded = rollout, rollout.forward(parameters.detach().numpy())
        wealth, benchmark = (
            torch.from_numpy(each[:, : rollout.paths.count]) for each in ctx.padded
        )
        # Saving the outputs makes autograd refuse a backward pass after an in-place change to them.
        ctx.save_for_backward(parameters, wealth, benchmark)
        ctx.mark_non_differentiable(benchmark)
        ctx.set_materialize_grads(False)
        return wealth, benchmark

    @staticmethod
    def backward(ctx: Any, d_wealth: torch.Tensor, _: None) -> tuple[torch.Tensor, None]:
        parameters = ctx.saved_tensors[0].detach().numpy()
        return torch.from_numpy(
            ctx.rollout.backward(parameters, *ctx.padded, d_wealth.numpy())
        ), None


def roll_out(parameters: torch.Tensor, rollout: Rollout) -> tuple[torch.Tensor, torch.Tensor]:
    """Wealth and benchmark wealth, each (steps + 1, paths) and starting from 1."""
    wealth, benchmark = _Wealth.apply(parameters, rollout)  # type: ignore[no-untyped-call]
    return wealth, benchmark
