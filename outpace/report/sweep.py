"""The report of a `sweep` job: the RCNN paper's Tables 5.2 to 5.4, and the frontier."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np
from pydantic import JsonValue

from outpace.report import charts, terms
from outpace.report.charts import Axis, Chart, Series
from outpace.report.document import Banner, Block, Cell, Report, Section, Table, Tile, Tone, folded
from outpace.report.rcnn import TONES
from outpace.report.rcnn_gains import gain_cell
from outpace.report.words import (
    MISSING,
    amount,
    between,
    counted,
    identifier,
    listed,
    mix,
    percent,
    rate,
    signed,
)
from outpace.specs.rcnn_result import Gain, VerdictStatus
from outpace.specs.sweep import Headline, Run, SweepRequest, SweepResult

_VERDICTS: dict[VerdictStatus, str] = {
    "clear_gain": "Clear gain",
    "no_gain_over_constant_mix": "Beats benchmark only",
    "worse_than_constant_mix": "Worse than a constant mix",
    "no_clear_gain": "No clear gain",
    "worse": "Worse",
    "not_tested": "Not tested",
}
_TESTS = {"holdout": "Holdout: out of sample", "resampled": "Resampled: in sample"}
_RATES = "beta", "holdout_fraction", "tail", "tail_weight", "min_weight", "max_weight"
_ASSUMED = {"annual_returns": "return", "volatilities": "volatility", "standard_errors": "error"}
_MOST_COLUMNS = 12
_MOST_OPEN_ROWS = 24
_MOST_IN_LEGEND = 8
_MOST_WITH_INTERVALS = 6


@dataclass(frozen=True)
class _Grid:
    """The runs, with one field's values across and every combination of the others down."""

    field: str
    values: list[JsonValue]
    rows: list[tuple[str, list[Run]]]

    @classmethod
    def of(cls, request: SweepRequest, runs: list[Run]) -> "_Grid":
        sizes = {name: len(values) for name, values in request.vary.items()}
        field = max(sizes, key=lambda name: (sizes[name] <= _MOST_COLUMNS, sizes[name]))
        places = np.arange(len(runs)).reshape(list(sizes.values()))
        lines = np.moveaxis(places, list(sizes).index(field), -1).reshape(-1, sizes[field])
        rows = [[runs[at] for at in line] for line in lines]
        named = [(_settings(row[0], field) or "Policy", row) for row in rows]
        return cls(field, request.vary[field], named)

    @property
    def labels(self) -> list[str]:
        return [_value(self.field, each) for each in self.values]


def sweep_report(request: SweepRequest, result: SweepResult) -> Report:
    """The runs' verdicts, and their figures across the varied fields."""
    runs, job = result.runs, request.job
    grid = _Grid.of(request, runs)
    tests = [name for name in _TESTS if any(getattr(run, name) for run in runs)]
    sections = [_gains(grid)] if any(map(_judged_gains, runs)) else []
    sections += [_frontier(grid, tests)] if tests else []
    sections += [_tables(grid, tests)] if tests and len(grid.values) <= _MOST_COLUMNS else []
    varied = "; ".join(
        f"{name}: {listed((_value(name, each) for each in values), 20)}"
        for name, values in request.vary.items()
    )
    shared = dict(terms.of_rcnn(job))
    if any(path.startswith("objective") for path in request.vary):
        shared["Aim"] = "It differs from run to run"
    return Report(
        kind="Sweep report",
        title=f"{counted(len(runs), 'run')} across {listed(map(_short, request.vary))}",
        subtitle=f"Policies against {mix(job.benchmark) if job.benchmark else 'equal weights'}",
        verdict=_verdict(runs),
        basis="Runs by their verdicts",
        tiles=_tiles(runs),
        warnings=result.warnings,
        sections=[*sections, Section("Every run", "", [_every_run(runs)])],
        terms=[("Varied", f"{varied}. These override the terms that follow."), *shared.items()],
    )


def _short(path: str) -> str:
    *outer, last = path.replace("max_long", "leverage").split(".")
    if outer[:1] == ["assumptions"] and outer[1:]:
        return f"{_ASSUMED.get(outer[1], outer[1])} of {last}"
    return identifier(" ".join([*outer[-1:], last]) if last == "type" else last)


