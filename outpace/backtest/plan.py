"""Checks a `backtest` request against its data and policies, and settles what was left open."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import numpy as np

from outpace.backtest import path_sets
from outpace.backtest.money import Money, settle_initial_weights, settle_money
from outpace.backtest.path_requests import PathReader
from outpace.backtest.path_sets import PathSet
from outpace.backtest.selection import naming, naming_strategy, select_data
from outpace.backtest.strategies import BacktestData, Finder, TradingRules, fixed, read_strategy
from outpace.backtest.timetable import Timetable, TradeDates, trade_dates, with_money
from outpace.data.dates import same_frequency
from outpace.data.panel import MOST_CELLS, Panel
from outpace.errors import InvalidRequestError, json_pointer, name_some
from outpace.mandate.costs import CostRates, read_costs
from outpace.mandate.dates import trades_a_year
from outpace.specs import backtest as spec
from outpace.specs.backtest_paths import Historical, Mode, Stress
from outpace.specs.mandate import Costs

MOST_WEIGHTS = 20_000_000


@dataclass(frozen=True)
class PlannedStrategy:
    """A strategy with its costs, and its dates on each set of paths that it runs on.

    `left_out` says why it cannot be run in a stress test, by the test's name.
    """

    rules: TradingRules
    costs: CostRates
    timetables: dict[PathSet, Timetable]
    left_out: dict[str, str]


@dataclass(frozen=True)
class BacktestPlan:
    """A request with nothing left open.

    Attributes:
        columns: Those of returns that are held or followed.
        repeated: The paths that the request's `mode` adds to the history.
    """

    request: spec.BacktestRequest
    data: BacktestData
    strategies: dict[str, PlannedStrategy]
    benchmark: PlannedStrategy | None
    columns: list[str]
    history: PathSet
    repeated: PathSet | None
    stress: dict[str, PathSet]
    money: Money


def make_plan(request: spec.BacktestRequest, panel: Panel, find: Finder) -> BacktestPlan:
    """Raises InvalidRequestError for whatever can be known before the run."""
    data = select_data(request, panel, find)
    strategies, initial_weights = _strategies(request, data, find)
    held = sorted({asset for each in strategies.values() for asset in each.assets})
    mix = fixed(request.benchmark or {})
    _require_complete(data, mix.assets, "/benchmark")
    if isinstance(request.risk_free, str):
        _require_complete(data, [request.risk_free], "/risk_free")

    watched = (name for each in strategies.values() for name in each.watched)
    columns = sorted({*held, *watched, *mix.assets})
    reader = PathReader(request, data, strategies.values(), held, columns, find.dataset)
    mode: Mode
    mode, repeated = request.mode, None
    if not isinstance(mode, Historical):
        mode, repeated = reader.read(mode)
    history = path_sets.history(data.panel, np.array([data.start]), len(data.tested))
    if repeated and not request.has_history:
        history = replace(repeated, count=1)
        data = replace(data, panel=data.panel.rows(0, data.start + history.periods))
    tests, stress = _stress_tests(request, reader)
    required = [history, *filter(None, [repeated])]

    dates, left_out = {}, {}
    for name, rules in strategies.items():
        with naming_strategy(name):
            if obstacle := next(filter(None, (_obstacle(rules, each) for each in required)), None):
                raise InvalidRequestError(obstacle)
        left_out[name] = {
            test: obstacle
            for test, paths in stress.items()
            if (obstacle := _obstacle(rules, paths))
        }
        possible = {test: paths for test, paths in stress.items() if test not in left_out[name]}
        own = request.strategies[name].rebalances_per_year
        with naming_strategy(name) if own else nullcontext():
            dates[name] = _dates(request, rules, own, request.execution_lag, required, possible)
    mix_dates = _dates(request, mix, None, 0, required, stress) if request.benchmark else {}

    mandates = {name: each.mandate for name, each in strategies.items() if each.mandate}
    last = min(map(_last_payment, filter(None, [*dates.values(), mix_dates])))
    money = settle_money(request, mandates, last, initial_weights)
    costs = _costs(money.costs, panel, held, from_policies=request.costs is None)

    def planned(name: str) -> PlannedStrategy:
        at = np.searchsorted(held, strategies[name].assets)
        own = CostRates(np.take(costs.trading, at), np.take(costs.borrow, at), costs.management)
        timetables = _timetables(dates[name], money, stress)
        return PlannedStrategy(strategies[name], own, timetables, left_out[name])

    benchmark = None
    if request.benchmark:
        timetables = _timetables(mix_dates, replace(money, initial_weights={}), stress)
        benchmark = PlannedStrategy(mix, CostRates(), timetables, {})
    span = {"start": data.tested.span.start, "end": data.tested.span.end}
    filled = {
        "data": request.data.model_copy(update=span if request.has_history else {}),
        "initial_wealth": money.initial_wealth,
        "initial_weights": money.initial_weights,
        "cash_flows": money.cash_flows,
        "costs": money.costs,
        "seed": data.seed,
        "mode": mode,
        "stress": tests,
    }
    by_name = {name: planned(name) for name in strategies}
    request = request.model_copy(update=filled)
    return BacktestPlan(
        request, data, by_name, benchmark, columns, history, repeated, stress, money
    )


def _strategies(
    request: spec.BacktestRequest, data: BacktestData, find: Finder
) -> tuple[dict[str, TradingRules], dict[str, float]]:
    """With the initial weights. Each strategy has accounts for those assets too, to sell them."""
    strategies = {}
    for name, given in request.strategies.items():
        with naming_strategy(name):
            strategies[name] = _checked(read_strategy(given, data, find), given, data)
    mandates = {name: each.mandate for name, each in strategies.items() if each.mandate}
    initial_weights = settle_initial_weights(request, mandates)
    _require_complete(data, list(initial_weights), "/initial_weights")
    for name, each in strategies.items():
        assets = list(dict.fromkeys([*each.assets, *initial_weights]))
        strategies[name] = replace(each, assets=assets)
    if len(data.tested) * sum(len(each.assets) for each in strategies.values()) > MOST_WEIGHTS:
        raise InvalidRequestError(
            f"The result would hold over {MOST_WEIGHTS:,} weights.", "/strategies"
        )
    return strategies, initial_weights


def _checked(strategy: TradingRules, given: spec.Strategy, data: BacktestData) -> TradingRules:
    _require_complete(data, strategy.assets + strategy.watched, "/weights")
    if barred := sorted(set(strategy.assets) - set(data.panel.holdable)):
        raise InvalidRequestError(
            f"Not among the assets that may be held: {name_some(barred)}. To hold a column, even "
            "one that is marked as a benchmark, name it in data.assets."
        )
    own, asked = strategy.own_frequency, given.rebalances_per_year
    rate = data.panel.periods_per_year
    if own and asked and trades_a_year(own, rate) != trades_a_year(asked, rate):
        raise InvalidRequestError(
            f"It is trained to trade {own:g} times a year. Leave its rebalances_per_year out."
        )
    return strategy


def _naming_stress(name: str) -> AbstractContextManager[None]:
    return naming(f"Stress test {name}", json_pointer("stress", name))


def _stress_tests(
    request: spec.BacktestRequest, reader: PathReader
) -> tuple[dict[str, Stress], dict[str, PathSet]]:
    """Each with its defaults filled in, and the paths of each."""
    tests, paths, cells = {}, {}, {}
    for name, given in request.stress.items():
        with _naming_stress(name):
            tests[name], paths[name] = reader.read(given, name)
            if given.type == "paths":
                cells[given.dataset] = paths[name].panel.returns.size
            if sum(cells.values()) > MOST_CELLS:
                raise InvalidRequestError(f"The scenario sets hold over {MOST_CELLS:,} returns.")
    return tests, paths


def _obstacle(strategy: TradingRules, paths: PathSet) -> str | None:
    """Why the strategy cannot be run on these paths; None if it can."""
    panel, frequency, mandate = paths.panel, paths.frequency, strategy.mandate
    if len(strategy.known_at) > 1 and not paths.in_test:
        if paths.is_history:
            return "It depends on dates, and has weights only for the tested ones."
        return (
            "It depends on dates, which these paths do not keep, so it would see the future. "
            "Use rolling windows."
        )
    if strategy.data_frequency and not same_frequency(strategy.data_frequency, frequency):
        return (
            f"The policy was trained on {strategy.data_frequency:g} periods a year, and this "
            f"data has {frequency:g}."
        )
    if trades_a_year(strategy.own_frequency, frequency) > frequency:
        return f"It trades more often than the data's {frequency:g} periods a year."
    years = paths.periods / frequency
    if mandate and not mandate.initial_wealth and years > mandate.horizon_years + 1e-9:
        return (
            f"It starts from no money, so it cannot begin a new mandate after its "
            f"{mandate.horizon_years:g} years. Test no more than that."
        )
    if paths.start < (reach := strategy.signals.reach(frequency)):
        return f"Its signals need {reach} periods before the start."
    try:
        panel.require_columns(strategy.signals.columns, "/policy")
        window = strategy.lookback(frequency)
        if not panel.paths:
            strategy.signals.before(panel, paths.start, len(panel))  # Refuses gaps.
        if window and paths.is_history:
            if paths.start < window:
                return f"Its window needs {window} periods before the start."
            panel.rows(paths.start - window, paths.start).columns(strategy.assets).require_no_gaps()
    except InvalidRequestError as error:
        return error.detail
    return None


def _dates(
    request: spec.BacktestRequest,
    rules: TradingRules,
    own: float | None,
    lag: int,
    required: list[PathSet],
    stress: dict[str, PathSet],
) -> dict[PathSet, TradeDates]:
    """`own` is a strategy's own frequency. Only an RCNN takes its cash flows at other dates."""
    pays = rules.own_frequency or request.rebalances_per_year
    trades = rules.own_frequency or own or pays
    new_rules = rules.known_at if rules.trades_on_new_rule and len(rules.known_at) > 1 else ()
    dates = {paths: trade_dates(paths, trades, pays, lag, new_rules) for paths in required}
    for name, paths in stress.items():
        with _naming_stress(name):
            dates[paths] = trade_dates(paths, trades, pays, lag, new_rules)
    return dates


def _last_payment(dates: dict[PathSet, TradeDates]) -> float:
    return max(each.last_payment for each in dates.values())


def _timetables(
    dates: dict[PathSet, TradeDates], money: Money, stress: dict[str, PathSet]
) -> dict[PathSet, Timetable]:
    names, timetables = {paths: name for name, paths in stress.items()}, {}
    for paths, each in dates.items():
        with _naming_stress(names[paths]) if paths in names else nullcontext():
            timetables[paths] = with_money(each, money, _last_payment(dates))
    return timetables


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
