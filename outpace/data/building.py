"""From figures to a checked panel. Every source of data comes through here."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outpace.data import closures, findings, plausibility
from outpace.data.compounding import with_live_rows_merged
from outpace.data.dates import Dates, is_daily, measured_rate
from outpace.data.joining import join
from outpace.data.panel import Panel
from outpace.data.reading.figures import Figures
from outpace.data.reading.words import CONTROL_SYMBOL
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError, name_some
from outpace.specs.data import ReadOptions

_CLOSED = "These rows are empty, and were left out as days on which the market was closed"
_BLOCK_ROWS = 32
_UNWRITABLE = re.compile("[\x00-\x1f\ud800-\udfff]")


def require_values(options: ReadOptions) -> None:
    if options.values is None:
        raise InvalidDataError(
            "Say what the numbers are: values=returns or values=prices.", "/values"
        )
    if options.values == "prices" and options.unit == "percent":
        raise InvalidDataError("unit=percent applies to returns; leave it out for prices.", "/unit")
    if options.values == "prices" and options.return_type == "log":
        raise InvalidDataError("return_type=log applies to returns, not prices.", "/return_type")


def as_panel(figures: Figures, options: ReadOptions) -> Panel | None:
    """One table's figures as checked returns; None if the options choose none of its columns."""
    require_values(options)
    check_names(figures.assets)
    if len(figures.assets) == 1 and options.asset in (*options.signals, *options.benchmarks):
        figures = _renamed(figures, options.asset)
    given = Panel(
        figures.values,
        tuple(figures.assets),
        figures.dates,
        _rate(figures.dates, options.periods_per_year),
        figures.remarks,
        signals=tuple(name for name in figures.assets if name in options.signals),
        benchmarks=tuple(name for name in figures.assets if name in options.benchmarks),
        rate_is_measured=options.periods_per_year is None,
    )
    if options.columns:
        wanted = {*options.columns, *options.signals, *options.benchmarks}
        given = given.columns([name for name in given.assets if name in wanted])
    if not given.assets:
        return None
    has_prices = options.values == "prices"
    given = with_live_rows_merged(_without_closed_rows(given, has_prices), has_prices)
    _require_rate(given)
    given = closures.with_closed_days_filled(given, has_prices)
    given = given.remarking(*findings.uneven_rows(given))
    if has_prices:
        levels, panel = given.extremes, _from_prices(given)
        doubts = plausibility.check_prices(panel, levels, options)
    else:
        panel, doubts = given, plausibility.check_returns(given, figures.with_sign, options)
    return closures.with_last_weekend_carried(panel).remarking(*doubts, *findings.jumps(panel))


def finished(panels: Sequence[Panel], options: ReadOptions) -> Panel:
    """Joins the panels of one reading, and checks the options that speak of them all."""
    if not panels:
        raise InvalidDataError(
            f"No column is named {name_some(options.columns)}; leave columns out to see the names."
            if options.columns
            else "Give at least one file.",
            "/columns" if options.columns else None,
        )
    panel = join(panels)
    if options.periods_per_year:
        panel = replace(panel, periods_per_year=options.periods_per_year, rate_is_measured=False)
    panel.require_columns(options.signals, "/signals")
    panel.require_returns(options.benchmarks, "/benchmarks")
    panel.require_columns(options.columns, "/columns")
    return findings.with_gaps_noted(_named(panel, options.asset) if options.asset else panel)


def _renamed(figures: Figures, name: str) -> Figures:
    """Names a file's one column before `signals` and `benchmarks` are looked up by that name."""
    (old,) = figures.assets
    return replace(
        figures,
        assets=[name],
        remarks=tuple(remark.renaming(old, name) for remark in figures.remarks),
        with_sign=frozenset([name] if figures.with_sign else []),
    )


def _named(panel: Panel, name: str) -> Panel:
    old, *others = panel.holdable or panel.return_columns or panel.assets
    if others:
        raise InvalidDataError(
            f"asset names the one asset of a file, and here are {name_some([old, *others])}. Leave "
            "it out, or choose one with columns.",
            "/asset",
        )
    assets, signals, benchmarks = (
        tuple(name if each == old else each for each in names)
        for names in (panel.assets, panel.signals, panel.benchmarks)
    )
    check_names(assets)
    return replace(
        panel,
        assets=assets,
        signals=signals,
        benchmarks=benchmarks,
        remarks=tuple(remark.renaming(old, name) for remark in panel.remarks),
        opening_signals={
            name if each == old else each: value for each, value in panel.opening_signals.items()
        },
    )


