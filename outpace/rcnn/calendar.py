"""The calendar: for each date, how the state is scaled for the network and where it is held."""

import numpy as np

from outpace.rollout import layout
from outpace.rollout.layout import Floats

COLUMNS = {
    "clock": layout.CLOCK,
    "target": layout.TARGET,
    "gap_scale": layout.GAP_SCALE,
    "usual_level": layout.USUAL_LEVEL,
    "level_scale": layout.LEVEL_SCALE,
    "gap_low": layout.GAP_LOW,
    "gap_high": layout.GAP_HIGH,
    "level_low": layout.LEVEL_LOW,
    "level_high": layout.LEVEL_HIGH,
}
LOWS = [layout.GAP_LOW, layout.LEVEL_LOW]
HIGHS = [layout.GAP_HIGH, layout.LEVEL_HIGH]

GAP_SCALE = 15.0
"""A policy goes from cautious to fully invested over a gap of about a tenth."""

_NO_LIMIT = 1e4  # Finite, so that a vast wealth cannot overflow the first layer.
_LEAST_VOLATILITY = 0.005


def build(times: Floats, beta: float, benchmark_returns: Floats, periods_per_year: float) -> Floats:
    """A calendar with no limits, scaled to the history of the benchmark's periodic returns.

    The level is standardised date by date. Early on it hardly varies, and under one scale for all
    dates the network would need huge weights to read it.
    """
    growth = np.log1p(np.maximum(benchmark_returns, -0.99))
    volatility = max(float(growth.std()) * periods_per_year**0.5, _LEAST_VOLATILITY)
    calendar = np.empty((len(times), layout.CALENDAR_COLUMNS))
    calendar[:, layout.CLOCK] = 2 * times / times[-1] - 1
    calendar[:, layout.TARGET] = np.exp(beta * times)
    calendar[:, layout.GAP_SCALE] = GAP_SCALE
    calendar[:, layout.USUAL_LEVEL] = np.exp(
        np.clip(growth.mean() * periods_per_year * times, -20, 20)
    )
    calendar[:, layout.LEVEL_SCALE] = 1 / (volatility * np.sqrt(np.maximum(times, times[1])))
    return unlimited(calendar)


def unlimited(calendar: Floats) -> Floats:
    return limited(calendar, np.array(-_NO_LIMIT), np.array(_NO_LIMIT))


def limited(calendar: Floats, lows: Floats, highs: Floats) -> Floats:
    """A copy that holds the gap and the level within `lows` and `highs`, each (dates, 2)."""
    calendar = calendar.copy()
    calendar[:, LOWS], calendar[:, HIGHS] = lows, highs
    return calendar


def rows_at(calendar: Floats, times: Floats, asked: Floats, slack: float) -> Floats:
    """Rows for any times: scales are interpolated, and limits are those of the next date."""
    rows = np.column_stack([np.interp(asked, times, column) for column in calendar.T])
    following = calendar[np.searchsorted(times[:-1], asked - slack)]
    return limited(rows, following[:, LOWS], following[:, HIGHS])
