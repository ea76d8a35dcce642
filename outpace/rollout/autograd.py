"""The rollout as a differentiable torch function."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from outpace.rollout.layout import BENCHMARK_MISSES, Detail
from outpace.rollout.passes import Rollout
from outpace.rollout.records import Seeds
from outpace.rollout.traces import Trace
from outpace.scenarios.paths import Paths


@dataclass(frozen=True)
class Fund:
    """How a fund did on each path.

    Attributes:
        wealth: (dates, paths), as is `benchmark`.
        misses: (2 or more, paths): the rows `layout.SHORTFALL` and `layout.SURPLUS`.
        final: The last row of `wealth`. A loss that reads this has no derivative to make for the
            other dates.
    """

    wealth: Tensor
    benchmark: Tensor
    misses: Tensor
    final: Tensor

    @property
    def holding_the_benchmark(self) -> "Fund":
        return Fund(
            self.benchmark, self.benchmark, self.misses[BENCHMARK_MISSES:], self.benchmark[-1]
        )


def roll_out(parameters: Tensor, rollout: Rollout, paths: Paths) -> Fund:
    padded = _RollOut.apply(parameters, rollout, paths)  # type: ignore[no-untyped-call]
    whole = padded[0].shape[1] == paths.count
    return Fund(*(padded if whole else (each[..., : paths.count] for each in padded)))


class _RollOut(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, parameters: Tensor, rollout: Rollout, paths: Paths) -> tuple[Tensor, ...]:
        detail = Detail.HOLDINGS if ctx.needs_input_grad[0] else Detail.NOTHING
        trace = rollout.forward(parameters, paths, detail)
        wealth, benchmark = trace.money.unbind()
        ctx.rollout, ctx.paths = rollout, paths
        # Saved this way, they make autograd refuse a backward pass after an in-place change.
        ctx.save_for_backward(parameters, trace.money, trace.misses.detach(), trace.record)
        ctx.mark_non_differentiable(benchmark)
        ctx.set_materialize_grads(False)
        return wealth, benchmark, trace.misses, wealth[-1]

    @staticmethod
    def backward(ctx: Any, *d_fund: Tensor | None) -> tuple[Tensor, None, None]:
        (parameters, *trace), (d_wealth, _, d_misses, d_final) = ctx.saved_tensors, d_fund
        seeds = Seeds(d_wealth, d_misses, None if d_final is None else d_final[None])
        return ctx.rollout.backward(parameters, ctx.paths, Trace(*trace), seeds), None, None
