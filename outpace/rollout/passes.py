"""The forward and the backward pass, on the device and at the precision of the paths."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from outpace.arrays import Floats
from outpace.compute.launch import large_empty, launch, launcher_for, scratch_memory
from outpace.compute.tiles import LANES, tiles_for
from outpace.mandate.costs import CostRates
from outpace.mandate.fund import BENCHMARK_DEVIATIONS, DEVIATIONS
from outpace.rollout.arguments import asset_table, check_fit, scratch_rows, shape_of
from outpace.rollout.layout import Architecture, Detail, Pass
from outpace.rollout.program import roll_tile
from outpace.rollout.records import Account, OutputGradients, channels
from outpace.rollout.traces import Recording, Trace
from outpace.scenarios.paths import Paths


@dataclass(frozen=True, eq=False)
class Rollout:
    """A network with its calendar, costs and opening wealth."""

    architecture: Architecture
    calendar: Floats
    costs: CostRates = field(default_factory=CostRates)
    opening: float = 1.0

    def forward(self, parameters: Tensor, paths: Paths, detail: Detail = Detail.NOTHING) -> Trace:
        """Simulates wealth along `paths`, and records as much as `detail` asks for."""
        trace = self._empty_trace(paths.returns, detail, paths.tiles)
        self._launch(Pass.FORWARD, detail, parameters, paths.returns, trace, OutputGradients())
        return trace

    def backward(
        self, parameters: Tensor, paths: Paths, trace: Trace, d_outputs: OutputGradients
    ) -> Tensor:
        """d loss / d parameters, from a trace that was made with `Detail.HOLDINGS`."""
        return self._launch(
            Pass.BACKWARD, Detail.HOLDINGS, parameters, paths.returns, trace, d_outputs
        )

    def mean_deviation(self, parameters: Tensor, paths: Paths, rows: int) -> tuple[float, Tensor]:
        """The mean over paths of the first `rows` deviations, added up, and its gradient.

        The derivative of such a loss is known beforehand, so both passes fit in one launch.
        """
        returns, launcher = paths.returns, launcher_for(paths.returns)
        room = sum(self.architecture.hidden) * returns.shape[1] <= launcher.HIDDEN_ROWS
        detail = Detail.HIDDEN if room else Detail.HOLDINGS
        trace = self._empty_trace(returns, detail, launcher.slots(paths.tiles))
        d_outputs = OutputGradients(
            deviations=_shares(rows, paths.count, returns.dtype, returns.device)
        )
        gradient = self._launch(Pass.BOTH, detail, parameters, returns, trace, d_outputs)
        total = trace.deviations[:rows, : paths.count].sum(dtype=torch.float64)
        return total.item() / paths.count, gradient

    def recording(self, parameters: Tensor, paths: Paths) -> Recording:
        """A forward pass that keeps every decision."""
        network, trace = self.architecture, self.forward(parameters, paths, Detail.EVERYTHING)
        return Recording(trace.record, channels(network.assets, network.features), paths.count)

    def _empty_trace(self, returns: Tensor, detail: Detail, records: int) -> Trace:
        (tiles, steps, _, _), network = returns.shape, self.architecture
        holdings = network.assets * (self._account.pays_trading or network.sees_holdings)
        everything = channels(network.assets, network.features).width
        width = (0, holdings, holdings + sum(network.hidden), everything)[detail]
        return Trace(
            large_empty(returns, 2, steps + 1, tiles * LANES),
            returns.new_empty(DEVIATIONS, tiles * LANES),
            large_empty(returns, records, steps, width, LANES),
        )

    def _launch(
        self,
        direction: Pass,
        detail: Detail,
        parameters: Tensor,
        returns: Tensor,
        trace: Trace,
        d_outputs: OutputGradients,
    ) -> Tensor:
        """Returns the gradient, if the pass makes one.

        Its sums run within each tile and then over tiles in order, so threads change nothing.
        """
        network, (tiles, steps, columns, _) = self.architecture, returns.shape
        if columns != network.assets + 1 + network.signals or steps >= len(self.calendar):
            raise ValueError("The paths do not fit the network or the calendar.")
        check_fit(network, parameters, self.calendar)
        terms, nothing = self._constants(returns)
        entries = 0 if direction is Pass.FORWARD else network.parameter_count
        sums = returns.new_empty(tiles, entries, launcher_for(returns).SUM_LANES)
        launch(
            roll_tile,
            returns,
            parameters.detach().to(returns).contiguous(),
            terms,
            (int(direction), int(detail), sum(network.hidden) * (detail is Detail.HIDDEN)),
            trace.money,
            trace.deviations,
            trace.record,
            scratch_memory(returns, 2 * scratch_rows(network) + DEVIATIONS),
            *(nothing if each is None else each.contiguous() for each in d_outputs),
            sums,
        )
        return sums.sum(0).sum(1) if entries else sums

    def _constants(self, returns: Tensor) -> tuple[Any, Any]:
        """The terms and a row of zeros, kept on the device for training's thousands of calls."""
        if (key := (returns.device, returns.dtype, returns.shape[0])) not in self._kept:
            network, view = self.architecture, launcher_for(returns).view
            sizes = view(torch.tensor(network.sizes).to(returns.device))
            table, calendar = (
                view(torch.tensor(each).to(returns).contiguous())
                for each in (asset_table(network, self.costs), self.calendar)
            )
            terms = sizes, table, shape_of(network), tuple(self._account), calendar
            self._kept[key] = terms, view(returns.new_zeros(1, len(returns) * LANES))
        return self._kept[key]

    @cached_property
    def _kept(self) -> dict[Any, tuple[Any, Any]]:
        return {}

    @cached_property
    def _account(self) -> Account:
        pays = (int(np.any(rates)) for rates in (self.costs.trading, self.costs.borrow))
        return Account(float(self.opening), float(self.costs.management), *pays)


@lru_cache(8)
def _shares(rows: int, count: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """d mean / d deviations, where the first `rows` count. It is cached: do not write to it."""
    shares = torch.zeros(BENCHMARK_DEVIATIONS, tiles_for(count) * LANES, dtype=dtype, device=device)
    shares[:rows, :count] = 1 / count
    return shares
