"""The way in to the kernels: checks the shapes, which they do not, and lays out their memory."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numba
import numpy as np

from outpace.rollout import launch, layout
from outpace.rollout.layout import (
    FEATURE_LIMITS,
    LANES,
    SUM_LANES,
    Architecture,
    Costs,
    Detail,
    Floats,
    Paths,
    aligned_empty,
    pad_paths,
    untile,
)
from outpace.rollout.records import ASSET_ROWS, Account, Shape

# Unused numbers between two threads' memory. Without them one core prefetches lines that the other
# is writing, and two threads are no faster than one.
_GUARD = 4096


@dataclass(frozen=True)
class Trace:
    """A forward pass. `wealth` and `benchmark` are (steps + 1, paths), padded to whole tiles."""

    wealth: Floats
    benchmark: Floats
    record: Floats


@dataclass(frozen=True)
class Story:
    """All that happened on some paths, which are the last axis; steps are the first.

    `traded` and `paid` are shares of wealth, and `drifted` the weights at the end of each step.
    """

    drifted: Floats
    weights: Floats
    traded: Floats
    paid: Floats


@dataclass(frozen=True, eq=False)
class Rollout:
    """A network with its calendar, costs and opening wealth. It runs at the paths' precision."""

    architecture: Architecture
    calendar: Floats
    costs: Costs = field(default_factory=Costs)
    opening: float = 1.0

    def forward(self, parameters: Floats, paths: Paths, detail: Detail = Detail.NOTHING) -> Trace:
        returns, network = paths.returns, self.architecture
        tiles, steps, _, _ = returns.shape
        if self._account.pays_trading or network.sees_holdings:
            detail = max(detail, Detail.HOLDINGS)
        width = (0, network.assets, 2 * network.assets + network.features + 2)[detail]
        wealth, benchmark = aligned_empty((2, steps + 1, tiles * LANES), returns.dtype)
        record = aligned_empty((tiles, steps, width, LANES), returns.dtype)
        inputs, memory = self._inputs(parameters, returns), self._memory(returns)
        launch.forward(*inputs, wealth, benchmark, record, int(detail), memory)
        return Trace(wealth, benchmark, record)

    def backward(self, parameters: Floats, paths: Paths, trace: Trace, d_wealth: Floats) -> Floats:
        """d loss / d parameters, from d loss / d wealth on the real paths.

        Sums run within each tile and then over tiles in order, so threads change nothing.
        """
        returns = paths.returns
        by_tile = np.empty((len(returns), len(parameters)), returns.dtype)
        launch.backward(
            *self._inputs(parameters, returns),
            trace.wealth,
            trace.benchmark,
            trace.record,
            pad_paths(d_wealth, returns.dtype),
            self._memory(returns),
            _per_thread(returns, len(parameters), SUM_LANES),
            by_tile,
        )
        return np.asarray(by_tile.sum(axis=0))

    def story(self, parameters: Floats, paths: Paths) -> Story:
        record = untile(self.forward(parameters, paths, Detail.EVERYTHING).record, paths.count)
        assets = self.architecture.assets
        return Story(
            record[:, :assets], record[:, assets : 2 * assets], record[:, -2], record[:, -1]
        )

    def feature_ranges(self, parameters: Floats, paths: Paths) -> tuple[Floats, Floats]:
        """The lowest and the highest of each feature, (steps, features), the padding included."""
        first = 2 * self.architecture.assets
        features = self.forward(parameters, paths, Detail.EVERYTHING).record[:, :, first:-2]
        return features.min(axis=0).min(axis=-1), features.max(axis=0).max(axis=-1)

    @cached_property
    def _account(self) -> Account:
        pays = (bool(np.any(rates)) for rates in (self.costs.trading, self.costs.borrow))
        return Account(float(self.opening), float(self.costs.management), *pays)

    @cached_property
    def _prepared(self) -> dict[Any, tuple[Any, Any, Any, Any, Any]]:
        """The arguments that no call changes, by precision. Training makes thousands of calls."""
        return {}

    def _inputs(
        self, parameters: Floats, returns: Floats
    ) -> tuple[Any, Any, Any, Any, Any, Any, Any]:
        network, dtype = self.architecture, returns.dtype
        _, steps, columns, _ = returns.shape
        if columns != network.assets + 1 + network.signals or steps > len(self.calendar):
            raise ValueError("The paths do not fit the network or the calendar.")
        if dtype not in self._prepared:
            _check_calendar(network, self.calendar)
            calendar = np.ascontiguousarray(self.calendar, dtype)
            self._prepared[dtype] = (
                *_unpack(network, self.costs, dtype),
                tuple(self._account),
                calendar,
            )
        return _checked(network, parameters, dtype), *self._prepared[dtype], returns

    def _memory(self, returns: Floats) -> Floats:
        return _per_thread(returns, 2 * _scratch_rows(self.architecture), LANES)


