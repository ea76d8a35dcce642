"""The charts of a backtest's tear sheet."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outpace.arrays import Floats, Integers
from outpace.metrics import drawdown_series
from outpace.report import charts
from outpace.report.charts import GREY, Axis, Chart, Series
from outpace.report.words import counted
from outpace.specs.backtest import BacktestRequest
from outpace.specs.backtest_result import BacktestResult, Distribution, Label, Performance

MOST_LINES = len(charts.PALETTE)
_MOST_POINTS = 2000
_MOST_WEIGHT_POINTS = 400
_MOST_BARS = 150
_SWAMPING = 0.75
"""With more than this share, the smaller weights would flatten the others in a chart."""


@dataclass(frozen=True)
class HistoryCharts:
    """The historical path. `leader` is the strategy that the verdict is about."""

    request: BacktestRequest
    result: BacktestResult
    leader: str

    @cached_property
    def _shown(self) -> list[tuple[str, Performance, str]]:
        """With their colours. The leader comes first."""
        strategies, benchmark = self.result.strategies, self.result.benchmark
        names = sorted(strategies, key=lambda name: name != self.leader)
        own = [
            (name, strategies[name], each)
            for name, each in zip(names, charts.PALETTE, strict=False)
        ]
        return own + ([("Benchmark", benchmark, GREY)] if benchmark else [])

    def _ends(self, most: int) -> Integers:
        """The last period of each of at most `most` equal stretches."""
        count = len(self.result.dates)
        return np.arange(count - 1, -1, -charts.thinned(count, most))[::-1]

    def _chart(self, title: str, y: Axis, series: list[Series], rows: Integers) -> Chart:
        dates = [self.result.dates[row] for row in rows]
        return Chart(title, charts.timeline(dates), y, series, dates, first_on_top=True)

    def _returns(self, performance: Performance) -> Floats | None:
        """A result that lacks them has them in its wealth, unless money flowed in or out."""
        if performance.returns is not None:
            return np.array(performance.returns)
        if (flows := self.request.cash_flows) and (flows.per_year or flows.schedule):
            return None
        before, after = np.array(performance.wealth[:-1]), np.array(performance.wealth[1:])
        return np.asarray(np.divide(after, before, out=np.ones_like(after), where=before > 0) - 1)

    def _lines(self, measure: Callable[[Floats], Floats]) -> Iterator[tuple[str, Floats, str]]:
        for name, each, colour in self._shown:
            if (returns := self._returns(each)) is not None:
                yield name, measure(returns), colour

    def wealth(self) -> Chart:
        """Each strategy's wealth over time, with the cash flows."""
        rows = self._ends(_MOST_POINTS)
        dates = [_start(self.result.dates), *(self.result.dates[row] for row in rows)]
        wealth = np.array([np.take(each.wealth, [0, *rows + 1]) for _, each, _ in self._shown])
        series = [
            charts.line(name, each, colour)
            for (name, _, colour), each in zip(self._shown, wealth, strict=True)
        ]
        axis = charts.money(wealth)
        title = "Wealth, on a log scale" if axis.type == "log" else "Wealth"
        return Chart(
            title, charts.timeline(dates), axis, series, dates, wide=True, first_on_top=True
        )

    def drawdowns(self) -> list[Chart]:
        """The fall from the last peak over time; no chart if the result has no returns."""
        rows = self._ends(_MOST_POINTS)
        starts = [0, *rows[:-1] + 1]  # Each stretch shows its worst, so that no trough is lost.
        series = [
            (charts.filled if colour == charts.BLUE else charts.line)(name, depths, colour)
            for name, depths, colour in self._lines(
                lambda returns: -np.maximum.reduceat(drawdown_series(returns), starts)
            )
        ]
        chart = self._chart("Drawdown", Axis("", ".1~%", ".1%"), series, rows)
        return [replace(chart, wide=True)] if series else []

    def rolling(self) -> list[Chart]:
        """Return and volatility over a trailing window; no charts for a short test."""
        frequency, count = self.result.periods_per_year or 0, len(self.result.dates)
        years = 3 if frequency < 50 else 1
        window = round(years * frequency)
        if not 3 <= window <= count / 2:
            return []
        rows = self._ends(_MOST_POINTS)
        rows = rows[rows >= window - 1]

        def recent(returns: Floats) -> Floats:
            return np.lib.stride_tricks.sliding_window_view(returns, window)[rows - window + 1]

        measures: dict[str, Callable[[Floats], Floats]] = {
            "Annual return": lambda each: (
                (1 + recent(each)).prod(axis=1) ** (frequency / window) - 1
            ),
            "Volatility": lambda each: recent(each).std(axis=1, ddof=1) * frequency**0.5,
        }
        return [
            self._chart(
                f"{title} over the last {counted(years, 'year').removeprefix('1 ')}",
                Axis("", ",.1~%", ",.1%"),
                [charts.line(*each) for each in self._lines(measure)],
                rows,
            )
            for title, measure in measures.items()
        ]

    def by_month(self) -> dict[str, float]:
        """The leader's returns by month, such as 2001-07. None for rarer or undated periods."""
        returns, dates = self._returns(self.result.strategies[self.leader]), self.result.dates
        if returns is None or isinstance(dates[0], int) or (self.result.periods_per_year or 0) < 12:
            return {}
        months, firsts = np.unique([str(each)[:7] for each in dates], return_index=True)
        compounded = np.multiply.reduceat(1 + returns, firsts) - 1
        return dict(zip(months.tolist(), compounded.tolist(), strict=True))

    def calendar(self, years: list[str]) -> Chart:
        """A bar for each calendar year's return."""
        shown = self._shown
        if len(shown) * len(years) > _MOST_BARS:
            shown = [each for each in shown if each[2] in (GREY, charts.BLUE)]
        series = [
            charts.columns(name, np.array([returns.get(year) for year in years], float), colour)
            for name, each, colour in shown
            if (returns := each.metrics.calendar_year_returns)
        ]
        numbered = list(map(int, years))
        across = Axis("", "d", "d", ticks=numbered if len(years) < 8 else None)
        note = "The first and last years may be partial."
        y = Axis("", ",.0%", ",.1%")
        return Chart("Calendar years", across, y, series, numbered, note, wide=True)

    def weights(self, name: str) -> Chart:
        """One strategy's weights over time, stacked."""
        rows, by_asset = self._ends(_MOST_WEIGHT_POINTS), self.result.strategies[name].weights
        names, sample = (
            list(by_asset),
            slice(rows[0], None, rows[1] - rows[0] if len(rows) > 1 else 1),
        )
        weights = np.array([each[sample] for each in by_asset.values()])
        order = np.argsort(-np.abs(weights).mean(axis=1), kind="stable")
        series = [
            charts.stacked(names[at], weights[at], colour)
            for at, colour in zip(order, charts.PALETTE, strict=False)
            if weights[at].any()
        ]
        rest, title = weights[order[MOST_LINES:]], f"{name}: weights"
        if np.abs(rest).sum() > _SWAMPING * np.abs(weights).sum():
            title = f"{name}: the {MOST_LINES} largest of {len(names):,} weights"
        elif rest.any():
            others = counted(int(rest.any(axis=1).sum()), "other")
            series.append(charts.stacked(others, rest, "#c3c9d2"))
        chart = self._chart(title, Axis("", ".0%", ".1%"), series, rows)
        return replace(chart, first_on_top=False)


def _start(dates: list[Label]) -> Label:
    """When the first period began, if it was as long as the second. A result has only the ends."""
    if isinstance(dates[0], int):
        return dates[0] - 1
    first, second = (np.datetime64(str(each)) for each in (dates * 2)[:2])
    return str(first - max(second - first, np.timedelta64(1, "D")))


def spread_chart(name: str, own: Distribution, benchmark: Distribution | None) -> Chart:
    """Quantiles of wealth across paths, beside the benchmark's median."""
    series = charts.wealth_fan(own.wealth, benchmark.wealth if benchmark else None)
    amounts = own.wealth.p05 + own.wealth.p95
    return Chart(
        f"{name}: wealth", charts.YEARS, charts.money(amounts), series, own.times, wide=True
    )
