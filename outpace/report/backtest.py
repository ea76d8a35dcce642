"""The report of a `backtest` job: its sections and tables."""

from calendar import month_abbr
from collections.abc import Callable, Mapping

from outpace.report import terms
from outpace.report.backtest_charts import MOST_LINES, History, spread_chart
from outpace.report.backtest_verdict import Leader, find_leader, judge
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
from outpace.specs.backtest_result import BacktestResult, Metrics, Performance, Spread
from outpace.specs.data import Span

_MOST_OPEN_YEARS = 15

Entries = list[tuple[str, Performance]]
"""The strategies, then the benchmark, whose name a strategy may share."""


def backtest_report(request: spec.BacktestRequest, result: BacktestResult) -> Report:
    entries = [*result.strategies.items()]
    entries += [("Benchmark", result.benchmark)] if result.benchmark else []
    leader, count = find_leader(result), len(result.strategies)
    history = History(request, result, leader.name)
    tested = Span(start=result.dates[0], end=result.dates[-1], periods=len(result.dates))
    subject = listed(result.strategies) if count == 1 else f"{count} strategies"
    return Report(
        kind="Backtest report",
        title=f"{subject} against {mix(request.benchmark)}"
        if request.benchmark
        else f"Backtest of {subject}",
        subtitle=f"Tested on {period(tested)}, {counted(tested.periods, 'period')}",
        verdict=judge(leader, result),
        basis=f"{leader.name}, {period(leader.metrics.span)}, after costs",
        tiles=_tiles(leader, result.benchmark),
        warnings=result.warnings,
        sections=[
            Section(
                "Performance",
                f"The charts show {MOST_LINES} of the strategies." if count > MOST_LINES else "",
                [history.wealth(), *history.drawdowns(), *_metrics(request, entries)],
            ),
            *_over_time(history, entries),
            *_other_paths(request, entries, leader.name),
            _holdings(history, result),
        ],
        terms=terms.of_backtest(request),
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
    rival = (
        benchmark.metrics if benchmark and benchmark.metrics.span == leader.metrics.span else None
    )
    tiles = [
        Tile(label, figure(leader.metrics), f"Benchmark {figure(rival)}" if rival else "")
        for label, figure in list(_RETURN_AND_RISK.items())[:4]
    ]
    if benchmark:
        note = f"Tracking error {percent(leader.metrics.tracking_error)}"
        tiles.append(Tile("Information ratio", ratio(leader.metrics.information_ratio), note))
    return tiles


def _metrics(request: spec.BacktestRequest, entries: Entries) -> list[Table]:
    parts = [
        (Cell(name, f"{part}, {period(metrics.span)}" if part else ""), metrics)
        for name, each in entries
        for part, metrics in (
            ("", each.metrics),
            ("In sample", each.out_of_sample and each.in_sample),
            ("Out of sample", each.out_of_sample),
        )
        if metrics
    ]

    def table(title: str, columns: _Columns, note: str = "") -> Table:
        rows: list[Row] = [
            [name, *(figure(each) for figure in columns.values())] for name, each in parts
        ]
        return Table(title, ["", *columns], rows, note)

    tail = f"Value at risk and CVaR are for one period, at {rate(request.confidence)}."
    risks = table("Return and risk", _RETURN_AND_RISK, f"After costs. {tail}")
    if request.benchmark:
        return [risks, table("Against the benchmark, and trading", {**_RELATIVE, **_TRADING})]
    return [risks, table("Trading", _TRADING)]


def _over_time(history: History, entries: Entries) -> list[Section]:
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


def _months(history: History) -> list[Block]:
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


def _other_paths(request: spec.BacktestRequest, entries: Entries, leader: str) -> list[Section]:
    spreads = [(name, each.distribution) for name, each in entries if each.distribution]
    if not spreads or isinstance(request.mode, spec.Historical):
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
    length = f"{request.mode.horizon_years:g}-year"
    if isinstance(request.mode, spec.Rolling):
        note = f"{counted(own.paths, 'window')}. They overlap, so they are not independent."
        return [Section(f"Every {length} window", note, [chart, table])]
    note = f"{counted(own.paths, 'path')} from the block bootstrap of the tested periods."
    return [Section(f"Resampled {length} paths", note, [chart, table])]


def _middle(spread: Spread) -> Cell:
    return Cell(percent(spread.p50), between(spread.p05, spread.p95))


def _holdings(history: History, result: BacktestResult) -> Section:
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
