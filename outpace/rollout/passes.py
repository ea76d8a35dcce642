"""The forward and the backward pass, on the device and at the precision of the paths."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from outpace.rollout import tiles
from outpace.rollout.arguments import asset_table, check_fit, scratch_rows, shape_of
from outpace.rollout.launch import large_empty, launch, launcher_for, scratch_memory
from outpace.rollout.layout import LANES, MISSES, Architecture, Costs, Detail, Floats
from outpace.rollout.paths import Paths, untile
from outpace.rollout.records import Account


@dataclass(frozen=True)
class Trace:
    """A forward pass. Paths are the last axis, padded to whole tiles.

    Attributes:
        money: (2, steps + 1, paths): wealth, and the benchmark's.
        misses: (MISSES, paths); see `layout.SHORTFALL`.
        record: (tiles, steps, rows, LANES); see `layout.Detail`.
    """

    money: Tensor
    misses: Tensor
    record: Tensor


@dataclass(frozen=True)
class Story:
    """All that happened on `count` paths. Each part has the steps first and the paths last."""

    record: Tensor
    assets: int
    count: int

    @property
    def drifted(self) -> Floats:
        """The weights at the end of each step."""
        return self._read(slice(self.assets))

    @property
    def weights(self) -> Floats:
        return self._read(slice(self.assets, 2 * self.assets))

    @property
    def traded(self) -> Floats:
        """As a share of wealth, as is `paid`."""
        return self._read(-2)

    @property
    def paid(self) -> Floats:
        return self._read(-1)

    def feature_ranges(self) -> tuple[Floats, Floats]:
        """The lowest and the highest of each feature, (steps, features), the padding included."""
        features = self.record[:, :, 2 * self.assets : -2]
        return features.amin(3).amin(0).cpu().numpy(), features.amax(3).amax(0).cpu().numpy()

    def _read(self, rows: slice | int) -> Floats:
        return untile(self.record[:, :, rows].cpu().numpy(), self.count)


@dataclass(frozen=True, eq=False)
class Rollout:
    """A network with its calendar, costs and opening wealth."""

    architecture: Architecture
    calendar: Floats
    costs: Costs = field(default_factory=Costs)
    opening: float = 1.0

    def forward(self, parameters: Tensor, paths: Paths, detail: Detail = Detail.NOTHING) -> Trace:
        returns, network = paths.returns, self.architecture
        count, steps, _, _ = returns.shape
        if self._account.pays_trading or network.sees_holdings:
            detail = max(detail, Detail.HOLDINGS)
        width = (0, network.assets, 2 * network.assets + network.features + 2)[detail]
        trace = Trace(
            large_empty(returns, 2, steps + 1, count * LANES),
            returns.new_empty(MISSES, count * LANES),
            large_empty(returns, count, steps, width, LANES),
        )
        launch(tiles.forward, *self._inputs(parameters, returns, trace), int(detail), trace.misses)
        return trace

    def backward(
        self,
        parameters: Tensor,
        paths: Paths,
        trace: Trace,
        d_wealth: Tensor | None,
        d_misses: Tensor | None,
    ) -> Tensor:
        """d loss / d parameters. A derivative has the padded shape, or is None where it is all 0.

        Sums run within each tile and then over tiles in order, so threads change nothing.
        """
        returns = paths.returns
        nothing = returns.new_zeros(1, trace.misses.shape[1])
        given = (nothing if each is None else each.contiguous() for each in (d_wealth, d_misses))
        sums = returns.new_empty(
            returns.shape[0], parameters.shape[0], launcher_for(returns).SUM_LANES
        )
        launch(tiles.backward, *self._inputs(parameters, returns, trace), *given, sums)
        return sums.sum(0).sum(1)

    def story(self, parameters: Tensor, paths: Paths) -> Story:
        record = self.forward(parameters, paths, Detail.EVERYTHING).record
        return Story(record, self.architecture.assets, paths.count)

    def _inputs(self, parameters: Tensor, returns: Tensor, trace: Trace) -> tuple[Any, ...]:
        """The arguments that both programs begin with."""
        network, (_, steps, columns, _) = self.architecture, returns.shape
        if columns != network.assets + 1 + network.signals or steps >= len(self.calendar):
            raise ValueError("The paths do not fit the network or the calendar.")
        check_fit(network, parameters, self.calendar)
        memory = scratch_memory(returns, 2 * scratch_rows(network) + MISSES)
        parameters = parameters.detach().to(returns).contiguous()
        return returns, parameters, self._terms(returns), trace.money, trace.record, memory

    def _terms(self, like: Tensor) -> tuple[Any, ...]:
        """What no call changes, kept on the device. Training makes thousands of calls."""
        if (place := (like.device, like.dtype)) not in self._kept_terms:
            network, view = self.architecture, launcher_for(like).view
            sizes = view(torch.tensor(network.sizes).to(like.device))
            table, calendar = (
                view(torch.tensor(each).to(like).contiguous())
                for each in (asset_table(network, self.costs), self.calendar)
            )
            terms = sizes, table, shape_of(network), tuple(self._account), calendar
            self._kept_terms[place] = terms
        return self._kept_terms[place]

    @cached_property
    def _kept_terms(self) -> dict[Any, tuple[Any, ...]]:
        return {}

    @cached_property
    def _account(self) -> Account:
        pays = (int(np.any(rates)) for rates in (self.costs.trading, self.costs.borrow))
        return Account(float(self.opening), float(self.costs.management), *pays)
