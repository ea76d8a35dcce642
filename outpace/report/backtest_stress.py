"""The table of a backtest's stress tests."""

from outpace.report.document import Cell, Row, Section, Table, shade
from outpace.report.futures import assumed
from outpace.report.words import MISSING, amount, counted, day, percent, period
from outpace.specs.backtest import BacktestRequest
from outpace.specs.backtest_paths import Episode, Stress
from outpace.specs.backtest_result import BacktestResult, Spread, StressOutcome, StressTest

_RARE = "1 in 20"
_SHORT_YEARS = 0.2
"""An episode as short as this is dated to the day."""


def stress_sections(request: BacktestRequest, result: BacktestResult) -> list[Section]:
    """One table, with a group of rows for each test; nothing if there are none."""
    if not result.stress:
        return []
    head = ["", "Total return", "Annual return", "Largest drawdown", "Final wealth"]
    head += ["Runs out of money", *(["Ends above the benchmark"] if result.benchmark else [])]
    rows: list[Row] = []
    for name, test in result.stress.items():
        rows.append([f"{name}: {_described(request.stress[name], test)}"])
        rows += [
            _row(strategy, test, test.strategies.get(strategy)) for strategy in result.strategies
        ]
        rows += [_row("Benchmark", test, test.benchmark)] if test.benchmark else []
    rows = [row if len(row) == 1 else row[: len(head)] for row in rows]
    note = (
        f"Each strategy starts afresh with {amount(request.initial_wealth)}, with the backtest's "
        "costs and cash flows. Returns are time-weighted."
    )
    if any(test.paths > 1 for test in result.stress.values()):
        note += f" Over many paths, a figure is the median; {_RARE} is the 5% worst case."
    return [Section("Stress tests", "", [Table("", head, rows, note)])]


def _described(given: Stress, test: StressTest) -> str:
    if isinstance(given, Episode):
        assert test.span, "An episode is part of the history"
        ends = dict.fromkeys(map(day, [test.span.start, test.span.end]))
        return period(test.span) if test.years > _SHORT_YEARS else " to ".join(ends)
    source = f"resampled from {period(test.span)}" if test.span else "from a scenario set"
    paths = f"{counted(test.paths, 'path')} of {counted(round(test.years, 2), 'year')} {source}"
    return f"{paths}, {assumed(given.assumptions)}" if given.assumptions else paths


def _row(name: str, test: StressTest, own: StressOutcome | None) -> Row:
    if own is None:
        return [Cell(name, f"Not run. {test.left_out[name]}"), *[MISSING] * 6]
    many = test.paths > 1

    def returned(spread: Spread | None, shaded: bool = False) -> Cell:
        if spread is None:
            return Cell(MISSING)
        depth = shade(spread.p50, 0.2) if shaded else 0
        return Cell(percent(spread.p50), rarely(percent(spread.p05)), shade=depth)

    def rarely(figure: str) -> str:
        return f"{_RARE}: {figure}" if many else ""

    def chance(share: float | None) -> str:
        return percent(share) if many or share is None else "Yes" if share else "No"

    return [
        Cell(name, _cautions(own, many)),
        returned(own.total_return, shaded=not own.annual_return),
        returned(own.annual_return, shaded=True),
        Cell(percent(own.max_drawdown.p50), rarely(percent(own.max_drawdown.p95))),
        Cell(amount(own.final_wealth.p50), rarely(amount(own.final_wealth.p05))),
        chance(own.ruin_probability),
        chance(own.outperformance_probability),
    ]


def _cautions(own: StressOutcome, many: bool) -> str:
    notes = []
    if own.in_training:
        where = "Inside" if own.in_training == 1 else "Partly inside"
        notes.append(f"{'Draws on' if many else where} its training years")
    if own.outside_training >= 0.01:
        notes.append(f"{percent(own.outside_training, 0)} of decisions at states new to it")
    return ". ".join(notes)
