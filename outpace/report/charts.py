"""Charts, as the plain figures that plotly.js draws. `assets/report.js` adds the house style."""

import base64
import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from outpace.report.words import brief
from outpace.specs.rcnn_result import Fan

BLUE, AMBER, TEAL, GREY, INK = "#1d5fb0", "#d9822b", "#0f8b7d", "#7b8594", "#222b38"
PALETTE = BLUE, AMBER, TEAL, "#b0407f", "#7461c9", "#56a8dd", "#8a9a2b", "#8c5a3c"

_SHORT_TO_LONG = "#c96a16", "#f0b87f", "#eceff3", "#93bde4", "#2c72c0"

Dash = Literal["solid", "dash", "dot"]
Plot = dict[str, Any]


@dataclass(frozen=True)
class Series:
    """One entry of the legend, and the plotly traces that it stands for."""

    name: str
    colour: str
    look: Dash | Literal["band", "block", "none"]
    traces: Sequence[Plot]


@dataclass(frozen=True)
class Axis:
    """`form` is a d3 format for the ticks, and `detail` one for the hover label."""

    title: str = ""
    form: str = ""
    detail: str = ""
    type: Literal["linear", "log", "date", "category"] = "linear"
    range: tuple[float, float] | None = None
    ticks: Sequence[float] | None = None
    labels: Sequence[str] | None = None

    def plot(self) -> Plot:
        plot: Plot = {"type": self.type, "tickformat": self.form, "hoverformat": self.detail}
        plot["title"] = {"text": as_label(self.title)}
        if self.range:
            plot["range"] = list(self.range)
        if self.ticks is not None:
            plot["tickvals"] = list(self.ticks)
        if self.labels is not None:
            plot["ticktext"] = [as_label(_clipped(each)) for each in self.labels]
        return plot


@dataclass(frozen=True)
class Chart:
    """A trace with no x of its own takes `shared`."""

    form: ClassVar[str] = "chart"
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    shared: Sequence[float | str] | None = None
    note: str = ""
    wide: bool = False
    legend: bool = True
    first_on_top: bool = False
    layout: Plot = field(default_factory=dict)

    def plot(self) -> Plot:
        traces = [
            {"name": as_label(_clipped(each.name, 40)), "meta": at} | trace
            for at, each in sorted(enumerate(self.series), reverse=self.first_on_top)
            for trace in each.traces
        ]
        layout = {"xaxis": self.x.plot(), "yaxis": self.y.plot()} | self.layout
        return {"traces": traces, "x": self.shared and list(self.shared), "layout": layout}


YEARS = Axis("Years from the start", detail=".2~f")
NEAREST: Plot = {"hovermode": "closest"}


def as_label(text: str) -> str:
    """plotly reads tags and links in its labels, and placeholders in hover text."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def _clipped(text: str, most: int = 22) -> str:
    """Long names often differ only at their ends, so the middle goes."""
    return (
        text
        if len(text) <= most
        else f"{text[: most // 2]}\N{HORIZONTAL ELLIPSIS}{text[1 - most // 2 :]}"
    )


def numbers(values: ArrayLike) -> Plot:
    """plotly's typed array, in which NaN is a gap."""
    array = np.ascontiguousarray(values, "<f8")
    shape = ",".join(map(str, array.shape))
    return {"dtype": "f8", "bdata": base64.b64encode(array.tobytes()).decode(), "shape": shape}


def timeline(labels: Sequence[str | int]) -> Axis:
    """The axis for a series of dates or row numbers."""
    if isinstance(labels[-1], int):
        return Axis("Row", detail=",d")
    return Axis(type="date", detail="%-d %b %Y")


