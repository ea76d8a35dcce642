"""The calendar: for each date, its cash flow, how the state is scaled, and where it is held."""

import numpy as np

from outpace.arrays import Floats
from outpace.mandate.cash_flows import Funding
from outpace.rollout import layout
from outpace.rollout.layout import FEATURE_LIMITS

COLUMNS: dict[str, int | slice] = {
    "clock": layout.CLOCK,
    "target": layout.TARGET,
    "fixed_target": layout.FIXED_TARGET,
    "gap_scale": layout.GAP_SCALE,
    "usual_level": layout.USUAL_LEVEL,
    "level_scale": layout.LEVEL_SCALE,
    "flow": layout.FLOW,
    "ruin_level": layout.RUIN_LEVEL,
    "years": layout.YEARS,
    "low": slice(FEATURE_LIMITS, None, 2),
    "high": slice(FEATURE_LIMITS + 1, None, 2),
}

GAP_SCALE = 15.0
"""Against a benchmark, a policy goes from cautious to bold over a gap of about a tenth."""
WEALTH_SCALE = 2.0
"""With none, it does so over about half the spread of terminal wealth."""

_NO_LIMIT = 1e4  # Finite, so that a vast wealth cannot overflow the first layer.
_LEAST_VOLATILITY = 0.005


def build(
    times: Floats,
    funding: Funding,
    beta: float | None,
    benchmark_returns: Floats,
    periods_per_year: float,
    features: int,
) -> Floats:
    """A calendar with no limits, scaled to the history of the benchmark's periodic returns.

    The level is standardised date by date. Early on it hardly varies, and under one scale for all
    dates the network would need huge weights to read it. With no `beta` the benchmark is not part
    of the state, and the gap is measured from its usual level.
    """
    growth = np.log1p(np.maximum(benchmark_returns, -0.99))
    volatility = max(float(growth.std()) * periods_per_year**0.5, _LEAST_VOLATILITY)
    usual = _usual_wealth(
        np.exp(np.clip(growth.mean() * periods_per_year * times, -20, 20)), funding
    )
    calendar = np.zeros((len(times), FEATURE_LIMITS + 2 * features))
    calendar[:, layout.CLOCK] = 2 * times / times[-1] - 1
    calendar[:, layout.USUAL_LEVEL] = usual
    calendar[:, layout.FLOW] = funding.flows
    calendar[: funding.first_funded + 1, layout.RUIN_LEVEL] = 0 if funding.opening else -1
    calendar[:-1, layout.YEARS] = np.diff(times)
    if beta is None:
        calendar[:, layout.FIXED_TARGET] = usual
        calendar[:, layout.GAP_SCALE] = WEALTH_SCALE / np.clip(
            volatility * times[-1] ** 0.5, 0.1, 0.5
        )
    else:
        calendar[:, layout.TARGET] = np.exp(beta * times)
        calendar[:, layout.GAP_SCALE] = GAP_SCALE
        calendar[:, layout.LEVEL_SCALE] = 1 / (volatility * np.sqrt(np.maximum(times, times[1])))
    return unlimited(calendar)


def _usual_wealth(growth: Floats, funding: Funding) -> Floats:
    """Wealth after each date's flow under steady `growth`, kept above 0 through withdrawals."""
    net, paid_in = (
        funding.opening + np.cumsum(flows / growth)
        for flows in (funding.flows, funding.flows.clip(0))
    )
    return np.asarray(
        growth * np.maximum(net, 0.2 * np.maximum(paid_in, paid_in[funding.first_funded]))
    )


def unlimited(calendar: Floats) -> Floats:
    """A copy that holds no feature within a range."""
    return limited(calendar, np.array(-_NO_LIMIT), np.array(_NO_LIMIT))


def limited(calendar: Floats, lows: Floats, highs: Floats) -> Floats:
    """A copy that holds the features within `lows` and `highs`, each (dates, features)."""
    calendar = calendar.copy()
    calendar[:, COLUMNS["low"]], calendar[:, COLUMNS["high"]] = lows, highs
    return calendar


def rows_at(calendar: Floats, times: Floats, asked: Floats, slack: float) -> Floats:
    """Rows for any times: scales are interpolated, and limits are those of the next date."""
    rows = calendar[np.searchsorted(times[:-1], asked - slack)]
    for column in range(FEATURE_LIMITS):
        rows[:, column] = np.interp(asked, times, calendar[:, column])
    return rows
