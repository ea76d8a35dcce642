"""The columns and rows that a backtest reads."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from outpace.backtest import rules
from outpace.backtest.strategies import BacktestData, Finder, warm_up_rows
from outpace.data.gaps import Uses
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError, json_pointer
from outpace.scenarios.signals import Signals
from outpace.specs import backtest as spec
from outpace.specs.backtest_rules import StateRule
from outpace.specs.base import settled_seed


@contextmanager
def naming(subject: str, pointer: str) -> Iterator[None]:
    """Makes a refusal begin with `subject`, and point at it."""
    try:
        yield
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{subject}: {error.detail}", pointer) from None


def naming_strategy(name: str) -> AbstractContextManager[None]:
    """Makes a refusal name the strategy, and point at it."""
    return naming(f"Strategy {name}", json_pointer("strategies", name))


def uses(request: spec.BacktestRequest, panel: Panel, find: Finder) -> Uses:
    """The columns and earlier rows that the backtest reads, for the handling of gaps."""
    parts = [Uses([*(request.benchmark or []), *(request.initial_weights or [])], universe=False)]
    if isinstance(request.risk_free, str):
        parts.append(Uses([request.risk_free], universe=False))
    for name, given in request.strategies.items():
        with naming_strategy(name):
            parts.append(_strategy_uses(given, panel, find))
    return Uses(
        {name for part in parts for name in part.named},
        any(part.universe for part in parts),
        max(part.reach for part in parts),
        paths=not request.has_history,
    )


def _strategy_uses(given: spec.Strategy, panel: Panel, find: Finder) -> Uses:
    if isinstance(given, StateRule):
        return Uses(given.assets, False, rules.lookback(given, panel.periods_per_year))
    match given:
        case spec.Fixed():
            return Uses(given.weights, universe=False)
        case spec.Schedule():
            return Uses({name for each in given.weights.values() for name in each}, universe=False)
        case spec.Stored():
            terms = find.policy(given.policy).terms
            if terms.kind == "rcnn":
                named = [*terms.assets, *terms.benchmark, *terms.signals]
                return Uses(named, False, _signal_reach(given, panel, find))
            return Uses(getattr(terms, "weights", []), universe=False)
        case spec.Allocator():
            return Uses(given.assets or [], not given.assets, len(panel))
    reach = round(given.window_years * panel.periods_per_year) if given.window_years else len(panel)
    if given.job is None:
        assets = given.allocator and given.allocator.assets
        return Uses(assets or [], not assets, reach)
    own = find.trainer(given.job.kind).uses(given.job)
    return Uses([*own.named, *(given.job.data.assets or [])], not given.job.data.assets, reach)


def select_data(request: spec.BacktestRequest, panel: Panel, find: Finder) -> BacktestData:
    """The rows up to the test's end. By default it starts once every strategy has enough past.

    A scenario set's first path stands in for the history.
    """
    if panel.paths:
        panel = replace(panel.rows(0, panel.periods), paths=0)
    chosen = panel.between(request.data.start, request.data.end)
    start = chosen.first_row - panel.first_row
    stop = start + len(chosen)
    for name, given in request.strategies.items():
        with naming_strategy(name):
            warm_up = 0
            if request.has_history:
                warm_up = warm_up_rows(given, panel.periods_per_year)
            elif isinstance(given, spec.Allocator | spec.WalkForward | spec.Schedule):
                raise InvalidRequestError(
                    "It needs a history, and the data is a scenario set. Give a history as "
                    "data.dataset, and the set as mode.dataset."
                )
            if request.data.start is None:
                start = max(start, warm_up, _signal_reach(given, panel, find))
    if start >= stop:
        raise InvalidRequestError(
            f"Fitting needs the first {start} periods, which leaves none to test.", "/data"
        )
    panel.require_returns(request.data.assets or [], "/data/assets")
    # What was fitted on earlier rows is tested on later ones, so a warning on either holds.
    panel = panel.rows(0, stop)
    first, last, columns = panel.span.start, panel.span.end, set(panel.assets)
    remarks = [
        replace(each, at=None) for each in panel.remarks if each.is_about(columns, first, last)
    ]
    allowed = set(request.data.assets or panel.holdable)
    barred = tuple(name for name in panel.return_columns if name not in allowed)
    panel = replace(panel, remarks=tuple(remarks), benchmarks=barred)
    return BacktestData(panel, start, settled_seed(request.seed))


def _signal_reach(given: spec.Strategy, panel: Panel, find: Finder) -> int:
    terms = find.policy(given.policy).terms if isinstance(given, spec.Stored) else None
    return Signals.of(terms).reach(panel.periods_per_year) if terms and terms.kind == "rcnn" else 0
