"""Checks a `backtest` request against its data and policies, and settles what was left open."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from outpace.arrays import Integers
from outpace.backtest.money import Money, settle_money
from outpace.backtest.strategies import (
    BacktestData,
    Finder,
    TradingRules,
    fixed,
    read_strategy,
    warm_up_rows,
)
from outpace.backtest.timetable import Timetable, last_trade, trade_dates, with_money
from outpace.backtest.timing import on_calendar
from outpace.data.gaps import Uses
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError, json_pointer, name_some
from outpace.mandate.costs import CostRates, read_costs
from outpace.mandate.dates import periods_in, trades_a_year
from outpace.scenarios.block_size import estimate_block_size
from outpace.scenarios.signals import Signals
from outpace.specs import backtest as spec
from outpace.specs.base import settled_seed
from outpace.specs.mandate import Costs

MOST_PATH_PERIODS = 20_000_000
MOST_WEIGHTS = 20_000_000


@dataclass(frozen=True)
class PlannedStrategy:
    """A strategy with its costs, and its dates on the historical path and on any others."""

    rules: TradingRules
    costs: CostRates
    historical: Timetable
    repeated: Timetable | None = None


@dataclass(frozen=True)
class BacktestPlan:
    """A request with nothing left open. Rolling windows begin at the rows `window_starts`."""

    request: spec.BacktestRequest
    data: BacktestData
    strategies: dict[str, PlannedStrategy]
    benchmark: PlannedStrategy | None
    window_starts: Integers
    money: Money


def uses(request: spec.BacktestRequest, panel: Panel, find: Finder) -> Uses:
    """The columns and earlier rows that the backtest reads, for the handling of gaps."""
    parts = [Uses(request.benchmark or [], universe=False)]
    if isinstance(request.risk_free, str):
        parts.append(Uses([request.risk_free], universe=False))
    for name, given in request.strategies.items():
        with _naming_strategy(name):
            parts.append(_strategy_uses(given, panel, find))
    return Uses(
        {name for part in parts for name in part.named},
        any(part.universe for part in parts),
        max(part.reach for part in parts),
    )


def _strategy_uses(given: spec.Strategy, panel: Panel, find: Finder) -> Uses:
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


def make_plan(request: spec.BacktestRequest, panel: Panel, find: Finder) -> BacktestPlan:
    """Raises InvalidRequestError for whatever can be known before the run."""
    data = _select_data(request, panel, find)
    tested, mode, horizon = data.tested, request.mode, None
    if not isinstance(mode, spec.Historical):
        horizon = periods_in(mode.horizon_years, panel.periods_per_year, "/mode/horizon_years")
    strategies = {}
    for name, given in request.strategies.items():
        with _naming_strategy(name):
            strategies[name] = _checked(read_strategy(given, data, find), request, data)
    held = sorted({asset for each in strategies.values() for asset in each.assets})
    if len(tested) * sum(len(each.assets) for each in strategies.values()) > MOST_WEIGHTS:
        raise InvalidRequestError(
            f"The result would hold over {MOST_WEIGHTS:,} weights.", "/strategies"
        )
    per_year, frequency = request.rebalances_per_year, panel.periods_per_year
    dates = {
        name: trade_dates(each, data, per_year, request.execution_lag, horizon)
        for name, each in strategies.items()
    }
    mix = fixed(request.benchmark or {})
    mix_dates = trade_dates(mix, data, per_year, 0, horizon)
    last = min(map(last_trade, [*dates.values(), *([mix_dates] if request.benchmark else [])]))
    mandates = {name: each.mandate for name, each in strategies.items() if each.mandate}
    money = settle_money(request, mandates, last / frequency)
    costs = _costs(money.costs, panel, held, from_policies=request.costs is None)

    def planned(name: str) -> PlannedStrategy:
        at = np.searchsorted(held, strategies[name].assets)
        own = CostRates(np.take(costs.trading, at), np.take(costs.borrow, at), costs.management)
        return PlannedStrategy(strategies[name], own, *with_money(dates[name], money, frequency))

    benchmark = None
    if request.benchmark:
        _require_complete(data, list(request.benchmark), "/benchmark")
        benchmark = PlannedStrategy(mix, CostRates(), *with_money(mix_dates, money, frequency))
    if isinstance(request.risk_free, str):
        _require_complete(data, [request.risk_free], "/risk_free")
    starts = on_calendar(tested, request.rebalances_per_year, "/rebalances_per_year")
    starts = data.start + starts[starts + (horizon or 0) <= len(tested)]
    filled = {
        "data": request.data.model_copy(
            update={"start": tested.span.start, "end": tested.span.end}
        ),
        "initial_wealth": money.initial_wealth,
        "cash_flows": money.cash_flows,
        "costs": money.costs,
        "seed": data.seed,
        "mode": _mode(mode, tested.columns(held), len(starts), horizon),
    }
    by_name = {name: planned(name) for name in strategies}
    return BacktestPlan(request.model_copy(update=filled), data, by_name, benchmark, starts, money)


def _select_data(request: spec.BacktestRequest, panel: Panel, find: Finder) -> BacktestData:
    chosen = panel.between(request.data.start, request.data.end)
    start = chosen.first_row - panel.first_row
    stop = start + len(chosen)
    if request.data.start is None:
        for name, given in request.strategies.items():
            with _naming_strategy(name):
                start = max(
                    start,
                    warm_up_rows(given, panel.periods_per_year),
                    _signal_reach(given, panel, find),
                )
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


@contextmanager
def _naming_strategy(name: str) -> Iterator[None]:
    """Makes a refusal name the strategy, and point at it."""
    try:
        yield
    except InvalidRequestError as error:
        pointer = json_pointer("strategies", name)
        raise InvalidRequestError(f"Strategy {name}: {error.detail}", pointer) from None


def _checked(
    strategy: TradingRules, request: spec.BacktestRequest, data: BacktestData
) -> TradingRules:
    _require_complete(data, strategy.assets + strategy.watched, "/weights")
    if barred := sorted(set(strategy.assets) - set(data.panel.holdable)):
        raise InvalidRequestError(
            f"Not among the assets that may be held: {name_some(barred)}. To hold a column, even "
            "one that is marked as a benchmark, name it in data.assets."
        )
    if data.start < (reach := strategy.signals.reach(data.panel.periods_per_year)):
        raise InvalidRequestError(f"Its signals need {reach} periods before data.start.")
    data.panel.require_columns(strategy.signals.columns, "/policy")
    strategy.signals.before(data.panel, data.start, len(data.panel))  # Refuses gaps.
    own, asked = strategy.own_frequency, request.rebalances_per_year
    rate = data.panel.periods_per_year
    if own and asked and trades_a_year(own, rate) != trades_a_year(asked, rate):
        raise InvalidRequestError(
            f"It is trained to trade {strategy.own_frequency:g} times a year. Set "
            "rebalances_per_year to that, or leave it out."
        )
    years = max(
        len(data.tested) / data.panel.periods_per_year, getattr(request.mode, "horizon_years", 0)
    )
    mandate = strategy.mandate
    if mandate and not mandate.initial_wealth and years > mandate.horizon_years + 1e-9:
        raise InvalidRequestError(
            f"It starts from no money, so it cannot begin a new mandate after its "
            f"{mandate.horizon_years:g} years. Test no more than that."
        )
    if isinstance(request.mode, spec.Bootstrapped) and len(strategy.known_at) > 1:
        raise InvalidRequestError(
            "It depends on dates, which a bootstrap shuffles, so it would see the future. "
            "Use rolling windows."
        )
    return strategy


def _require_complete(data: BacktestData, names: list[str], pointer: str) -> None:
    data.panel.require_returns(names, pointer)
    data.tested.columns(list(dict.fromkeys(names))).require_no_gaps()


def _costs(given: Costs, panel: Panel, held: list[str], from_policies: bool) -> CostRates:
    """Figures by name may also cover columns that no strategy holds."""
    kept = {}
    for field, rates in given:
        if isinstance(rates, dict):
            panel.require_columns(rates, f"/costs/{field}")
            kept[field] = {name: rates[name] for name in held if name in rates}
            if from_policies and (missing := sorted(set(held) - set(rates))):
                raise InvalidRequestError(
                    f"The policy's own costs have no figure for {name_some(missing)}, which "
                    "another strategy holds. Give costs.",
                    "/costs",
                )
    return read_costs(given.model_copy(update=kept), held)


def _mode(mode: spec.Mode, held: Panel, windows: int, horizon: int | None) -> spec.Mode:
    paths = mode.paths if isinstance(mode, spec.Bootstrapped) else windows
    if isinstance(mode, spec.Rolling) and windows < 2:
        raise InvalidRequestError(
            f"The {len(held)} periods tested hold fewer than two such windows.",
            "/mode/horizon_years",
        )
    if paths * (horizon or 0) > MOST_PATH_PERIODS:
        raise InvalidRequestError(
            f"Paths times periods may be at most {MOST_PATH_PERIODS:,}.", "/mode"
        )
    if not isinstance(mode, spec.Bootstrapped):
        return mode
    if len(held) < 12:
        raise InvalidRequestError("Resampling needs at least 12 periods.", "/data")
    return mode.model_copy(
        update={"block_size": mode.block_size or estimate_block_size(held.returns)}
    )
