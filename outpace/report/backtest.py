"""The report of a `backtest` job: its sections and tables."""

from calendar import month_abbr
from collections.abc import Callable, Iterator, Mapping

from outpace.report.backtest_charts import MOST_LINES, HistoryCharts, spread_chart
from outpace.report.backtest_stress import stress_sections
from outpace.report.backtest_terms import of_backtest
from outpace.report.backtest_verdict import Leader, find_leader, judge, judge_on_paths
from outpace.report.document import (
    Block,
    Cell,
    Fold,
    Report,
    Row,
    Section,
    Table,
    Tile,
    folded,
    shade,
)
from outpace.report.futures import assumed
from outpace.report.words import (
    MISSING,
    amount,
    between,
    counted,
    day,
    listed,
    mix,
    percent,
    period,
    rate,
    ratio,
)
from outpace.specs import backtest as spec
from outpace.specs.backtest_paths import Historical, Rolling
from outpace.specs.backtest_result import BacktestResult, Distribution, Metrics, Performance, Spread
from outpace.specs.data import Span

_MOST_OPEN_YEARS = 15

Performances = list[tuple[str, Performance]]
"""The strategies, then the benchmark, whose name a strategy may share."""


def backtest_report(request: spec.BacktestRequest, result: BacktestResult) -> Report:
    """The verdict on the best strategy, and every strategy's charts and tables."""
    entries = [*result.strategies.items()]
    entries += [("Benchmark", result.benchmark)] if result.benchmark else []
    if result.is_example:
        return _scenario_report(request, result, entries)
    leader, count = find_leader(result), len(result.strategies)
    history = HistoryCharts(request, result, leader.name)
    tested = Span(start=result.dates[0], end=result.dates[-1], periods=len(result.dates))
    return Report(
        kind="Backtest report",
        title=_title(request),
        subtitle=f"Tested on {period(tested)}, {counted(tested.periods, 'period')}",
        verdict=judge(leader, request, result),
        basis=f"{leader.name}, {period(leader.metrics.span)}, after costs",
        tiles=_tiles(leader, result.benchmark),
        warnings=result.warnings,
        sections=[
            Section(
                "Performance",
                f"The charts show {MOST_LINES} of the strategies." if count > MOST_LINES else "",
                [history.wealth(), *history.drawdowns(), *_metrics(request, entries, tested)],
            ),
            *stress_sections(request, result),
            *_over_time(history, entries),
            *_other_paths(request, entries, leader.name),
            _holdings(history, result),
        ],
        terms=of_backtest(request),
    )


def _title(request: spec.BacktestRequest) -> str:
    count = len(request.strategies)
    subject = listed(request.strategies) if count == 1 else f"{count} strategies"
    if request.benchmark:
        return f"{subject} against {mix(request.benchmark)}"
    return f"Backtest of {subject}"


def _scenario_report(
    request: spec.BacktestRequest, result: BacktestResult, entries: Performances
) -> Report:
    """With no history, everything rests on the distribution over the paths."""
    leader, own, verdict = judge_on_paths(result)
    example = HistoryCharts(request, result, leader)
    rival = result.benchmark.distribution if result.benchmark else None
    figures: Mapping[str, Callable[[Distribution], str]] = {
        "Median annual return": lambda each: percent(each.annual_return.p50),
        "Median final wealth": lambda each: amount(each.wealth.p50[-1]),
        "Final wealth, 5% worst case": lambda each: amount(each.wealth.p05[-1]),
        "Median largest drawdown": lambda each: percent(each.max_drawdown.p50),
    }
    length = counted(round(own.times[-1], 2), "year")
    return Report(
        kind="Backtest report",
        title=_title(request),
        subtitle=f"Tested on {counted(own.paths, 'path')} of {length}, from a scenario set",
        verdict=verdict,
        basis=f"{leader}, after costs",
        tiles=[
            Tile(label, figure(own), f"Benchmark {figure(rival)}" if rival else "")
            for label, figure in figures.items()
        ],
        warnings=result.warnings,
        sections=[
            *_other_paths(request, entries, leader),
            *stress_sections(request, result),
            Section(
                "The first path, as an example", "", [example.wealth(), example.weights(leader)]
            ),
        ],
        terms=of_backtest(request),
    )


