"""Signals: figures known before a period, which the policy sees beside its own state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from outpace.arrays import Floats
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError, name_some
from outpace.specs.rcnn import BuiltInSignal

VOLATILITY_HALF_LIFE = 0.25
"""In years."""


def _trend(years: Floats) -> Floats:
    return np.asarray(np.prod(1 + years, axis=1) - 1)


def _volatility(years: Floats) -> Floats:
    periods = years.shape[1]
    weights = 0.5 ** (np.arange(periods)[::-1] / (VOLATILITY_HALF_LIFE * periods))
    return np.asarray(np.sqrt(periods * years**2 @ weights / weights.sum()))


_BUILT_IN: dict[BuiltInSignal, Callable[[Floats], Floats]] = {
    "trend": _trend,
    "volatility": _volatility,
}
"""Each takes (rows, periods): for every row, the last year's returns of the assets' average."""


class SignalTerms(Protocol):
    """The fields that a request and a stored policy both have."""

    @property
    def signals(self) -> Sequence[str] | None: ...
    @property
    def signal_lag(self) -> int: ...
    @property
    def built_in_signals(self) -> Sequence[BuiltInSignal]: ...


@dataclass(frozen=True)
class Signals:
    """What a policy sees: `columns` of the data, `lag` periods late, then the `built_in` ones.

    Those are made from the last year's returns of an equally weighted mix of `assets`.
    """

    columns: Sequence[str] = ()
    lag: int = 0
    built_in: Sequence[BuiltInSignal] = ()
    assets: Sequence[str] = ()

    @classmethod
    def of(cls, terms: SignalTerms, assets: Sequence[str] = ()) -> "Signals":
        """In order of name, so that the order in a request cannot change the answer."""
        columns, built_in = sorted(terms.signals or []), sorted(set(terms.built_in_signals))
        if both := [name for name in built_in if name in columns]:
            raise InvalidRequestError(
                f"A column among the signals is also called {name_some(both)}; use only one.",
                "/built_in_signals",
            )
        return cls(columns, terms.signal_lag if columns else 0, built_in, sorted(assets))

    @property
    def names(self) -> list[str]:
        return [*self.columns, *self.built_in]

    def reach(self, frequency: float) -> int:
        """How many periods before a decision they look back."""
        return max(self.lag, _year(frequency) if self.built_in else 0)

    def before(self, panel: Panel, start: int, stop: int) -> Floats:
        """(rows, signals): what was known before each row from `start` to `stop`.

        `start` must be at least `reach`. Gaps in what is read are refused.
        """
        lagged = panel.rows(start - self.lag, stop - self.lag).columns(self.columns)
        parts: list[Floats] = [lagged.returns] if self.columns else [np.empty((stop - start, 0))]
        lagged.require_no_gaps()
        if self.built_in:
            past = panel.rows(start - _year(panel.periods_per_year), stop - 1).columns(self.assets)
            past.require_no_gaps()
            parts.append(self._from_returns(past.returns, panel.periods_per_year))
        return np.hstack(parts)

    def _from_returns(self, returns: Floats, frequency: float) -> Floats:
        years = np.lib.stride_tricks.sliding_window_view(returns.mean(axis=1), _year(frequency))
        return np.column_stack([_BUILT_IN[name](years) for name in self.built_in])


def _year(frequency: float) -> int:
    return max(round(frequency), 1)


@dataclass(frozen=True)
class SignalScaling:
    """Standardises signals by their training years."""

    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, signals: Floats) -> "SignalScaling":
        """From (rows, signals). One that never moves keeps its scale."""
        spread = signals.std(axis=0)
        return cls(signals.mean(axis=0), np.where(np.ptp(signals, axis=0) > 0, spread, 1))

    def apply(self, signals: Floats) -> Floats:
        """The signals as the network sees them."""
        return (signals - self.centre) / self.scale
