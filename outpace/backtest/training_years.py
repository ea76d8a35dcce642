"""How much of a set of paths a strategy has already seen."""

from outpace.backtest.path_sets import PathSet
from outpace.backtest.strategies import TradingRules
from outpace.data.panel import Panel
from outpace.specs.data import Span


def periods_seen(strategy: TradingRules, paths: PathSet) -> int | None:
    """How many of their rows lie at or before the end of training; None if that cannot be told."""
    if strategy.trained_on is None or paths.panel.paths:
        return 0
    rows = _rows_within(strategy.trained_on, paths.sample)
    return None if rows is None else rows.stop


def share_in_training(strategy: TradingRules, paths: PathSet) -> float | None:
    """The share of their rows that it was trained or fitted on; None if that cannot be told."""
    span = strategy.trained_on or strategy.fitted_on
    if paths.panel.paths:
        # A policy's file does not say which scenario set or model it was trained on.
        return None if strategy.mandate and not span else 0
    rows = _rows_within(span, paths.sample) if span else range(0)
    return None if rows is None else len(rows) / len(paths.sample)


def _rows_within(span: Span, rows: Panel) -> range | None:
    if isinstance(span.end, int) != (rows.dates is None):
        return None
    # Two files may date the same month by its first day and by its last.
    by_month = isinstance(span.end, str) and rows.periods_per_year <= 12
    first, last = (str(each)[:7] if by_month else each for each in (span.start, span.end))
    return range(rows.locate(first, "", past=False), rows.locate(last, "", past=True))
