"""What a backtest's result tells its reader before the figures."""

from outpace.backtest.engine import Accounts
from outpace.backtest.plan import BacktestPlan, PlannedStrategy
from outpace.backtest.training_years import periods_seen, share_in_training
from outpace.errors import name_some
from outpace.mandate.dates import trades_a_year
from outpace.specs.backtest import BacktestRequest
from outpace.specs.backtest_result import BacktestResult


def of_ruin(result: BacktestResult) -> list[str]:
    """Who ran out of money and when, and what the time-weighted figures then cover."""
    everyone = [(f"{name}: it", each) for name, each in result.strategies.items()]
    everyone += [("The benchmark", result.benchmark)] if result.benchmark else []
    warnings = []
    for subject, each in everyone:
        if not each.ruined:
            continue
        last = result.dates[each.last_funded]
        if each.metrics.span.end == result.dates[-1] and each.metrics.total_return > -1:
            figures = "Its returns and ratios leave the cash flows out, and go on after that."
        elif each is result.benchmark:
            figures = "Its metrics stop there, and so do those that compare a strategy with it."
        else:
            figures = "Its metrics stop there."
        when = f"row {last}" if isinstance(last, int) else last
        warnings.append(f"{subject} ran out of money by {when}. {figures}")
    return warnings


def of_held_benchmark(request: BacktestRequest, result: BacktestResult) -> list[str]:
    """Which strategies hold the one column that they are compared with."""
    column = request.benchmark_column
    holders = [
        f"{name} ({weight:.0%} on average)"
        for name, each in result.strategies.items()
        if (weight := each.mean_weight(column))
    ]
    advice = (
        f"The benchmark itself, {column}, is held by {name_some(holders)}. If it is an index or a "
        "liability that cannot be bought, leave it out of data.assets, or mark it with benchmarks= "
        "when you upload the data."
    )
    return [advice] if holders else []


def of_example() -> list[str]:
    """For a backtest with no history."""
    return [
        "The data is a scenario set, so the series and metrics are those of its first path, as an "
        "example. Compare the strategies by their distribution over all the paths."
    ]


def of_data(plan: BacktestPlan) -> list[str]:
    """What was noticed in the tested rows, in episodes outside them, and in scenario sets."""
    others = filter(None, [plan.repeated, *plan.stress.values()])
    apart = (each for each in others if each.panel.paths or (each.is_history and not each.in_test))
    samples = [plan.data.tested, *(each.sample for each in apart)]
    return list(dict.fromkeys(note for each in samples for note in each.notes))


def of_stress(result: BacktestResult) -> list[str]:
    """Which stress tests a strategy has already seen in training, or was left out of."""
    warnings = []
    for name in result.strategies:
        seen: dict[str, list[str]] = {}
        for test, each in result.stress.items():
            if (own := each.strategies.get(name)) and own.in_training and each.paths == 1:
                seen.setdefault("" if own.in_training == 1 else "partly ", []).append(test)
        warnings += [
            f"{name}: {name_some(tests)} {'lies' if len(tests) == 1 else 'lie'} {part}inside the "
            "years that it was trained on, which flatters it there."
            for part, tests in seen.items()
        ]
        if missed := [test for test, each in result.stress.items() if name in each.left_out]:
            warnings.append(f"{name}: it cannot be run in the stress tests {name_some(missed)}.")
    return warnings


def of_strategy(plan: BacktestPlan, planned: PlannedStrategy, run: Accounts) -> list[str]:
    """What limits one strategy's figures."""
    rules, periods = planned.rules, plan.history.periods
    warnings, seen = list(rules.warnings), periods_seen(rules, plan.history)
    own, asked = rules.own_frequency, plan.request.rebalances_per_year
    rate = plan.history.frequency
    if own and asked and trades_a_year(own, rate) != trades_a_year(asked, rate):
        warnings.append(
            f"it trades, and gets its cash flows, {own:g} times a year as it was trained to; the "
            f"job's rebalances_per_year is {asked:g}."
        )
    if any(
        share_in_training(rules, each) is None for each in planned.timetables if each.panel.paths
    ):
        warnings.append("if it was trained on this scenario set, these paths flatter it.")
    if seen is None:
        warnings.append(
            "its training rows cannot be matched to these, so any of this may be in sample."
        )
    elif seen:
        fair = (
            "Only the later ones are a fair test, and the figures for the whole test mix the two."
            if seen < periods
            else "No period is a fair test."
        )
        warnings.append(
            f"it was trained on data from or after {seen} of these {periods} periods. {fair}"
        )
    if seen and plan.request.mode.type in ("rolling", "bootstrap"):
        paths = "rolling windows" if plan.request.mode.type == "rolling" else "resampled paths"
        warnings.append(
            f"the {paths} draw on its training years, so they flatter it."
            + (" Set data.start after those years for a fair spread." if seen < periods else "")
        )
    if run.mandates > 1:
        warnings.append(
            f"the test outlasts its horizon, so it ran {run.mandates} mandates, one after another."
        )
    if run.outside:
        warnings.append(
            f"{run.outside} of its {len(run.timetable.trades)} decisions were at states "
            "that training never saw."
        )
    return warnings
