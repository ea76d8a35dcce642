"""What an `rcnn` policy holds: at the start, over time, and at each state."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from outpace.arrays import Floats
from outpace.report import charts
from outpace.report.charts import INK, Axis, Chart
from outpace.report.document import Cell, Row, Section, bars, largest_first
from outpace.report.words import percent
from outpace.specs.objectives import beta_of
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.rcnn_result import Quantiles, RcnnResult

if TYPE_CHECKING:
    from outpace.policies.rcnn import RcnnPolicy

_MOST_FANS = 8
_MOST_MAPS = 4
_MAP_DATES, _MAP_LEVELS = 60, 60


def holdings_section(request: RcnnRequest, result: RcnnResult) -> Section:
    """What the policy buys first."""
    opening, test = result.opening_weights, result.resampled
    names = sorted(opening, key=lambda name: -abs(opening[name]))
    weights = [opening[name] for name in names]
    benchmark = request.benchmark or dict.fromkeys(names, 1 / len(names))
    held, bands = request.initial_weights, test.constant_mix_bands

    def in_mix(name: str) -> Cell:
        band = f"\N{PLUS-MINUS SIGN}{percent(bands[name], 0)}" if bands else ""
        return Cell(percent(test.constant_mix_weights.get(name)), band)

    rows: list[Row] = [
        [
            name,
            *([percent(held.get(name, 0))] if held else []),
            bar,
            in_mix(name),
            percent(benchmark.get(name)),
        ]
        for name, bar in zip(names, bars(weights, list(map(percent, weights))), strict=True)
    ]
    head = [
        "Asset",
        *(["Held now"] if held else []),
        "Opening weight",
        "Best constant mix",
        "Benchmark",
    ]
    drifting = "To keep to the turnover limit, the constant mix trades only outside its bands."
    blocks = largest_first(head, rows, "asset", drifting if bands else "")
    note = "From here on, this is the stored policy, which was trained on all the data."
    return Section(
        "What it buys first", note if result.holdout and not result.scenario_set else "", blocks
    )


def weights_section(quantiles: Quantiles) -> Section:
    """The fan of each asset's weight over time."""
    fans = quantiles.weights
    size = {name: np.abs([each.p20, each.p50, each.p80]).mean() for name, each in fans.items()}
    shown = sorted(fans, key=lambda name: -size[name])[:_MOST_FANS]
    reach = charts.padded(0, *(fans[name].p05 + fans[name].p95 for name in shown))
    weight, years = Axis("", ".0%", ".1%", range=reach), Axis("Years", detail=".2~f")
    times, rule = quantiles.times[:-1], charts.level(0)
    drawn = [
        Chart(name, years, weight, charts.fan(fans[name]), times, legend=False, layout=rule)
        for name in shown
    ]
    note = "The median weight, within its 20th to 80th and 5th to 95th percentiles."
    if len(fans) > len(shown):
        note += f" These are the {len(shown)} largest of {len(fans):,} assets."
    return Section("Allocations over time", note, drawn, 4 if len(shown) > 2 else 2)


def map_section(
    request: RcnnRequest, quantiles: Quantiles, policy: "RcnnPolicy | None"
) -> list[Section]:
    """The heat maps, if the policy is at hand."""
    if policy is None:
        return []
    last, beta = len(quantiles.times) - 1, beta_of(request.objective)
    dates = np.arange(0, last, charts.thinned(last, _MAP_DATES))
    times = np.take(quantiles.times, dates)
    own, held = quantiles.wealth, quantiles.benchmark_wealth
    before = np.take([own.p05, own.p50, own.p95, held.p50], dates, axis=1)
    low, middle, high, benchmark = policy.after_flows(times, before.T).T
    if beta is None:
        levels = np.linspace(*_widened(low, high), _MAP_LEVELS)
        axis = Axis("Wealth", charts.money(levels).form, ",.4~r")
        wealth = np.outer(levels, np.ones(len(dates)))
        guides = [charts.line("Median path", middle, INK, "dot", hoverinfo="skip")]
    else:
        ratios, target = quantiles.wealth_ratio, np.exp(beta * times)
        usual = np.take([ratios.p05, ratios.p95], dates, axis=1).clip(0, 3 * target.max())
        levels = np.linspace(*_widened(usual, target), _MAP_LEVELS)
        axis = Axis("Wealth over the benchmark's", ".2f", ".2f")
        wealth = np.outer(levels, benchmark)
        guides = [
            charts.line("Median path", np.take(ratios.p50, dates), INK, "dot", hoverinfo="skip"),
            charts.line("Target", target, INK, "dash", hoverinfo="skip"),
        ]
    weights = _weights_on_grid(policy, quantiles, dates, wealth, benchmark)
    if not np.isfinite(weights).any():
        return []
    moves = np.nanstd(weights, axis=(1, 2))
    shown = np.argsort(-moves, kind="stable")[:_MOST_MAPS]
    scale = float(np.nanmin(weights[shown])), float(np.nanmax(weights[shown]))
    axis = replace(axis, range=(levels[0], levels[-1]))
    drawn = [
        Chart(
            f"Weight in {policy.terms.assets[at]}",
            charts.YEARS,
            axis,
            [charts.heat_map(levels, weights[at], *scale), *guides],
            times.tolist(),
            layout=charts.NEAREST,
        )
        for at in shown
    ]
    return [Section("How it reacts", _map_note(policy, beta, len(shown)), drawn)]


def _widened(*values: Floats) -> tuple[float, float]:
    low, high = charts.padded(*values)
    return max(low, 0), high


def _weights_on_grid(
    policy: "RcnnPolicy",
    quantiles: Quantiles,
    dates: NDArray[np.int64],
    wealth: Floats,
    benchmark: Floats,
) -> Floats:
    """(assets, levels, dates), and NaN at the states that training never saw."""
    rows = [wealth, benchmark, *policy.signals.centre]
    if policy.terms.no_trade_bands:
        rows += [0.0] * len(policy.terms.assets)
    elif policy.terms.sees_holdings:
        held = np.array(
            [np.take(quantiles.weights[name].p50, dates) for name in policy.terms.assets]
        )
        totals = held.sum(axis=0)
        rows += list(np.divide(held, totals, out=np.zeros_like(held), where=totals > 0))
    times, *states = (
        np.broadcast_to(each, wealth.shape).ravel()
        for each in (np.take(quantiles.times, dates), *rows)
    )
    weights, outside = policy.weights_at(times, np.array(states))
    return np.where(outside | (wealth.ravel() <= 0), np.nan, weights).reshape(-1, *wealth.shape)


def _map_note(policy: "RcnnPolicy", beta: float | None, shown: int) -> str:
    fixed = ["the benchmark at its median"] if beta is not None else []
    fixed += ["the signals at their means"] if len(policy.signals.centre) else []
    if policy.terms.sees_holdings:
        fixed += ["all in cash" if policy.terms.no_trade_bands else "its median holdings"]
    given = f", with {' and '.join(fixed)}" if fixed else ""
    note = (
        f"The weight it picks at each time and wealth{given}. Training never saw the blank states."
    )
    if shown < len(policy.terms.assets):
        note += f" These {shown} weights move the most."
    return note