def _value(path: str, value: JsonValue) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        if path.endswith("max_long"):
            return terms.leverage(value)
        is_rate = path.rpartition(".")[2] in _RATES or path.startswith("assumptions.")
        return rate(value) if is_rate else f"{value:.10g}"
    if isinstance(value, dict):
        return (
            ", ".join(
                _setting(f"{path}.{name}" if path.startswith("assumptions") else name, each)
                for name, each in value.items()
            )
            or "default"
        )
    if isinstance(value, str):
        return identifier(value) if path.endswith("type") else value
    return json.dumps(value, ensure_ascii=False)


def _setting(path: str, value: JsonValue) -> str:
    speaks_for_itself = path.endswith(("max_long", "type")) or isinstance(value, dict)
    return _value(path, value) if speaks_for_itself else f"{_short(path)} {_value(path, value)}"


def _settings(run: Run, without: str = "") -> str:
    return ", ".join(_setting(*each) for each in run.values.items() if each[0] != without)


def _verdict(runs: list[Run]) -> Banner:
    counts = Counter(run.verdict for run in runs if run.verdict)
    tested = counts.total() - counts["not_tested"]
    if not counts:
        return Banner("bad", "No run finished", "The table of runs gives each one's error.")
    if not tested:
        detail = "The figures come from what the policies were trained on, and overstate them."
        return Banner("neutral", "Not tested out of sample", detail)
    clear = counts["clear_gain"]
    tone: Tone = "good" if clear == tested else "bad" if counts["worse"] == tested else "mixed"
    share = f"{clear} of {counted(tested, 'tested run')}"
    return Banner(
        tone,
        f"A clear gain in {share}" if clear else "No run has a clear gain",
        "A clear gain beats both the benchmark and the best constant mix, with both intervals "
        "above 0 once the optimism of fitting to one history is allowed for.",
    )


def _tiles(runs: list[Run]) -> list[Tile]:
    counts = Counter(run.verdict for run in runs)
    tiles = [
        Tile(label, f"{counts[status]}", f"of {counted(len(runs), 'run')}")
        for status, label in _VERDICTS.items()
        if counts[status] or status == "clear_gain"
    ]
    gains = [pair[1].estimate for pair in map(_judged_gains, runs) if pair]
    if known := [each for each in gains if each is not None]:
        spread = f"Runs range from {between(min(known), max(known), 0)}"
        tiles.append(Tile("Median gain over a constant mix", signed(median(known), 0), spread))
    return tiles


def _judged_gains(run: Run) -> list[Gain]:
    """Those behind its verdict, over the benchmark and over the constant mix; or none."""
    if expected := run.expected_gain:
        return [expected.over_benchmark, expected.over_constant_mix]
    holdout = run.holdout
    return [holdout.gain_over_benchmark, holdout.gain_over_constant_mix] if holdout else []


def _gains(grid: _Grid) -> Section:
    places = list(range(len(grid.values)))
    step = charts.thinned(len(places), _MOST_COLUMNS)
    across = Axis(_short(grid.field).capitalize(), ticks=places[::step], labels=grid.labels[::step])
    # Side by side, so that the intervals do not hide each other.
    with_intervals = len(grid.rows) <= _MOST_WITH_INTERVALS
    nudges = np.linspace(-1, 1, len(grid.rows) + 2)[1:-1] * 0.3 * with_intervals
    drawn = []
    for rival, title in enumerate(["the benchmark", "the best constant mix"]):
        series = []
        for (name, runs), colour, nudge in zip(
            grid.rows, charts.colours(len(grid.rows)), nudges, strict=True
        ):
            gains = [pair[rival] if pair else None for pair in map(_judged_gains, runs)]
            y, low, high = np.array(
                [(each.estimate, each.low, each.high) if each else [None] * 3 for each in gains],
                float,
            ).T
            more: charts.Plot = _hover(runs, "%{y}")
            if with_intervals:
                more["error_y"] = charts.error_bars(y, low, high, colour)
            series.append(charts.points(name, np.add(places, nudge), y, colour, **more))
        drawn.append(
            Chart(
                f"Gain over {title}",
                across,
                Axis("", ",.0%", ",.1%"),
                _with_short_legend(series),
                layout=charts.level(0) | charts.NEAREST,
            )
        )
    note = "A gain is how far the objective lies below the rival's, as a share of the rival's."
    note += " Bars are 95% intervals." if with_intervals else " The table of runs has intervals."
    return Section("Gains", note, drawn)


