"""The report of a `deep_portfolio` job: what can be held, then the paper's Figure 2."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from outpace.report import charts, terms
from outpace.report.charts import AMBER, BLUE, GREY, INK, TEAL, Axis, Chart, Series
from outpace.report.document import (
    Banner,
    Cell,
    Fold,
    Report,
    Row,
    Section,
    Table,
    Tile,
    bars,
    largest_first,
)
from outpace.report.words import amount, between, counted, listed, mix, percent, period, signed
from outpace.specs.deep import DeepRequest
from outpace.specs.deep_result import (
    CalibrationSeries,
    Deep,
    DeepResult,
    FrontierPoint,
    Interval,
    Validation,
)

_MOST_SIZES = 4
_GROWTH = Axis("Cumulative return", ",.0%", ",.1%")
_ERROR = Axis("Tracking error in validation", ".1~%", ".2%")


def deep_report(request: DeepRequest, result: DeepResult) -> Report:
    """The verdict on the recommended tracker, its holdings, and the paper's charts."""
    point = next(each for each in result.frontier if each.size == result.recommended.size)
    verb = "track" if request.target.type == "track" else "beat"
    return Report(
        kind="Deep portfolio report",
        title=f"{counted(len(result.recommended.weights), 'stock')} to {verb} {request.index}",
        subtitle=f"Chosen from {len(result.ranking):,}, on {period(result.calibration)}",
        verdict=_verdict(request, result, point),
        basis=f"Out of sample, {period(result.validation)}",
        tiles=_tiles(point),
        warnings=result.warnings,
        sections=[
            _earned(request, result.validation, point),
            _holdings(result, point),
            _four_panels(request, result),
            _sizes(result),
        ],
        terms=terms.of_deep(request, result),
    )


def _verdict(request: DeepRequest, result: DeepResult, point: FrontierPoint) -> Banner:
    own, lead = point.tradable.tracking_error, point.tradable.excess_return_interval
    detail = (
        f"Over {period(result.validation)}, which played no part in fitting the weights, "
        f"{counted(len(point.tradable.weights), 'stock')} followed the target with a tracking "
        f"error of {percent(own, 2)}, where plain least squares had "
        f"{percent(point.baselines.top_k.tracking_error, 2)}. Before costs they returned "
        f"{signed(point.tradable.excess_return, 2)} a year against the index."
    )
    if request.target.type == "track":
        better = own <= point.baselines.top_k.tracking_error + 1e-4
        headline = f"Tracked the index to {percent(own, 2)} a year, out of sample"
        return Banner("good" if better else "mixed", headline, detail)
    if lead.low > 0:
        return Banner("good", "A clear gain over the index, out of sample", detail)
    if lead.high < 0:
        return Banner("bad", "Worse than the index, out of sample", detail)
    return Banner("mixed", "No clear gain over the index, out of sample", detail)


def _range(interval: Interval) -> str:
    return between(interval.low, interval.high, 2)


def _tiles(point: FrontierPoint) -> list[Tile]:
    held, rivals = point.tradable, point.baselines
    error, lead = held.tracking_error_interval, held.excess_return_interval
    return [
        Tile(
            "Tracking error",
            percent(held.tracking_error, 2),
            f"{error.confidence:.0%} interval {_range(error)}",
        ),
        Tile(
            "With plain least squares",
            percent(rivals.top_k.tracking_error, 2),
            f"Equal weights {percent(rivals.equal_weight.tracking_error, 2)}",
        ),
        Tile(
            "Return over the index, a year",
            signed(held.excess_return, 2),
            f"{lead.confidence:.0%} interval {_range(lead)}",
        ),
        Tile("Turnover a year", percent(held.turnover, 0), "to hold the weights constant"),
    ]


def _grown(returns: Sequence[float]) -> NDArray[np.float64]:
    return np.asarray(np.cumprod(np.add(returns, 1).clip(0)) - 1)


def _followed(request: DeepRequest, window: Validation | CalibrationSeries) -> list[Series]:
    index = charts.line(request.index, _grown(window.index), INK)
    if request.target.type == "track":
        return [index]
    return [index, charts.line("Target", _grown(window.target), GREY, "dash")]


def _earned(request: DeepRequest, window: Validation, point: FrontierPoint) -> Section:
    own, dates = _grown(point.tradable.returns), window.dates
    name = counted(len(point.tradable.weights), "stock")
    growth = [*_followed(request, window), charts.line(name, own, BLUE)]
    lead = [charts.filled(f"{name}, less the index", own - _grown(window.index), BLUE)]
    return Section(
        "Out of sample",
        "Weights fitted on the calibration window alone, and held constant. Before costs.",
        [
            Chart("Portfolio and index", charts.timeline(dates), _GROWTH, growth, dates),
            Chart("The gap", charts.timeline(dates), Axis("", ",.1~%", ",.2%"), lead, dates),
        ],
    )


def _holdings(result: DeepResult, point: FrontierPoint) -> Section:
    today, tested = result.recommended.weights, point.tradable
    names = sorted(today, key=lambda name: -abs(today[name]))
    weights = [today[name] for name in names]
    rows: list[Row] = [
        [
            name,
            bar,
            percent(tested.weights.get(name), 2),
            percent(tested.selection_frequency.get(name, 0), 0),
        ]
        for name, bar in zip(
            names, bars(weights, [percent(each, 2) for each in weights]), strict=True
        )
    ]
    head = ["Stock", "Weight today", "Weight tested", "Picked in refits"]
    note = ""
    if dropped := {name: each for name, each in tested.weights.items() if name not in today}:
        note = f"The tested portfolio also held {listed(dropped, 30)}."
    blocks = largest_first(head, rows, "stock", note)
    return Section(
        "Holdings",
        "Today's weights are the same recipe refitted on all the data, so nothing is left to test "
        "them on. A stock that few refits pick could as well be another.",
        blocks,
    )


