"""Numbers, dates and lists as a reader wants them."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import date

from outpace.specs.data import Span

MISSING = "\N{EN DASH}"
_MULTIPLES = (1e12, "T"), (1e9, "B"), (1e6, "M")


def _written(value: float | None, form: str) -> str:
    return MISSING if value is None else format(value, form).replace("-", "\N{MINUS SIGN}")


def percent(value: float | None, digits: int = 1) -> str:
    """A decimal as a percentage."""
    return _written(value, f"z,.{digits}%")


def signed(value: float | None, digits: int = 1) -> str:
    """A percentage that always shows its sign."""
    return _written(value, f"+z,.{digits}%")


def basis_points(value: float) -> str:
    """A whole number of basis points, without the unit."""
    return _written(value, "z,.0f")


def rate(value: float) -> str:
    """A percentage that someone typed, with no digits added."""
    return _written(100 * value, "z.4g") + "%"


def ratio(value: float | None) -> str:
    """A figure with no unit, to two places."""
    return _written(value, "z,.2f")


def amount(value: float | None) -> str:
    """Three or four significant digits, at any unit of money."""
    if not value:
        return _written(value, "z.0f")
    size = abs(value)
    if not 1e-4 <= size < 1e15:
        return _written(value, ".2e")
    for multiple, letter in _MULTIPLES:
        if size >= multiple:
            return amount(value / multiple) + letter
    return _written(value, f",.{max(0, 2 - math.floor(math.log10(size)))}f")


def brief(value: float) -> str:
    """A round amount, without the zeros after its point."""
    return re.sub(r"\.0+(?=\D?$)", "", amount(value))


def between(low: float, high: float, digits: int = 1) -> str:
    """A range of percentages."""
    return f"{percent(low, digits)} to {percent(high, digits)}"


def day(label: str | int) -> str:
    """A date, or a row's number."""
    if isinstance(label, int):
        return f"row {label}"
    when = date.fromisoformat(label[:10])
    return f"{when.day} {when:%b %Y}"


def period(span: Span) -> str:
    """A span, by its months or its rows."""
    if isinstance(span.start, int):
        return f"rows {span.start} to {span.end}"
    return " to ".join(day(each).partition(" ")[2] for each in (span.start, span.end))


def counted(count: float, noun: str) -> str:
    """A number with its noun, in the plural if need be."""
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"


def often(per_year: float) -> str:
    """A frequency as a phrase, such as 'every 2 years'."""
    if per_year <= 1:
        return f"every {counted(round(1 / per_year, 2), 'year').removeprefix('1 ')}"
    return f"{per_year:g} times a year"


def listed(names: Iterable[str], most: int = 6) -> str:
    """The first few names, and a count of the rest."""
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def mix(weights: Mapping[str, float], most: int = 4) -> str:
    """Weights as a phrase, the largest first."""
    held = sorted((name for name in weights if weights[name]), key=lambda name: -weights[name])
    if len(held) == 1:
        return held[0]
    return listed((f"{rate(round(weights[name], 4))} {name}" for name in held), most)


def identifier(name: str) -> str:
    """One of the request's own names, such as `mean_cvar`."""
    return name.replace("_", " ").replace("cvar", "CVaR")
