"""The `backtest` job, from a plan to a result."""

from functools import partial

import numpy as np

from outpace.arrays import Integers
from outpace.backtest.distribution import OtherPaths, PathSummaries
from outpace.backtest.engine import Replay, Simulation, run_strategy
from outpace.backtest.metrics import References, measure, period_returns
from outpace.backtest.plan import BacktestPlan, PlannedStrategy
from outpace.backtest.timetable import Timetable
from outpace.backtest.warnings import of_held_benchmark, of_ruin, of_strategy
from outpace.compute.streams import stream_key
from outpace.data.panel import Panel
from outpace.progress import Progress
from outpace.scenarios.blocks import resample_rows
from outpace.specs.backtest import Bootstrapped
from outpace.specs.backtest_result import BacktestResult, Distribution, Performance
from outpace.specs.data import Span


def run_backtest(plan: BacktestPlan, progress: Progress) -> BacktestResult:
    """Fits and simulates each strategy, and measures it against the benchmark."""
    tested, paths = plan.data.tested, _other_paths(plan)
    held, held_elsewhere = (
        _run(plan, plan.benchmark, paths, Progress()) if plan.benchmark else (None, None)
    )
    against, common = _references(plan, held), _common_start(plan)
    strategies, cautions, count = {}, [], len(plan.strategies)
    for number, (name, planned) in enumerate(plan.strategies.items()):
        part = progress.part(number / count, (number + 1) / count, name)
        run, others = _run(plan, planned, paths, part)
        seen = _periods_seen(planned.rules.trained_on, tested)
        spread = others.distribution(held_elsewhere) if others else None
        strategies[name] = _performance(planned, run, against, seen, common, spread)
        cautions += [f"{name}: {each}" for each in of_strategy(plan, planned, run, seen)]
    benchmark = None
    if plan.benchmark and held:
        spread = held_elsewhere.distribution(None) if held_elsewhere else None
        benchmark = _performance(plan.benchmark, held, against, 0, common, spread)
    result = BacktestResult(
        warnings=[],
        strategies=strategies,
        benchmark=benchmark,
        dates=[tested.label(row) for row in range(len(tested))],
        periods_per_year=tested.periods_per_year,
    )
    warnings = [*of_ruin(result), *of_held_benchmark(plan.request, result), *cautions]
    return result.model_copy(update={"warnings": [*warnings, *plan.money.warnings, *tested.notes]})


def _common_start(plan: BacktestPlan) -> int | None:
    """The first period that is a fair test of every strategy; None if they all start level.

    A policy that has no period after its training cannot be tested fairly, and sets nothing.
    """
    tested, everyone = (
        plan.data.tested,
        [*plan.strategies.values(), *filter(None, [plan.benchmark])],
    )
    purchases = [each.historical.first_purchase for each in everyone]
    seen = [_periods_seen(each.rules.trained_on, tested) or 0 for each in everyone]
    start = max(each for each in purchases + seen if each < len(tested))
    return start if start > min(purchases) else None


def _other_paths(plan: BacktestPlan) -> OtherPaths | None:
    mode, data = plan.request.mode, plan.data
    if (timetable := next(iter(plan.strategies.values())).repeated) is None:
        return None
    periods, starts, key = timetable.periods, plan.window_starts, stream_key(data.seed, 0)

    def windows(first: int, count: int) -> Integers:
        return starts[first : first + count, None] + np.arange(periods)

    if not isinstance(mode, Bootstrapped):
        return OtherPaths(len(starts), periods, windows)
    draw = partial(resample_rows, len(data.tested), mode.block_size or 1, key, length=periods)
    return OtherPaths(
        mode.paths, periods, lambda first, count: data.start + draw(count, first=first)
    )


def _run(
    plan: BacktestPlan, planned: PlannedStrategy, paths: OtherPaths | None, progress: Progress
) -> tuple[Simulation, PathSummaries | None]:
    """On the historical path, and on any others."""
    strategy, panel = planned.rules, plan.data.panel
    rules = strategy.fit(progress)

    def run(timetable: Timetable, rows: Integers) -> Simulation:
        return run_strategy(strategy, rules, planned.costs, Replay(panel, rows, timetable))

    history = run(planned.historical, np.arange(plan.data.start, len(panel))[None])
    if paths is None or planned.repeated is None:
        return history, None
    opening, repeat = plan.money.initial_wealth, partial(run, planned.repeated)
    return history, PathSummaries.along(paths, repeat, opening, panel.periods_per_year)


def _references(plan: BacktestPlan, held: Simulation | None) -> References:
    tested, rate = plan.data.tested, plan.request.risk_free
    if isinstance(rate, str):
        risk_free = tested.columns([rate]).returns[:, 0]
    else:
        risk_free = np.full(len(tested), (1 + rate) ** (1 / tested.periods_per_year) - 1)
    benchmark = None
    if held:
        benchmark = np.where(held.measured.cash > 0, period_returns(held.measured), np.nan)[0]
    return References(tested, risk_free, benchmark, plan.request.confidence)


def _periods_seen(trained_on: Span | None, tested: Panel) -> int | None:
    """How many tested periods lie at or before the end of training; None if that cannot be told."""
    if trained_on is None:
        return 0
    if isinstance(trained_on.end, int) != (tested.dates is None):
        return None
    # Two files may date the same month by its first day and by its last.
    by_month = isinstance(trained_on.end, str) and tested.periods_per_year <= 12
    return tested.locate(str(trained_on.end)[:7] if by_month else trained_on.end, "", past=True)


def _performance(
    planned: PlannedStrategy,
    run: Simulation,
    against: References,
    seen: int | None,
    common: int | None,
    distribution: Distribution | None,
) -> Performance:
    entries, funding = run.entries, planned.historical.funding
    whole, earlier, later = (
        measure(run, against, part) if wanted else None
        for part, wanted in ((slice(None), True), (slice(seen), seen), (slice(seen, None), seen))
    )
    assert whole, "The plan has made sure that there is money"
    return Performance(
        wealth=[funding.unit * funding.opening, *entries.wealth[0].tolist()],
        returns=period_returns(run.measured)[0].tolist(),
        weights=dict(
            sorted(zip(planned.rules.assets, entries.positions[0, :, 0].T.tolist(), strict=True))
        ),
        ruined=entries.wealth[0, -1] == 0,
        metrics=whole,
        in_sample=earlier,
        out_of_sample=later,
        common_period=measure(run, against, slice(common, None)) if common else None,
        distribution=distribution,
    )
