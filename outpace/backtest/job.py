"""The `backtest` job, from a plan to a result."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from outpace.backtest.distribution import PathSummaries, chunk_size
from outpace.backtest.engine import Accounts, run_strategy
from outpace.backtest.metrics import References, measure, period_returns
from outpace.backtest.path_sets import PathChunk, PathSet
from outpace.backtest.plan import BacktestPlan, PlannedStrategy
from outpace.backtest.replay import Replay
from outpace.backtest.training_years import periods_seen, share_in_training
from outpace.backtest.warnings import (
    of_data,
    of_example,
    of_held_benchmark,
    of_ruin,
    of_strategy,
    of_stress,
)
from outpace.progress import Progress
from outpace.specs.backtest_result import (
    BacktestResult,
    Distribution,
    Performance,
    StressOutcome,
    StressTest,
)


@dataclass(frozen=True)
class _Runs:
    """One strategy's accounts on the history, and its summaries on each other set of paths."""

    history: Accounts
    elsewhere: dict[PathSet, PathSummaries]


def run_backtest(plan: BacktestPlan, progress: Progress) -> BacktestResult:
    """Fits and simulates each strategy, and measures it against the benchmark."""
    tested, count = plan.data.tested, len(plan.strategies)
    held = _run(plan, plan.benchmark, Progress()) if plan.benchmark else None
    against, common = _references(plan, held.history if held else None), _common_start(plan)

    def assess(
        planned: PlannedStrategy, runs: _Runs
    ) -> tuple[Performance, dict[str, StressOutcome]]:
        rivals, own = held.elsewhere if held and runs is not held else {}, runs.elsewhere
        spread = None
        if plan.repeated:
            spread = own[plan.repeated].distribution(rivals.get(plan.repeated))
        seen = periods_seen(planned.rules, plan.history)
        return _performance(planned, runs.history, against, seen, common, spread), {
            test: own[paths].stress_outcome(
                rivals.get(paths), share_in_training(planned.rules, paths)
            )
            for test, paths in plan.stress.items()
            if paths in own
        }

    strategies, outcomes, cautions = {}, {}, []
    for number, (name, planned) in enumerate(plan.strategies.items()):
        runs = _run(plan, planned, progress.part(number / count, (number + 1) / count, name))
        strategies[name], outcomes[name] = assess(planned, runs)
        cautions += [f"{name}: {each}" for each in of_strategy(plan, planned, runs.history)]
    benchmark, its_outcomes = (
        assess(plan.benchmark, held) if plan.benchmark and held else (None, {})
    )
    result = BacktestResult(
        warnings=[],
        strategies=strategies,
        benchmark=benchmark,
        dates=[tested.label(row) for row in range(len(tested))],
        periods_per_year=tested.periods_per_year,
        stress={
            test: _stress_test(plan, test, outcomes, its_outcomes.get(test)) for test in plan.stress
        },
        is_example=not plan.request.has_history,
    )
    warnings = [
        *(of_example() if result.is_example else of_ruin(result)),
        *of_held_benchmark(plan.request, result),
        *cautions,
        *of_stress(result),
        *plan.money.warnings,
        *of_data(plan),
    ]
    return result.model_copy(update={"warnings": warnings})


def _common_start(plan: BacktestPlan) -> int | None:
    """The first period that is a fair test of every strategy; None if they all start level.

    A policy that has no period after its training cannot be tested fairly, and sets nothing.
    """
    everyone = [*plan.strategies.values(), *filter(None, [plan.benchmark])]
    purchases = [each.timetables[plan.history].first_purchase for each in everyone]
    seen = [periods_seen(each.rules, plan.history) or 0 for each in everyone]
    start = max(each for each in purchases + seen if each < plan.history.periods)
    return start if start > min(purchases) else None


def _run(plan: BacktestPlan, planned: PlannedStrategy, progress: Progress) -> _Runs:
    """Fits the strategy once, and runs that on every set of paths."""
    strategy, others = planned.rules, [each for each in planned.timetables if each != plan.history]
    fitted = 1.0 if not others else 0.9 if strategy.core_seconds else 0.0
    rules = strategy.fit(progress.part(0, fitted))

    def run(paths: PathSet, drawn: PathChunk) -> Accounts:
        replay = Replay(drawn, planned.timetables[paths])
        return run_strategy(strategy, rules, planned.costs, replay)

    elsewhere = {
        paths: PathSummaries.along(
            paths, partial(run, paths), chunk_size(paths, len(plan.columns)), paths is plan.repeated
        )
        for paths in progress.part(fitted, 1).over(others)
    }
    return _Runs(run(plan.history, plan.history.draw(0, 1)), elsewhere)


def _stress_test(
    plan: BacktestPlan,
    test: str,
    outcomes: dict[str, dict[str, StressOutcome]],
    benchmark: StressOutcome | None,
) -> StressTest:
    paths = plan.stress[test]
    return StressTest(
        span=None if paths.panel.paths else paths.sample.span,
        paths=paths.count,
        years=paths.periods / paths.frequency,
        strategies={name: each[test] for name, each in outcomes.items() if test in each},
        left_out={
            name: each.left_out[test]
            for name, each in plan.strategies.items()
            if test in each.left_out
        },
        benchmark=benchmark,
    )


def _references(plan: BacktestPlan, held: Accounts | None) -> References:
    tested, rate = plan.data.tested, plan.request.risk_free
    if isinstance(rate, str):
        risk_free = tested.columns([rate]).returns[:, 0]
    else:
        risk_free = np.full(len(tested), (1 + rate) ** (1 / tested.periods_per_year) - 1)
    benchmark = None
    if held:
        benchmark = np.where(held.measured.cash > 0, period_returns(held.measured), np.nan)[0]
    return References(tested, risk_free, benchmark, plan.request.confidence)


def _performance(
    planned: PlannedStrategy,
    run: Accounts,
    against: References,
    seen: int | None,
    common: int | None,
    distribution: Distribution | None,
) -> Performance:
    entries = run.entries
    whole, earlier, later = (
        measure(run, against, part) if wanted else None
        for part, wanted in ((slice(None), True), (slice(seen), seen), (slice(seen, None), seen))
    )
    assert whole, "The plan has made sure that there is money"
    return Performance(
        wealth=[run.timetable.initial_wealth, *entries.wealth[0].tolist()],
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