def _with_short_legend(series: list[Series]) -> list[Series]:
    """Many series have a ramp of colours, for which a few keys are enough."""
    step = charts.thinned(len(series), _MOST_IN_LEGEND)
    return [replace(each, look="none") if at % step else each for at, each in enumerate(series)]


def _hover(runs: Sequence[Run], figures: str) -> charts.Plot:
    labels = [charts.as_label(_settings(run)) for run in runs]
    return {"text": labels, "hovertemplate": f"%{{text}}<br>{figures}<extra></extra>"}


def _frontier(grid: _Grid, tests: list[str]) -> Section:
    every = [
        each
        for _, runs in grid.rows
        for run in runs
        for each in (run.holdout, run.resampled)
        if each
    ]
    worst = charts.padded([each.terminal_wealth_cvar_1pct for each in every])
    returns = charts.padded([each.median_annual_return for each in every])
    drawn = []
    for test in tests:
        series = []
        for (name, runs), colour in zip(grid.rows, charts.colours(len(grid.rows)), strict=True):
            x, y = np.array(
                [
                    (each.terminal_wealth_cvar_1pct, each.median_annual_return)
                    if (each := getattr(run, test))
                    else (None, None)
                    for run in runs
                ],
                float,
            ).T
            series.append(charts.points(name, x, y, colour, **_hover(runs, "%{y}, worst 1% %{x}")))
        drawn.append(
            Chart(
                _TESTS[test],
                Axis("Mean of the worst 1% of terminal wealth", detail=",.4~r", range=worst),
                Axis("Median annual return", ".1%", ".2%", range=returns),
                _with_short_legend(series),
                wide=len(tests) == 1,
                layout=charts.NEAREST,
            )
        )
    first, last = grid.labels[0], grid.labels[-1]
    note = f"Up and to the right is better. Each line runs through {_short(grid.field)}"
    return Section("The frontier", f"{note}, from {first} to {last}.", drawn)


_TABLES: dict[str, Callable[[Headline], str]] = {
    "Objective (lower is better)": lambda test: amount(test.objective),
    "Median annual return": lambda test: percent(test.median_annual_return),
    "Mean of the worst 1% of terminal wealth": lambda test: amount(test.terminal_wealth_cvar_1pct),
    "Ends above the benchmark": lambda test: percent(test.outperformance_probability),
}


def _tables(grid: _Grid, tests: list[str]) -> Section:
    blocks: list[Block] = []
    for title, figure in _TABLES.items():
        rows: list[list[str]] = []
        for test in tests:
            rows.append([_TESTS[test]])
            rows += [
                [name, *(figure(each) if (each := getattr(run, test)) else MISSING for run in runs)]
                for name, runs in grid.rows
            ]
        head = [_short(grid.field).capitalize(), *grid.labels]
        table = Table(title, head, rows, wide=len(head) > 6)
        blocks.append(folded(table, len(rows) > _MOST_OPEN_ROWS))
    note = "Objectives compare only between runs that have the same aim and assumptions."
    return Section("Tables", note, blocks)


def _every_run(runs: list[Run]) -> Block:
    head = ["Run", "Verdict", "Gain over benchmark", "Gain over constant mix"]
    head += ["Median return", "Benchmark's", "Turnover", "Ruin"]
    note = "Gains are those of the verdict. The rest are from the holdout, or else in sample."
    table = Table(
        "Verdicts and gains", head, [[_settings(run), *_outcome(run)] for run in runs], note
    )
    return folded(table, len(runs) > _MOST_OPEN_ROWS)


def _outcome(run: Run) -> list[str | Cell]:
    test = run.holdout or run.resampled
    if not (test and run.verdict):
        ending = Cell(run.status.capitalize(), run.error.detail if run.error else "", "bad")
        return [ending, *[""] * 6]
    return [
        Cell(_VERDICTS[run.verdict], tone=TONES[run.verdict]),
        *([gain_cell(each) for each in _judged_gains(run)] or [Cell(MISSING)] * 2),
        percent(test.median_annual_return),
        percent(test.benchmark_median_annual_return),
        percent(test.turnover, 0),
        percent(test.ruin_probability, 2),
    ]
