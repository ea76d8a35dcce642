"""What a backtest's result tells its reader before the figures."""

from outpace.backtest.engine import Simulation
from outpace.backtest.plan import BacktestPlan, PlannedStrategy
from outpace.errors import name_some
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


def of_strategy(
    plan: BacktestPlan, planned: PlannedStrategy, run: Simulation, seen: int | None
) -> list[str]:
    """What limits one strategy's figures. `seen` counts the periods up to its training's end."""
    warnings, periods = list(planned.rules.warnings), len(plan.data.tested)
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
    if seen and planned.repeated:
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
            f"{run.outside} of its {len(planned.historical.trades)} decisions were at states "
            "that training never saw."
        )
    return warnings