def allocate(
    architecture: Architecture, parameters: Floats, dates: Floats, states: Floats
) -> tuple[Floats, Floats]:
    """The features (features, states) and weights (assets, states), in float64 and on one thread.

    `dates` holds each state's row of the calendar. The rows of `states` are wealth and benchmark
    wealth after any cash flow, the signals, and the holdings if the network sees them.
    """
    _check_calendar(architecture, dates)
    features, count = architecture.features, states.shape[1]
    if len(states) != features - 1:
        raise ValueError("The states do not fit the network.")
    rows = np.broadcast_to(dates.T, (dates.shape[1], count))
    given = pad_paths(np.vstack([rows, states]), np.float64)
    answers = np.empty((features + architecture.assets, given.shape[1]))
    memory = aligned_empty((len(given) + _scratch_rows(architecture), LANES), np.float64)
    network = (
        _checked(architecture, parameters, np.float64),
        *_unpack(architecture, Costs(), np.float64),
    )
    launch.allocate(*network, given, answers, memory)
    return answers[:features, :count], answers[features:, :count]


def _check_calendar(architecture: Architecture, calendar: Floats) -> None:
    if calendar.shape[1] != FEATURE_LIMITS + 2 * architecture.features:
        raise ValueError("The calendar does not fit the network.")


def _per_thread(returns: Floats, rows: int, width: int) -> Floats:
    threads = min(numba.get_num_threads(), len(returns))
    return aligned_empty((threads, rows + _GUARD // width, width), returns.dtype)


def _scratch_rows(architecture: Architecture) -> int:
    return (
        architecture.features
        + sum(architecture.hidden)
        + (ASSET_ROWS + 1) * architecture.assets
        + 1
    )


def _asset_table(architecture: Architecture, costs: Costs) -> Floats:
    table = np.zeros((layout.MATRICES, architecture.assets))
    table[layout.TRADING_RATE], table[layout.BORROW_RATE] = costs.trading, costs.borrow
    if not (region := architecture.region):
        return table
    table[layout.LOWER], table[layout.UPPER] = region.lower, region.upper
    table[layout.PER_FALL], table[layout.PER_RISE] = region.per_fall, region.per_rise
    table[layout.ANCHOR] = region.anchor
    return np.vstack([table, region.equalities, region.walls])


def _checked(network: Architecture, parameters: Floats, dtype: Any) -> Floats:
    if parameters.shape != (network.parameter_count,):
        raise ValueError("The parameters do not fit the network.")
    return np.ascontiguousarray(parameters, dtype)


def _unpack(network: Architecture, costs: Costs, dtype: Any) -> tuple[Any, Any, Any]:
    region = network.region
    shape = Shape(
        int(network.head),
        network.assets,
        network.max_long - 1.0,
        network.signals,
        network.sees_holdings,
        *((len(region.equalities), len(region.walls)) if region else (-1, 0)),
    )
    # Plain tuples, because numba takes far longer to work out the type of a named one.
    return network.sizes, _asset_table(network, costs).astype(dtype), tuple(shape)
