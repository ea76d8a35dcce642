"""Turns a request's `mode` and each of its `stress` tests into a set of paths."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from outpace.backtest import path_sets
from outpace.backtest.path_sets import PathSet
from outpace.backtest.strategies import BacktestData, TradingRules
from outpace.backtest.timing import on_calendar
from outpace.data.gaps import Uses, rate_between, settle
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.mandate.dates import periods_in
from outpace.scenarios.block_size import estimate_block_size
from outpace.specs.backtest import BacktestRequest
from outpace.specs.backtest_paths import Bootstrapped, Episode, OwnPaths, Rolling, years_in_name
from outpace.specs.data import DataSelection

MOST_PATH_PERIODS = 20_000_000
_LONG_WEEKEND = 3

Wanted = TypeVar("Wanted", bound=Rolling | Bootstrapped | OwnPaths | Episode)


@dataclass(frozen=True)
class PathReader:
    """Checks what is asked for against the data.

    Attributes:
        held: The columns that the strategies may hold.
        columns: Those, and all other columns of returns that are followed.
        dataset: Finds a data set by its id.
    """

    request: BacktestRequest
    data: BacktestData
    strategies: Collection[TradingRules]
    held: list[str]
    columns: list[str]
    dataset: Callable[[str | None], Panel | None]

    def read(self, given: Wanted, name: str = "") -> tuple[Wanted, PathSet]:
        """`given` with its defaults filled in, and its paths. `name` is a stress test's."""
        filled: dict[str, Any]
        if isinstance(given, OwnPaths):
            filled, paths = {}, self._scenario_set(given)
        elif not self.request.has_history:
            raise InvalidRequestError("It needs a history, and data.dataset is a scenario set.")
        elif isinstance(given, Episode):
            start, end = years_in_name(name)
            filled = {"start": given.start or start, "end": given.end or end}
            paths = self._episode(filled["start"], filled["end"])
        elif isinstance(given, Bootstrapped):
            size = given.block_size or self._block_size
            filled, paths = {"block_size": size}, self._resampled(given, size)
        else:
            filled, paths = {}, self._windows(given)
        if paths.count * paths.periods > MOST_PATH_PERIODS:
            raise InvalidRequestError(
                f"Paths times periods may be at most {MOST_PATH_PERIODS:,}.", "/mode"
            )
        if isinstance(given, Bootstrapped | OwnPaths) and given.assumptions:
            signals = [name for each in self.strategies for name in each.signals.columns]
            seed = self.data.seed
            paths = path_sets.assumed(paths, given.assumptions, self.columns, signals, seed)
        return given.model_copy(update=filled), paths  # type: ignore[return-value]

    def _windows(self, given: Rolling) -> PathSet:
        data, tested = self.data, self.data.tested
        periods = periods_in(given.horizon_years, tested.periods_per_year, "/mode/horizon_years")
        starts = on_calendar(tested, self.request.rebalances_per_year, "/rebalances_per_year")
        if len(starts := starts[starts + periods <= len(tested)]) < 2:
            raise InvalidRequestError(
                f"The {len(tested)} periods tested hold fewer than two such windows.",
                "/mode/horizon_years",
            )
        return path_sets.history(data.panel, data.start + starts, periods)

    @cached_property
    def _block_size(self) -> float:
        self._require_enough_to_resample()
        return estimate_block_size(self.data.tested.columns(self.held).returns)

    def _require_enough_to_resample(self) -> None:
        if len(self.data.tested) < 12:
            raise InvalidRequestError("Resampling needs at least 12 periods.", "/data")

    def _resampled(self, given: Bootstrapped, block_size: float) -> PathSet:
        self._require_enough_to_resample()
        panel, start, seed = self.data.panel, self.data.start, self.data.seed
        periods = periods_in(given.horizon_years, panel.periods_per_year, "/mode/horizon_years")
        return path_sets.resampled(panel, start, given.paths, periods, block_size, seed)

    def _scenario_set(self, given: OwnPaths) -> PathSet:
        panel = self.dataset(given.dataset or self.request.data.dataset)
        if panel is None or not panel.paths:
            raise InvalidRequestError(
                "The type paths needs a scenario set. Upload one with path_column, and give its id "
                "as dataset.",
                "/mode/dataset",
            )
        panel.require_returns(self.columns, "/mode/dataset")
        _, panel = settle(DataSelection(assets=self.columns), panel, Uses([], paths=True))
        frequency = panel.periods_per_year
        start = max(each.signals.reach(frequency) for each in self.strategies)
        periods = most = panel.periods - start
        if given.horizon_years:
            periods = periods_in(given.horizon_years, frequency, "/mode/horizon_years")
        if not 0 < periods <= most:
            after = f", after the {start} periods that signals read" if start else ""
            raise InvalidRequestError(
                f"The paths last only {max(most, 0) / frequency:.4g} years{after}.",
                "/mode/horizon_years",
            )
        return path_sets.scenario_set(panel, start, periods)

    def _episode(self, first: str | int | None, last: str | int | None) -> PathSet:
        """One outside the tested dates is read from the whole data set, which has not been cut."""
        if first is None or last is None:
            raise InvalidRequestError(
                "Give start and end, or a name such as 2008, 1973-74 or 2000-2002."
            )
        whole, tested = self.dataset(self.request.data.dataset), self.data.tested
        assert whole, "The backtest has been planned on it"
        _require_within(whole, first, last)
        span = DataSelection(start=first, end=last, carry_prices=self.request.data.carry_prices)
        _, whole = settle(span, whole, Uses(self.columns, universe=False))
        rows = whole.between(first, last)
        if in_test := 0 <= rows.first_row - tested.first_row <= len(tested) - len(rows):
            whole = self.data.panel
        else:
            whole = replace(whole, periods_per_year=rate_between(whole, span))
        if places := rows.columns(self.columns).describe_gaps():
            raise InvalidRequestError(f"Returns are missing: {places}. Choose other dates.")
        start = rows.first_row - whole.first_row
        panel = whole.rows(0, start + len(rows))
        return path_sets.history(panel, np.array([start]), len(rows), in_test)


def _require_within(whole: Panel, first: str | int, last: str | int) -> None:
    """Part of an episode would be shown under the name of all of it."""
    before, after = whole.locate(first, "/start", past=False), whole.locate(last, "/end", past=True)
    if whole.dates is None:
        covered = after - before >= int(last) - int(first) + 1
    else:
        begins, ends = np.datetime64(str(first)), np.datetime64(str(last)) + 1
        missed = max(whole.dates[0] - begins, ends - whole.dates[-1]) / np.timedelta64(1, "D")
        covered = missed <= 366 / whole.periods_per_year + _LONG_WEEKEND
    if not covered:
        raise InvalidRequestError(
            f"It runs from {first} to {last}, and the data only from {whole.span.start} to "
            f"{whole.span.end}."
        )