_Columns = Mapping[str, Callable[[Metrics], str]]
_RETURN_AND_RISK: _Columns = {
    "Annual return": lambda each: percent(each.annual_return),
    "Volatility": lambda each: percent(each.volatility),
    "Sharpe ratio": lambda each: ratio(each.sharpe),
    "Largest drawdown": lambda each: percent(each.max_drawdown),
    "Sortino ratio": lambda each: ratio(each.sortino),
    "Calmar ratio": lambda each: ratio(each.calmar),
    "Value at risk": lambda each: percent(each.value_at_risk),
    "CVaR": lambda each: percent(each.cvar),
}
_RELATIVE: _Columns = {
    "Tracking error": lambda each: percent(each.tracking_error),
    "Information ratio": lambda each: ratio(each.information_ratio),
    "Alpha": lambda each: percent(each.alpha),
    "Beta": lambda each: ratio(each.beta),
}
_TRADING: _Columns = {
    "Turnover a year": lambda each: percent(each.turnover, 0),
    "Costs paid": lambda each: amount(each.costs_paid),
    "Gross exposure": lambda each: percent(each.exposure.gross, 0),
}


def _tiles(leader: Leader, benchmark: Performance | None) -> list[Tile]:
    parts = (benchmark.metrics, benchmark.common_period) if benchmark else ()
    rival = next((each for each in parts if each and each.span == leader.metrics.span), None)
    tiles = [
        Tile(label, figure(leader.metrics), f"Benchmark {figure(rival)}" if rival else "")
        for label, figure in list(_RETURN_AND_RISK.items())[:4]
    ]
    if benchmark:
        note = f"Tracking error {percent(leader.metrics.tracking_error)}"
        tiles.append(Tile("Information ratio", ratio(leader.metrics.information_ratio), note))
    return tiles


def _metrics(request: spec.BacktestRequest, entries: Performances, tested: Span) -> list[Table]:
    """The period that the winner was picked on comes first, if it is not the whole test."""
    whole = [
        (Cell(name, note), metrics)
        for name, each in entries
        for note, metrics in _parts(each, tested)
    ]
    later = [(name, each, each.common_period) for name, each in entries if each.common_period]
    if not later:
        return _tables(request, whole, "")
    shared = max((metrics.span for *_, metrics in later), key=lambda span: span.periods)
    common = [
        (Cell(name, _note(each, metrics, shared, seen=not each.out_of_sample)), metrics)
        for name, each, metrics in later
    ]
    first = _tables(request, common, f", {period(shared)}")
    return first + _tables(request, whole, ", the whole test")


def _note(performance: Performance, metrics: Metrics, usual: Span, seen: bool) -> str:
    """What to say beside a row. `seen` is whether it would include any training years."""
    notes = [
        "Ran out of money" if performance.ruined else "",
        "Includes training years" if seen and performance.in_sample else "",
        period(metrics.span) if metrics.span != usual else "",
    ]
    return ". ".join(filter(None, notes))


def _parts(performance: Performance, tested: Span) -> Iterator[tuple[str, Metrics]]:
    yield _note(performance, performance.metrics, tested, seen=True), performance.metrics
    if performance.in_sample and (later := performance.out_of_sample):
        yield f"In sample, {period(performance.in_sample.span)}", performance.in_sample
        if later != performance.common_period:
            yield f"Out of sample, {period(later.span)}", later


def _tables(
    request: spec.BacktestRequest, parts: list[tuple[Cell, Metrics]], when: str
) -> list[Table]:
    def table(title: str, columns: _Columns, note: str = "") -> Table:
        rows: list[Row] = [
            [name, *(figure(each) for figure in columns.values())] for name, each in parts
        ]
        return Table(title + when, ["", *columns], rows, note)

    tail = f"Value at risk and CVaR are for one period, at {rate(request.confidence)}."
    risks = table("Return and risk", _RETURN_AND_RISK, f"Time-weighted, after costs. {tail}")
    if request.benchmark:
        return [risks, table("Against the benchmark, and trading", {**_RELATIVE, **_TRADING})]
    return [risks, table("Trading", _TRADING)]


