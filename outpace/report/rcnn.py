"""The report of an `rcnn` job."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from outpace.report import charts, futures, terms
from outpace.report.charts import AMBER, BLUE, GREY, Axis, Chart
from outpace.report.document import Banner, Cell, Report, Section, Table, Tile, Tone
from outpace.report.rcnn_gains import evidence_section, gain_cell, gain_tiles, share_cell
from outpace.report.rcnn_goals import glide_section, goal_section, goal_tile
from outpace.report.rcnn_weights import holdings_section, map_section, weights_section
from outpace.report.words import (
    amount,
    counted,
    mix,
    percent,
    period,
    ratio,
)
from outpace.specs.objectives import beta_of, target_of
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.rcnn_result import Evaluation, Fan, Holdout, RcnnResult, VerdictStatus

if TYPE_CHECKING:
    from outpace.policies.rcnn import RcnnPolicy

TONES: dict[VerdictStatus, Tone] = {
    "clear_gain": "good",
    "no_gain_over_constant_mix": "mixed",
    "worse_than_constant_mix": "bad",
    "no_clear_gain": "mixed",
    "worse": "bad",
    "not_tested": "neutral",
}


Tests = dict[str, Evaluation]
"""By their titles, the one to trust first."""


def rcnn_report(request: RcnnRequest, result: RcnnResult, policy: "RcnnPolicy | None") -> Report:
    """The report. Without the `policy`, it has no heat maps."""
    tests, summary = _tests(result), result.verdict.summary
    target = target_of(request.objective)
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
            *futures.assumptions_section(request, result),
            *goal_section(tests, result.glide_path),
            _against_benchmark(request, tests),
            *evidence_section(result),
            *([_wealth(tests, target)] if beta_of(request.objective) is None else []),
            _terminal_wealth(tests, target),
            holdings_section(request, result),
            weights_section(result.resampled.quantiles),
            *map_section(request, result.resampled.quantiles, policy),
            *_glide_path(result),
            _training(tests),
        ],
        terms=terms.of_rcnn(request),
    )


def _tests(result: RcnnResult) -> Tests:
    if result.scenario_set:
        trained: Tests = {"Training paths: in sample": result.resampled}
        return (
            {"Test paths: out of sample": result.holdout} | trained if result.holdout else trained
        )
    if not result.resampled.tested_on:
        return {"Simulated from the model": result.resampled}
    resampled = {"Resampled: in sample": result.resampled}
    return {"Holdout: out of sample": result.holdout} | resampled if result.holdout else resampled


def _verdict(result: RcnnResult) -> Banner:
    headline, _, detail = result.verdict.summary.partition(". ")
    return Banner(TONES[result.verdict.status], headline, detail)


def _basis(result: RcnnResult) -> str:
    span = (result.holdout or result.resampled).tested_on
    if used := result.scenario_set:
        if used.test_paths:
            return f"Out of sample, on the {used.test_paths:,} paths that training never saw"
        return f"In sample, on the {used.training_paths:,} paths that it was trained on"
    if not span:
        return "On paths from the model that it was trained on"
    paths = f"{'out of' if result.holdout else 'in'} sample, on paths drawn from {period(span)}"
    paths += " and moved to your assumptions" if result.assumed else ""
    if result.expected_gain:
        return f"Gains as expected after {result.expected_gain.refits} refits; the rest {paths}"
    return paths[0].upper() + paths[1:]


def _tiles(result: RcnnResult) -> list[Tile]:
    test = result.holdout or result.resampled
    if not (first := gain_tiles(result)):
        rival = f"Benchmark {amount(test.benchmark_objective)}; lower is better"
        first = [Tile("Objective", amount(test.objective), rival)]
    return [
        *first,
        Tile(
            "Median annual return",
            percent(test.median_annual_return),
            f"Benchmark {percent(test.benchmark_median_annual_return)}",
        ),
        goal_tile(test.goal)
        if test.goal
        else Tile(
            "Ends above the benchmark", percent(test.outperformance_probability), "of test paths"
        ),
        Tile(
            "Worst 1% of end wealth",
            amount(test.terminal_wealth_cvar_1pct),
            f"Benchmark {amount(test.benchmark_terminal_wealth_cvar_1pct)}",
        ),
    ]


def _glide_path(result: RcnnResult) -> list[Section]:
    if not (glide := result.glide_path):
        return []
    cost = gain_cell(glide.gives_up), share_cell(glide.gives_up)
    return [glide_section(glide, result.resampled, *cost)]


def _origin(test: Evaluation) -> str:
    if not (test.trained_on and test.tested_on):
        if isinstance(test, Holdout):
            return "Paths of the scenario set that training never saw."
        return "Paths from the scenarios that it was trained on."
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


def _wealth(tests: Tests, target: float | None) -> Section:
    """For an objective that does not refer to the benchmark, this is what matters."""
    every = {title: test.quantiles for title, test in tests.items()}
    targets = [target] if target else []
    amounts = [each.wealth.p05 + each.wealth.p95 + targets for each in every.values()]
    axis, dates = charts.money(amounts, whole=True), len(next(iter(every.values())).times)
    aimed = [charts.line("Target", [each] * dates, AMBER, "dash") for each in targets]
    drawn = [
        Chart(
            title,
            charts.YEARS,
            axis,
            charts.wealth_fan(each.wealth, each.benchmark_wealth) + aimed,
            each.times,
            wide=len(tests) == 1,
        )
        for title, each in every.items()
    ]
    return Section("Wealth over time", "", drawn)


def _terminal_wealth(tests: Tests, target: float | None) -> Section:
    ends = {title: _terminal(test) for title, test in tests.items()}
    amounts = [own + held for _, own, held in ends.values()]
    targets = [target] if target else []
    aimed = [
        charts.line("Target", [0, 1], AMBER, "dash", x=charts.numbers([each] * 2), hoverinfo="skip")
        for each in targets
    ]
    axis = charts.money(np.hstack([*amounts, targets]), "Terminal wealth", whole=True)
    hover: charts.Plot = {"hovertemplate": "%{y} of paths end below %{x}"}
    drawn = [
        Chart(
            title,
            axis,
            Axis("Share of paths that end below", ".0%", ".0%", range=(0, 1)),
            [
                charts.line("Benchmark", shares, GREY, x=charts.numbers(held), **hover),
                charts.line("Policy", shares, BLUE, x=charts.numbers(own), **hover),
                *aimed,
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
    # On a scenario set, both tests are of one training.
    tests = {
        title: test
        for title, test in tests.items()
        if test.trained_on or not isinstance(test, Holdout)
    }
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
