"""The report of an `rcnn` job."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from outpace.report import charts, terms
from outpace.report.charts import AMBER, BLUE, GREY, Axis, Chart
from outpace.report.document import Cell, Report, Section, Table, Tile, Tone, Verdict
from outpace.report.rcnn_weights import holdings_section, map_section, weights_section
from outpace.report.words import (
    MISSING,
    amount,
    counted,
    mix,
    percent,
    period,
    ratio,
)
from outpace.specs.objectives import beta_of
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.rcnn_result import Evaluation, Fan, Gain, RcnnResult, VerdictStatus

if TYPE_CHECKING:
    from outpace.policies.rcnn import RcnnPolicy

TONES: dict[VerdictStatus, Tone] = {
    "clear_gain": "good",
    "no_gain_over_constant_mix": "mixed",
    "no_clear_gain": "mixed",
    "worse": "bad",
    "not_tested": "neutral",
}
_MEANINGS: dict[VerdictStatus, str] = {
    "clear_gain": "It met its aim better than the benchmark and the best constant mix did, by more "
    "than the luck of those years explains.",
    "no_gain_over_constant_mix": "It met its aim better than the benchmark did, but fixed weights "
    "under the same limits may do as well.",
    "no_clear_gain": "Those years do not show that it meets its aim better than the benchmark.",
    "worse": "It met its aim less well than the benchmark did, by more than luck explains.",
}

Tests = dict[str, Evaluation]
"""By their titles, the one to trust first."""


def rcnn_report(request: RcnnRequest, result: RcnnResult, policy: "RcnnPolicy | None") -> Report:
    tests, summary = _tests(result), result.verdict.summary
    rival = mix(request.benchmark) if request.benchmark else "equal weights"
    return Report(
        kind="Policy report",
        title=f"{terms.leverage(request.constraints.max_long)} policy against {rival}",
        subtitle=f"{terms.aim(request.objective)}, over {counted(request.horizon_years, 'year')}",
        verdict=_verdict(result),
        basis=_basis(result),
        tiles=_tiles(result),
        warnings=[each for each in result.warnings if each != summary],
        sections=[
            _against_benchmark(request, tests),
            *([_wealth(tests)] if beta_of(request.objective) is None else []),
            _terminal_wealth(tests),
            holdings_section(request, result),
            weights_section(result.resampled.quantiles),
            *map_section(request, result.resampled.quantiles, policy),
            _training(tests),
        ],
        terms=terms.of_rcnn(request),
    )


def _tests(result: RcnnResult) -> Tests:
    if not result.resampled.tested_on:
        return {"Simulated from the model": result.resampled}
    resampled = {"Resampled: in sample": result.resampled}
    return {"Holdout: out of sample": result.holdout} | resampled if result.holdout else resampled


def _verdict(result: RcnnResult) -> Verdict:
    status, test = result.verdict.status, result.holdout
    headline, _, detail = result.verdict.summary.partition(". ")
    if test and test.tested_on:
        detail = (
            f"On paths from {period(test.tested_on)}, which it never trained on, it returned a "
            f"median {percent(test.median_annual_return)} a year, against the benchmark's "
            f"{percent(test.benchmark_median_annual_return)}. {_MEANINGS[status]}"
        )
    return Verdict(TONES[status], headline, detail)


def _basis(result: RcnnResult) -> str:
    span = (result.holdout or result.resampled).tested_on
    if not span:
        return "On paths from the model that it was trained on"
    return f"{'Out of' if result.holdout else 'In'} sample, on paths drawn from {period(span)}"


def _tiles(result: RcnnResult) -> list[Tile]:
    test, holdout = result.holdout or result.resampled, result.holdout
    if holdout:
        first = [
            _gain_tile("Objective vs benchmark", holdout.gain_over_benchmark),
            _gain_tile("Objective vs constant mix", holdout.gain_over_constant_mix),
        ]
    else:
        rival = f"Benchmark {amount(test.benchmark_objective)}; lower is better"
        first = [Tile("Objective", amount(test.objective), rival)]
    return [
        *first,
        Tile(
            "Median annual return",
            percent(test.median_annual_return),
            f"Benchmark {percent(test.benchmark_median_annual_return)}",
        ),
        Tile("Ends above the benchmark", percent(test.outperformance_probability), "of test paths"),
        Tile(
            "Worst 1% of end wealth",
            amount(test.terminal_wealth_cvar_1pct),
            f"Benchmark {amount(test.benchmark_terminal_wealth_cvar_1pct)}",
        ),
    ]


def _gain_tile(label: str, gain: Gain) -> Tile:
    if gain.estimate is None or gain.low is None or gain.high is None:
        return Tile(label, MISSING, "The rival never misses the target")
    interval = f"{gain.confidence:.0%} interval: {_compared(gain.low)} to {_compared(gain.high)}"
    return Tile(label, _compared(gain.estimate).capitalize(), interval)


def _compared(gain: float) -> str:
    side = "better" if gain > 0 else "worse"
    return f"{percent(abs(gain), 0)} {side}" if abs(gain) > 0.005 else "level"


def _origin(test: Evaluation) -> str:
    if not (test.trained_on and test.tested_on):
        return "Fresh paths from the model that it was trained on."
    if test.trained_on == test.tested_on:
        return f"Trained and tested on paths from {period(test.trained_on)}."
    return f"Trained on {period(test.trained_on)}, tested on {period(test.tested_on)}."


def _against_benchmark(request: RcnnRequest, tests: Tests) -> Section:
    times, beta = next(iter(tests.values())).quantiles.times, beta_of(request.objective)
    fans = [_comparable(test) for test in tests.values()]
    target = np.exp((beta or 0) * np.array(times))
    aimed = [charts.line("Target", target, AMBER, "dash")] if beta else []
    reach = charts.padded(target, *(each.p05 + each.p95 for each in fans))
    drawn = [
        Chart(
            title,
            charts.YEARS,
            Axis("Wealth over the benchmark's", ".2f", ".3f", range=reach),
            charts.fan(quantiles) + aimed,
            times[: len(quantiles.p50)],
            _origin(test),
            wide=len(tests) == 1,
            layout=charts.level(1),
        )
        for (title, test), quantiles in zip(tests.items(), fans, strict=True)
    ]
    note = (
        "Percentiles of the fund's wealth over the benchmark's on the same path. Above 1 is ahead."
    )
    return Section("Against the benchmark", note, [*drawn, _figures(tests)])


def _comparable(test: Evaluation) -> Fan:
    """The wealth ratio, up to the date when the benchmark runs out of money on many paths."""
    quantiles = test.quantiles
    broke = (np.array(quantiles.benchmark_wealth.p05) <= 0) & (
        np.maximum.accumulate(quantiles.benchmark_wealth.p05) > 0
    )
    end = int(broke.argmax()) if broke.any() else None
    return Fan(**{level: series[:end] for level, series in quantiles.wealth_ratio})


_Figure = Callable[[Evaluation], str]
_FIGURES: dict[str, tuple[_Figure, _Figure | None]] = {
    "Objective (lower is better)": (
        lambda test: amount(test.objective),
        lambda test: amount(test.benchmark_objective),
    ),
    "Objective of the best constant mix": (lambda test: amount(test.constant_mix_objective), None),
    "Simulation error of the objective": (lambda test: amount(test.objective_stderr), None),
    "Median annual return": (
        lambda test: percent(test.median_annual_return, 2),
        lambda test: percent(test.benchmark_median_annual_return, 2),
    ),
    "Median terminal wealth": (
        lambda test: amount(test.quantiles.wealth.p50[-1]),
        lambda test: amount(test.quantiles.benchmark_wealth.p50[-1]),
    ),
    "Mean of the worst 1%": (
        lambda test: amount(test.terminal_wealth_cvar_1pct),
        lambda test: amount(test.benchmark_terminal_wealth_cvar_1pct),
    ),
    "Runs out of money": (
        lambda test: percent(test.ruin_probability, 2),
        lambda test: percent(test.benchmark_ruin_probability, 2),
    ),
    "Ends above the benchmark": (lambda test: percent(test.outperformance_probability), None),
    "Information ratio at the horizon": (lambda test: ratio(test.information_ratio), None),
    "Turnover a year": (lambda test: percent(test.turnover, 0), None),
    "Costs a year": (lambda test: percent(test.cost_drag, 2), None),
}


def _figures(tests: Tests) -> Table:
    head: list[str | Cell] = [""]
    for title in tests:
        name = title.partition(":")[0] if len(tests) > 1 else ""
        head += [Cell("Policy", name), Cell("Benchmark", name)]
    rows = [
        [label, *(figure(test) if figure else "" for test in tests.values() for figure in pair)]
        for label, pair in _FIGURES.items()
    ]
    title = "Holdout beside resampled" if len(tests) > 1 else "Figures"
    note = "The objective scores how badly the aim is missed. The policy's figures are after costs."
    return Table(title, head, rows, note)


def _wealth(tests: Tests) -> Section:
    """For an objective that does not refer to the benchmark, this is what matters."""
    every = {title: test.quantiles for title, test in tests.items()}
    axis = charts.money([each.wealth.p05 + each.wealth.p95 for each in every.values()], whole=True)
    drawn = [
        Chart(
            title,
            charts.YEARS,
            axis,
            charts.wealth_fan(each.wealth, each.benchmark_wealth),
            each.times,
            wide=len(tests) == 1,
        )
        for title, each in every.items()
    ]
    return Section("Wealth over time", "", drawn)


def _terminal_wealth(tests: Tests) -> Section:
    ends = {title: _terminal(test) for title, test in tests.items()}
    amounts = [own + held for _, own, held in ends.values()]
    axis = charts.money(np.hstack(amounts), "Terminal wealth", whole=True)
    hover: charts.Plot = {"hovertemplate": "%{y} of paths end below %{x}"}
    drawn = [
        Chart(
            title,
            axis,
            Axis("Share of paths that end below", ".0%", ".0%", range=(0, 1)),
            [
                charts.line("Benchmark", shares, GREY, x=charts.numbers(held), **hover),
                charts.line("Policy", shares, BLUE, x=charts.numbers(own), **hover),
            ],
            wide=len(tests) == 1,
            layout=charts.NEAREST,
        )
        for title, (shares, own, held) in ends.items()
    ]
    note = "Further right is better. Where the policy lies to the left, it ends with less."
    return Section("Terminal wealth", note, drawn)


def _terminal(test: Evaluation) -> tuple[list[float], list[float], list[float]]:
    """Shares of paths, and the policy's and the benchmark's wealth at each."""
    quantiles = test.quantiles
    if quantiles.terminal_wealth and quantiles.benchmark_terminal_wealth:
        shares = [each / 100 for each in range(1, 100)]
        return shares, quantiles.terminal_wealth, quantiles.benchmark_terminal_wealth
    own, held = (
        [each[-1] for _, each in fan] for fan in (quantiles.wealth, quantiles.benchmark_wealth)
    )
    return [int(level[1:]) / 100 for level in Fan.model_fields], own, held


def _training(tests: Tests) -> Section:
    series = [
        charts.line(
            f"Trained on {period(test.trained_on)}" if test.trained_on else "Policy",
            test.training_curve,
            colour,
            x=charts.numbers(np.linspace(0, 1, len(test.training_curve) + 1)[1:]),
        )
        for test, colour in zip(reversed(tests.values()), (BLUE, AMBER), strict=False)
    ]
    curves = np.hstack([test.training_curve for test in tests.values()])
    chart = Chart(
        "Objective on the training batches",
        Axis("Share of the training steps", ".0%", ".0%"),
        charts.money(curves),
        series,
        wide=True,
    )
    note = "A curve that is still falling at its end calls for more training steps."
    return Section("Training", note, [chart])
