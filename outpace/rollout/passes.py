"""The forward and the backward pass, on the device and at the precision of the paths."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from outpace.arrays import Floats
from outpace.compute.launch import large_empty, launch, launcher_for, scratch_memory
from outpace.compute.tiles import LANES, tiles_for
from outpace.mandate.costs import CostRates
from outpace.rollout.arguments import asset_table, check_fit, scratch_rows, shape_of
from outpace.rollout.layout import FUNDED_YEARS, TOTALS, TRADED, Architecture, Detail, Pass
from outpace.rollout.program import roll_tile
from outpace.rollout.records import Account, OutputGradients, channels
from outpace.rollout.traces import Recording, Trace
from outpace.scenarios.paths import Paths


@dataclass(frozen=True, eq=False)
class Rollout:
    """A network's shape, with a fund's calendar, costs and opening wealth.

    Its methods take the parameters of one policy, or of many as (policies, parameters). Many run in
    one launch, and the results have that leading axis too. They are divided in order, and evenly,
    among the sets of paths, and likewise among `funds`.

    Attributes:
        initial_weights: What the opening wealth is held in; 0 is cash.
        max_turnover: The budget that training keeps to. The kernel does not enforce it.
        funds: For a `stack`, the rollouts whose calendars, costs and initial weights are used.
        counts_trades: Whether the totals include the turnover.
    """

    architecture: Architecture
    calendar: Floats
    costs: CostRates = field(default_factory=CostRates)
    opening: float = 1.0
    initial_weights: Floats | float = 0.0
    max_turnover: float | None = None
    funds: Sequence["Rollout"] = ()
    counts_trades: bool = False

    @classmethod
    def stack(cls, funds: Sequence["Rollout"]) -> "Rollout":
        """One rollout for funds that differ only in their calendars and the order of assets."""
        return replace(funds[0], funds=funds)

    def forward(self, parameters: Tensor, paths: Paths, detail: Detail = Detail.NOTHING) -> Trace:
        """Simulates wealth along `paths`, and records as much as `detail` asks for."""
        items = _policies(parameters) * paths.tiles
        trace = self._empty_trace(paths.returns, detail, items, items)
        self._launch(Pass.FORWARD, detail, parameters, paths, trace, OutputGradients())
        return trace

    def backward(
        self, parameters: Tensor, paths: Paths, trace: Trace, d_outputs: OutputGradients
    ) -> Tensor:
        """d loss / d parameters, from a trace that was made with `Detail.HOLDINGS`."""
        return self._launch(Pass.BACKWARD, Detail.HOLDINGS, parameters, paths, trace, d_outputs)

    def mean_deviation(self, parameters: Tensor, paths: Paths, rows: int) -> tuple[Tensor, Tensor]:
        """The mean over paths of the first `rows` deviations, added up, and its gradient.

        The derivative of such a loss is known beforehand, so both passes fit in one launch.
        """
        totals, gradient = self._both_passes(parameters, paths, range(rows))
        return totals[:rows].sum((0, -1), dtype=torch.float64) / paths.count, gradient

    def turnover(self, parameters: Tensor, paths: Paths) -> Tensor:
        """(2, policies): the shares of wealth traded and the years with money, over all paths."""
        totals = self._counting.forward(parameters, paths).totals[TRADED:]
        return by_policy(totals, parameters, paths.count).sum(-1, dtype=torch.float64)

    def turnover_and_gradient(self, parameters: Tensor, paths: Paths) -> tuple[Tensor, Tensor]:
        """Purchases plus sales in a year, as a multiple of wealth, and the gradient of that."""
        rows = range(TRADED, TRADED + 1)
        totals, gradient = self._counting._both_passes(parameters, paths, rows)
        years = totals[FUNDED_YEARS].mean(-1)
        return totals[TRADED].mean(-1) / years, gradient / years[..., None]

    def _both_passes(self, parameters: Tensor, paths: Paths, rows: range) -> tuple[Tensor, Tensor]:
        """The totals by policy and path, and the gradient of the mean of their `rows`, added up."""
        returns, launcher = paths.returns, launcher_for(paths.returns)
        room = sum(self.architecture.hidden) * returns.shape[1] <= launcher.HIDDEN_ROWS
        detail, policies = Detail.HIDDEN if room else Detail.HOLDINGS, _policies(parameters)
        items = policies * paths.tiles
        trace = self._empty_trace(returns, detail, items, launcher.slots(items))
        shares = _shares(rows, policies, paths.count, returns.dtype, returns.device)
        gradient = self._launch(
            Pass.BOTH, detail, parameters, paths, trace, OutputGradients(totals=shares)
        )
        return by_policy(trace.totals, parameters, paths.count), gradient

    def recording(self, parameters: Tensor, paths: Paths) -> Recording:
        """A forward pass of one policy that keeps every decision."""
        network, trace = self.architecture, self.forward(parameters, paths, Detail.EVERYTHING)
        return Recording(trace.record, channels(network.assets, network.features), paths.count)

    def _empty_trace(self, returns: Tensor, detail: Detail, items: int, records: int) -> Trace:
        steps, network = returns.shape[1], self.architecture
        holdings = network.assets * (
            self._account.pays_trading or self.counts_trades or network.banded
        )
        everything = channels(network.assets, network.features).width
        width = (0, holdings, holdings + sum(network.hidden), everything)[detail]
        return Trace(
            large_empty(returns, 2, steps + 1, items * LANES),
            returns.new_empty(TOTALS, items * LANES),
            large_empty(returns, records, steps, width, LANES),
        )

    def _launch(
        self,
        direction: Pass,
        detail: Detail,
        parameters: Tensor,
        paths: Paths,
        trace: Trace,
        d_outputs: OutputGradients,
    ) -> Tensor:
        """Returns the gradient, if the pass makes one.

        Its sums run within each tile and then over tiles in order, so threads change nothing.
        """
        network, returns, policies = self.architecture, paths.returns, _policies(parameters)
        _, steps, columns, _ = returns.shape
        if columns != network.assets + 1 + network.signals or steps >= len(self.calendar):
            raise ValueError("The paths do not fit the network or the calendar.")
        if policies % paths.sets or policies % max(len(self.funds), 1):
            raise ValueError("The policies do not divide among the sets of paths and the funds.")
        check_fit(network, parameters, self.calendar)
        items, hidden_kept = policies * paths.tiles, sum(network.hidden) * (detail is Detail.HIDDEN)
        terms, nothing = self._constants(returns, items)
        entries = 0 if direction is Pass.FORWARD else network.parameter_count
        sums = returns.new_empty(items, entries, launcher_for(returns).SUM_LANES)
        launch(
            roll_tile,
            sums,
            returns,
            parameters.detach().to(returns).reshape(policies, -1).contiguous(),
            terms,
            (int(direction), int(detail), hidden_kept, paths.tiles),
            trace.money,
            trace.totals,
            trace.record,
            scratch_memory(sums, 2 * scratch_rows(network) + TOTALS),
            *(nothing if each is None else each.contiguous() for each in d_outputs),
        )
        if not entries:
            return sums
        return sums.view(*parameters.shape[:-1], paths.tiles, entries, -1).sum(-3).sum(-1)

    def _constants(self, returns: Tensor, items: int) -> tuple[Any, Any]:
        """The terms and a row of zeros, kept on the device for training's thousands of calls."""
        if (key := (returns.device, returns.dtype, items)) not in self._kept:
            network, view = self.architecture, launcher_for(returns).view
            sizes, funds = (
                view(torch.tensor(network.sizes).to(returns.device)),
                self.funds or [self],
            )
            tables, calendars = (
                view(torch.tensor(np.stack(each)).to(returns).contiguous())
                for each in (
                    [asset_table(network, fund.costs, fund.initial_weights) for fund in funds],
                    [fund.calendar for fund in funds],
                )
            )
            terms = sizes, tables, shape_of(network), tuple(self._account), calendars
            self._kept[key] = terms, view(returns.new_zeros(1, items * LANES))
        return self._kept[key]

    @cached_property
    def _kept(self) -> dict[Any, tuple[Any, Any]]:
        return {}

    @cached_property
    def _counting(self) -> "Rollout":
        return replace(self, counts_trades=True)

    @cached_property
    def _account(self) -> Account:
        trading, borrow = (int(np.any(rates)) for rates in (self.costs.trading, self.costs.borrow))
        opening, management = float(self.opening), float(self.costs.management)
        return Account(opening, management, trading, borrow, int(self.counts_trades))


def by_policy(output: Tensor, parameters: Tensor, count: int) -> Tensor:
    """A trace's (..., lanes) as (..., policies, paths), or (..., paths) for a single policy."""
    output = output.unflatten(-1, (*parameters.shape[:-1], -1))
    return output if output.shape[-1] == count else output[..., :count]


def _policies(parameters: Tensor) -> int:
    return parameters.shape[0] if parameters.ndim > 1 else 1


@lru_cache(8)
def _shares(
    rows: range, policies: int, count: int, dtype: torch.dtype, device: torch.device
) -> Tensor:
    """d mean / d totals, where only `rows` count. It is cached: do not write to it."""
    shape = TOTALS, policies, tiles_for(count) * LANES
    shares = torch.zeros(shape, dtype=dtype, device=device)
    shares[rows.start : rows.stop, :, :count] = 1 / count
    return shares.flatten(1)