def _over_time(history: HistoryCharts, entries: Performances) -> list[Section]:
    blocks: list[Block] = [*history.rolling()]
    by_year = [(name, each.metrics.calendar_year_returns or {}) for name, each in entries]
    if years := sorted({year for _, returns in by_year for year in returns}):
        rows: list[Row] = [
            [year, *(_shaded(returns.get(year)) for _, returns in by_year)] for year in years
        ]
        table = Table("", ["Year", *(name for name, _ in by_year)], rows)
        blocks += [
            history.calendar(years),
            *_months(history),
            Fold("Calendar years, as a table", [table]),
        ]
    return [Section("Over time", "", blocks)] if blocks else []


def _months(history: HistoryCharts) -> list[Block]:
    by_month = history.by_month()
    by_year = history.result.strategies[history.leader].metrics.calendar_year_returns
    if not (by_month and by_year):
        return []
    rows: list[Row] = [
        [
            year,
            *(_shaded(by_month.get(f"{year}-{month:02}"), 0.08) for month in range(1, 13)),
            _shaded(whole),
        ]
        for year, whole in by_year.items()
    ]
    table = Table(f"{history.leader}: monthly returns", ["", *month_abbr[1:], "Year"], rows)
    return [folded(table, len(rows) > _MOST_OPEN_YEARS)]


def _shaded(value: float | None, full: float = 0.3) -> Cell:
    return Cell(percent(value), shade=shade(value or 0, full))


def _other_paths(
    request: spec.BacktestRequest, entries: Performances, leader: str
) -> list[Section]:
    spreads = [(name, each.distribution) for name, each in entries if each.distribution]
    if not spreads or isinstance(request.mode, Historical):
        return []
    rows: list[Row] = [
        [
            name,
            _middle(each.annual_return),
            _middle(each.max_drawdown),
            percent(each.outperformance_probability),
            percent(each.ruin_probability),
        ]
        for name, each in spreads
    ]
    head = [
        "",
        "Annual return",
        "Largest drawdown",
        "Ends above the benchmark",
        "Runs out of money",
    ]
    table = Table("", head, rows, "Medians, with the 5th to 95th percentiles.")
    own = next(each for name, each in spreads if name == leader)
    chart = spread_chart(leader, own, spreads[-1][1] if request.benchmark else None)
    length = f"{request.mode.horizon_years or round(own.times[-1], 2):g}-year"
    trained = listed(name for name, each in entries if each.in_sample)
    seen = trained and f" They draw on the training years of {trained}, so are no fair test."
    if isinstance(request.mode, Rolling):
        note = f"{counted(own.paths, 'window')}. They overlap, so they are not independent.{seen}"
        return [Section(f"Every {length} window", note, [chart, table])]
    paths, stated = counted(own.paths, "path"), request.mode.assumptions
    laid_on = f", {assumed(stated)}" if stated else ""
    if request.mode.type == "paths":
        return [Section(f"The scenario set's {length} paths", f"{paths}{laid_on}.", [chart, table])]
    note = f"{paths} from the block bootstrap of the tested periods{laid_on}.{seen}"
    return [Section(f"Resampled {length} paths", note, [chart, table])]


def _middle(spread: Spread) -> Cell:
    return Cell(percent(spread.p50), between(spread.p05, spread.p95))


def _holdings(history: HistoryCharts, result: BacktestResult) -> Section:
    blocks: list[Block] = []
    for name in sorted(result.strategies, key=lambda name: name != history.leader):
        detail = history.weights(name), _drawdowns(name, result.strategies[name].metrics)
        blocks += [Fold(name, detail)] if blocks else detail
    return Section("Holdings and drawdowns", "", blocks)


def _drawdowns(name: str, metrics: Metrics) -> Table:
    rows = [
        [
            "The start" if each.peak is None else day(each.peak),
            day(each.trough),
            "Not yet" if each.recovery is None else day(each.recovery),
            percent(each.depth),
        ]
        for each in metrics.drawdowns
    ]
    head = ["Peak", "Trough", "Recovered", "Depth"]
    return Table(f"{name}: deepest drawdowns", head, rows or [[MISSING] * len(head)], wide=False)