def _four_panels(request: DeepRequest, result: DeepResult) -> Section:
    frontier, earlier, later = result.frontier, result.calibration_series, result.validation
    shown = sorted(set(np.linspace(0, len(frontier) - 1, _MOST_SIZES).round().astype(int)))

    def phase(title: str, window: Validation | CalibrationSeries, fits: list[list[float]]) -> Chart:
        series = [
            charts.line(counted(frontier[at].size, "stock"), _grown(fits[at]), colour)
            for at, colour in zip(shown, charts.PALETTE, strict=False)
        ]
        series += _followed(request, window)
        return Chart(title, charts.timeline(window.dates), _GROWTH, series, window.dates)

    if earlier:
        first = [
            _encoded(earlier),
            phase("2. Calibrate: the payoff in sample", earlier, earlier.fits),
        ]
    else:
        first = [_distances(result), _calibration_errors(frontier)]
    fits = [point.deep.fit for point in frontier]
    validate = phase("3. Validate: the payoff out of sample", later, fits)
    note = f"Heaton, Polson and Witte's four steps lead to a deep payoff. {frontier[0].deep.label}"
    return Section("The deep portfolio", note, [*first, validate, _verify(frontier)])


def _encoded(window: CalibrationSeries) -> Chart:
    series, worth = [], []
    for stock, colour in (window.most_communal, BLUE), (window.least_communal, AMBER):
        own, encoded = (100 * (1 + _grown(each)) for each in (stock.returns, stock.encoded))
        series.append(charts.line(stock.asset, own, colour))
        series.append(charts.line(f"{stock.asset}, encoded", encoded, colour, "dot"))
        worth += [own, encoded]
    axis = charts.money(worth, "Growth of 100")
    title = "1. Auto-encode: the most and least communal stocks"
    return Chart(title, charts.timeline(window.dates), axis, series, window.dates)


def _distances(result: DeepResult) -> Chart:
    distances = [each.distance for each in result.ranking]
    return Chart(
        "1. Auto-encode: each stock's distance from its encoding",
        Axis("Rank, most communal first"),
        Axis("", ".0%", ".1%"),
        [charts.columns("Distance", distances, BLUE)],
        range(1, len(distances) + 1),
    )


def _calibration_errors(frontier: list[FrontierPoint]) -> Chart:
    sizes, errors = (
        [each.size for each in frontier],
        [each.deep.calibration_error for each in frontier],
    )
    return Chart(
        "2. Calibrate: the payoff's error in sample",
        Axis("Stocks", ticks=sizes),
        Axis("", ".1~%", ".2%"),
        [charts.points("Deep payoff", sizes, errors, AMBER)],
    )


def _verify(frontier: list[FrontierPoint]) -> Chart:
    sizes, series = [point.size for point in frontier], []
    for name, field, colour in ("Deep payoff", "deep", AMBER), ("Tradable", "tradable", BLUE):
        fitted = [getattr(point, field) for point in frontier]
        errors = [each.tracking_error for each in fitted]
        low, high = (
            [getattr(each.tracking_error_interval, end) for each in fitted]
            for end in ("low", "high")
        )
        whiskers = charts.error_bars(errors, low, high, colour)
        series.append(charts.points(name, sizes, errors, colour, error_y=whiskers))
    plain = [point.baselines.top_k.tracking_error for point in frontier]
    series.append(charts.points("Least squares", sizes, plain, TEAL, "dot"))
    across = Axis("Stocks", ticks=sizes if len(sizes) <= 10 else None)
    return Chart("4. Verify: the frontier", across, _ERROR, series)


def _sizes(result: DeepResult) -> Section:
    rows: list[Row] = [
        [
            Cell(str(point.size), "recommended" if point.size == result.recommended.size else ""),
            _with_range(point.tradable.tracking_error, point.tradable.tracking_error_interval),
            percent(point.baselines.top_k.tracking_error, 2),
            _with_range(point.deep.tracking_error, point.deep.tracking_error_interval),
            _with_range(point.tradable.excess_return, point.tradable.excess_return_interval),
            percent(point.tradable.turnover, 0),
        ]
        for point in result.frontier
    ]
    head: list[str | Cell] = ["Stocks"]
    head += [Cell(each, "Tracking error") for each in ("Tradable", "Least squares", "Deep payoff")]
    head += [Cell(each, "Tradable") for each in ("Return over the index", "Turnover")]
    deep = next(each.deep for each in result.frontier if each.size == result.recommended.deep_size)
    title = f"The deep payoff on {counted(len(deep.assets), 'stock')}, as options"
    note = "Yearly figures in validation, with their 95% intervals."
    return Section("Every size", note, [Table("", head, rows), Fold(title, [_options(deep)])])


def _with_range(value: float, interval: Interval) -> Cell:
    return Cell(percent(value, 2), _range(interval))


def _options(deep: Deep) -> Table:
    rows = [
        [mix(each.weights, 3), each.name, each.type, percent(each.strike, 2), amount(each.notional)]
        for each in deep.options
    ]
    head = ["On the return of", "Unit", "Type", "Strike", "Notional"]
    return Table("", head, rows, f"Plus {percent(deep.cash, 2)} each period.")
