"""A simulated fund: what the rollout gives, and what an objective scores."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The kernel's layout needs the rows below, and must load without torch.
    from torch import Tensor

# Rows of `Fund.deviations`. The fund's pair comes first, and then that of holding the benchmark.
SHORTFALL, SURPLUS = range(2)
BENCHMARK_DEVIATIONS, DEVIATIONS = 2, 4


@dataclass(frozen=True)
class Fund:
    """How a fund did on each path. With many policies, their axis comes just before the paths'.

    Attributes:
        wealth: (dates, paths), at the start and after each step, before the next cash flow.
        benchmark: The benchmark's wealth, in the same form.
        deviations: (2 or more, paths). The squared distance from the target, integrated over
            time: below it in the row `SHORTFALL`, and above it in `SURPLUS`.
        final: The last row of `wealth`. Reading this one spares the gradient the other dates.
    """

    wealth: "Tensor"
    benchmark: "Tensor"
    deviations: "Tensor"
    final: "Tensor"

    @property
    def holding_the_benchmark(self) -> "Fund":
        """The fund that would have held the benchmark on the same paths."""
        return Fund(
            self.benchmark,
            self.benchmark,
            self.deviations[BENCHMARK_DEVIATIONS:],
            self.benchmark[-1],
        )