def money(values: ArrayLike, title: str = "", whole: bool = False) -> Axis:
    """Logarithmic where the amounts span a factor of ten. `whole` fixes the range to hold them."""
    amounts = np.asarray(values)
    low, high = float(amounts.min()), float(amounts.max())
    form = ",.6~r" if high < 1e6 else ""
    if low <= 0 or high < 10 * low:
        return Axis(title, form, ",.4~r", range=padded(amounts) if whole else None)
    powers = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    steps = (1, 2, 5) if len(powers) < 6 else (1,)
    ticks = np.outer(10 ** powers[:: 1 + len(powers) // 12], steps).ravel().tolist()
    reach = padded(np.log10(amounts)) if whole else None
    return Axis(title, form, ",.4~r", "log", reach, ticks, list(map(brief, ticks)))


def padded(*values: ArrayLike) -> tuple[float, float]:
    """A range that holds them all, for charts that stand side by side."""
    every = np.concatenate([np.ravel(each) for each in values])
    margin = 0.05 * (np.ptp(every) or np.abs(every).max() or 1)
    return float(every.min() - margin), float(every.max() + margin)


def colours(count: int) -> list[str]:
    """Distinct colours, or for many series a ramp in their order."""
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    stops = np.array([list(bytes.fromhex(each[1:])) for each in ("#3b2a7a", BLUE, TEAL, AMBER)])
    places = np.linspace(0, len(stops) - 1, count)
    ramp = np.column_stack([np.interp(places, range(len(stops)), each) for each in stops.T])
    return [f"#{each.tobytes().hex()}" for each in ramp.astype(np.uint8)]


def _faded(colour: str, opacity: float) -> str:
    return "rgba({},{},{},{})".format(*bytes.fromhex(colour[1:]), opacity)


def line(name: str, y: ArrayLike, colour: str, dash: Dash = "solid", **more: Any) -> Series:
    """A line through `y`."""
    style = {"color": colour, "dash": dash, "width": 2 if dash == "solid" else 1.5}
    return Series(name, colour, dash, [{"y": numbers(y), "mode": "lines", "line": style} | more])


def filled(name: str, y: ArrayLike, colour: str) -> Series:
    """A line with the area under it shaded."""
    return line(name, y, colour, fill="tozeroy", fillcolor=_faded(colour, 0.12))


def points(
    name: str, x: ArrayLike, y: ArrayLike, colour: str, dash: Dash = "solid", **more: Any
) -> Series:
    """Markers at `x` and `y`."""
    marker = {"color": colour, "size": 7, "line": {"color": "white", "width": 1}}
    return line(name, y, colour, dash, x=numbers(x), mode="lines+markers", marker=marker, **more)


def error_bars(y: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> Plot:
    """Bars from `low` to `high` around each value."""
    above, below = numbers(np.subtract(high, y)), numbers(np.subtract(y, low))
    style = {"color": _faded(colour, 0.5), "thickness": 1.2, "width": 3}
    return {"type": "data", "array": above, "arrayminus": below} | style


def band(name: str, low: ArrayLike, high: ArrayLike, colour: str, opacity: float) -> Series:
    """The shaded area between two series."""
    edge = {"mode": "lines", "line": {"width": 0, "color": colour}}
    fill = {"fill": "tonexty", "fillcolor": _faded(colour, opacity)}
    lowest, _, highest = name.partition(" to ")
    traces = [
        edge | {"y": numbers(low), "name": lowest},
        edge | fill | {"y": numbers(high), "name": highest},
    ]
    return Series(name, _faded(colour, 1.5 * opacity), "band", traces)


def fan(quantiles: Fan, colour: str = BLUE) -> list[Series]:
    """The median with its percentile bands."""
    return [
        band("5th to 95th", quantiles.p05, quantiles.p95, colour, 0.11),
        band("20th to 80th", quantiles.p20, quantiles.p80, colour, 0.22),
        line("Median", quantiles.p50, colour),
    ]


def wealth_fan(own: Fan, benchmark: Fan | None) -> list[Series]:
    """The fund's fan, with the benchmark beside it."""
    rival = [line("Benchmark's median", benchmark.p50, INK, "dash")] if benchmark else []
    return fan(own) + rival


def columns(name: str, y: ArrayLike, colour: str) -> Series:
    """A series of bars."""
    trace = {"type": "bar", "y": numbers(y), "marker": {"color": colour}}
    return Series(name, colour, "block", [trace])


def stacked(name: str, y: ArrayLike, colour: str) -> Series:
    """Long positions pile up from 0, and short ones down. `y` may hold a row for each asset."""
    weights = np.atleast_2d(y)
    area = {"mode": "lines", "line": {"width": 0, "color": colour}}
    area["fillcolor"] = _faded(colour, 0.8)
    sides = {"long": weights.clip(min=0).sum(axis=0), "short": weights.clip(max=0).sum(axis=0)}
    traces = [
        area | {"y": numbers(held), "stackgroup": side, "name": as_label(name) + suffix}
        for (side, held), suffix in zip(sides.items(), ("", ", short"), strict=True)
        if held.any()
    ]
    return Series(name, colour, "block", traces)


def heat_map(y: ArrayLike, z: ArrayLike, low: float, high: float) -> Series:
    """Weights: amber below 0 and blue above, as deep at the same size."""
    reach = max(-low, high) or 1
    lowest, shades = (-reach, _SHORT_TO_LONG) if low < 0 else (0, _SHORT_TO_LONG[2:])
    trace = {
        "type": "heatmap",
        "y": numbers(y),
        "z": numbers(z),
        "colorscale": [[at / (len(shades) - 1), each] for at, each in enumerate(shades)],
        "zmin": lowest,
        "zmax": reach,
        "hoverongaps": False,
        "hovertemplate": "Year %{x}, at %{y}: <b>%{z:.0%}</b><extra></extra>",
        "colorbar": {"thickness": 8, "outlinewidth": 0, "tickformat": ".0%", "xpad": 4, "ypad": 0},
    }
    return Series("", "", "none", [trace])


def thinned(count: int, most: int) -> int:
    """The stride that leaves at most `most` of `count` points."""
    return math.ceil(count / most)


def level(y: float) -> Plot:
    """A layout with a rule across it."""
    rule = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
    return {"shapes": [rule | {"line": {"color": GREY, "width": 1}, "layer": "below"}]}
