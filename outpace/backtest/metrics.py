"""The metrics of one path. docs/metrics.md gives the formulas."""

from dataclasses import dataclass

import numpy as np

from outpace.arrays import Floats, Integers
from outpace.backtest.engine import Accounts
from outpace.data.panel import Panel
from outpace.metrics import annual_return, drawdown_series, tail_mean
from outpace.rollout.ledger import Entries
from outpace.specs.backtest_result import Drawdown, Exposure, Metrics

_DEEPEST = 5
_NO_SPREAD = 1e-12


@dataclass(frozen=True)
class References:
    """What returns are measured against, with a value for each of the `tested` rows.

    The benchmark's is NaN before its first purchase, and after a loss of everything.
    """

    tested: Panel
    risk_free: Floats
    benchmark: Floats | None
    confidence: float


def period_returns(entries: Entries) -> Floats:
    """Time-weighted and after costs, so a cash flow is no return; 0 with no money."""
    return (
        np.divide(
            entries.wealth, entries.cash, out=np.ones_like(entries.cash), where=entries.cash > 0
        )
        - 1
    )


def measure(run: Accounts, against: References, part: slice) -> Metrics | None:
    """The metrics over the periods of `part` that have a return; None if there are none."""
    entries = run.measured
    live = np.arange(len(against.tested))[part][entries.cash[0, part] > 0]
    if not len(live):
        return None
    rows, frequency = against.tested.rows(live[0], live[-1] + 1), against.tested.periods_per_year
    returns, years = period_returns(entries)[0, live], len(live) / frequency
    excess, growth, depths = (
        returns - against.risk_free[live],
        (1 + returns).prod(),
        drawdown_series(returns),
    )
    with np.errstate(over="ignore"):
        yearly = _finite(annual_return(growth, years))
    downside = np.sqrt(np.mean(np.square(np.minimum(excess, 0))))
    longs = entries.positions[0, live, 0].clip(0).sum(axis=1).mean()
    # The last withdrawals of a fund that ran dry are many times its wealth, and are no turnover.
    accounts = run.entries if run.entries.wealth[0, -1] else run.measured
    traded = accounts.traded[0, live] / accounts.cash[0, live]
    if not run.timetable.initial_weights:
        traded = traded[live != run.timetable.first_purchase]
    tracking, information, alpha, beta = _relative(returns, against, live)
    return Metrics(
        span=rows.span,
        total_return=growth - 1,
        annual_return=yearly,
        volatility=_volatility(returns, frequency),
        sharpe=_ratio(excess.mean() * frequency, _volatility(excess, frequency)),
        sortino=_ratio(excess.mean() * frequency, downside * frequency**0.5),
        max_drawdown=depths.max(),
        drawdowns=_drawdowns(depths, rows),
        calmar=_ratio(yearly, depths.max()),
        value_at_risk=-np.quantile(returns, 1 - against.confidence),
        cvar=-tail_mean(returns, 1 - against.confidence),
        tracking_error=tracking,
        information_ratio=information,
        alpha=alpha,
        beta=beta,
        turnover=traded.sum() / years,
        costs_paid=run.entries.paid[0, live].sum(),
        exposure=Exposure(net=1, long=longs, gross=2 * longs - 1),
        calendar_year_returns=_by_year(returns, rows),
    )


def _relative(returns: Floats, against: References, live: Integers) -> tuple[float | None, ...]:
    """The tracking error, information ratio, alpha and beta, where the benchmark has returns."""
    if against.benchmark is None or not (both := ~np.isnan(against.benchmark[live])).any():
        return None, None, None, None
    returns, live = returns[both], live[both]
    frequency, risk_free, benchmark = (
        against.tested.periods_per_year,
        against.risk_free[live],
        against.benchmark[live],
    )
    tracking = _volatility(returns - benchmark, frequency)
    information = _ratio((returns - benchmark).mean() * frequency, tracking)
    own, market = returns - risk_free, benchmark - risk_free
    if market.std() <= _NO_SPREAD:
        return tracking, information, None, None
    beta = float(np.mean((own - own.mean()) * (market - market.mean())) / market.var())
    with np.errstate(over="ignore"):
        alpha = annual_return(max(1 + np.mean(own - beta * market), 0), 1 / frequency)
    return tracking, information, _finite(alpha), beta


def _volatility(returns: Floats, frequency: float) -> float | None:
    return float(returns.std(ddof=1) * frequency**0.5) if len(returns) > 1 else None


def _ratio(reward: float | None, risk: float | None) -> float | None:
    return None if reward is None or risk is None or risk <= _NO_SPREAD else _finite(reward / risk)


def _finite(value: Floats | float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _drawdowns(depths: Floats, rows: Panel) -> list[Drawdown]:
    spells = np.flatnonzero(np.diff(depths > _NO_SPREAD, prepend=False, append=False)).reshape(
        -1, 2
    )
    troughs = [
        (start + int(depths[start:stop].argmax()), start, stop) for start, stop in spells.tolist()
    ]
    return [
        Drawdown(
            depth=depths[trough],
            peak=rows.label(start - 1) if start else None,
            trough=rows.label(trough),
            recovery=rows.label(stop) if stop < len(depths) else None,
        )
        for trough, start, stop in sorted(troughs, key=lambda each: -depths[each[0]])[:_DEEPEST]
    ]


def _by_year(returns: Floats, rows: Panel) -> dict[str, float] | None:
    if rows.dates is None:
        return None
    years, firsts = np.unique(rows.dates.astype("datetime64[Y]"), return_index=True)
    return dict(
        zip(
            years.astype(str).tolist(),
            (np.multiply.reduceat(1 + returns, firsts) - 1).tolist(),
            strict=True,
        )
    )