def check_names(names: Sequence[str]) -> None:
    """Refuses a column's name that is empty, too long, unprintable or repeated."""
    for position, name in enumerate(names, 1):
        if CONTROL_SYMBOL in name:
            raise InvalidDataError(
                f"The name {name!r} has a control character, shown as {CONTROL_SYMBOL}. Remove it."
            )
        if not 0 < len(name) <= 200 or _UNWRITABLE.search(name):
            raise InvalidDataError(
                f"Asset column {position} needs a name of 1 to 200 characters, on one line."
            )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InvalidDataError(f"More than one column is named {name_some(repeated)}.")


def _rate(dates: Dates | None, stated: float | None) -> float:
    if rate := stated or (None if dates is None else measured_rate(dates)):
        return float(rate)
    reason = "There are no dates" if dates is None else "The dates have no regular frequency"
    raise InvalidDataError(f"{reason}; give periods_per_year, such as 12.", "/periods_per_year")


def _require_rate(table: Panel) -> None:
    """Refuses a stated rate that the dates contradict. Two dates alone contradict little."""
    if table.dates is None or table.rate_is_measured:
        return
    stated, shown = table.periods_per_year, measured_rate(table.dates)
    if is_daily(stated) and len(table) == 2 and shown == 52:  # Such as over Easter.
        return
    if shown and not 2 / 3 < stated / shown < 3 / 2:
        raise InvalidDataError(
            f"periods_per_year is {stated:g}, but the dates give {shown:g} a year. Leave it out; "
            "a derived data set can have a lower frequency, and rebalances_per_year sets how often "
            "a job trades.",
            "/periods_per_year",
        )


def _without_closed_rows(table: Panel, has_prices: bool) -> Panel:
    """Leaves out the empty rows that some sources write for a daily market's closed days."""
    if table.dates is None or not is_daily(rate := table.periods_per_year):
        return table
    closed = closures.closed_rows(table, has_prices)
    if not closed.any() or (open_rate := measured_rate(dates := table.dates[~closed])) is None:
        return table
    if table.rate_is_measured:
        rate = open_rate
    elif abs((measured_rate(table.dates) or 0) - rate) < abs(open_rate - rate):
        return table  # The stated rate counts these rows.
    note = Remark(_CLOSED, False, name_some(table.dates[closed].astype(str)))
    kept = replace(table, returns=table.returns[~closed], dates=dates, periods_per_year=rate)
    return kept.remarking(note)


def _from_prices(given: Panel) -> Panel:
    """The returns between the rows of prices. They overwrite the prices, to save memory."""
    if len(given) < 2:
        raise InvalidDataError("Found 1 row of prices, and a return needs two.")
    prices, signals = given.returns, np.isin(given.assets, given.signals)
    lowest, highest = given.extremes
    if np.isinf([lowest, highest]).any():
        given.refuse_cells(np.isinf(prices), "is not a finite number.")
    if (lowest[~signals] <= 0).any():
        reason = (
            "cannot be a price. Leave it empty for a gap; if these are returns, say values=returns."
        )
        given.refuse_cells((prices <= 0) & ~signals, reason, "/values")
    later_rows, returns = given.rows(1, len(given)), prices[:-1]
    with np.errstate(all="ignore"):
        for start in range(0, len(returns), _BLOCK_ROWS):
            earlier = returns[start : start + _BLOCK_ROWS]
            later = prices[start + 1 : start + 1 + _BLOCK_ROWS]
            earlier[:] = np.where(signals, later, later / earlier - 1)
    opened = None if given.dates is None else str(given.dates[0])
    panel = replace(later_rows, returns=returns, first_row=1, opened=opened)
    if np.isinf(panel.extremes).any():
        panel.refuse_cells(np.isinf(returns), "is the return that its prices imply.")
    return panel
