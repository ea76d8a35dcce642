"""The glide path, tolerance bands, CPPI and the volatility target, each as a `Trader`.

Their weights do not depend on the amount of money, so they are shown the fund without its cash
flows. A new rule is a class here, a row in `_TRADERS`, and a spec.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from outpace.arrays import Floats
from outpace.backtest.replay import Decision, FundState, Replay, Trader
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.specs import backtest_rules as spec

_USUAL_LOOKBACK, _SHORTEST_LOOKBACK = 12, 3
_NO_VARIANCE = 1e-16


def trader(given: spec.StateRule, replay: Replay, assets: list[str]) -> Trader:
    """Starts the rule on the paths of `replay`. Its weights are in the order of `assets`."""
    return _TRADERS[given.type](given, replay, assets)


def lookback(given: spec.StateRule, frequency: float) -> int:
    """How many past periods the rule reads at a decision."""
    if not isinstance(given, spec.VolatilityTarget):
        return 0
    if given.lookback_years is None:
        return max(round(frequency), _USUAL_LOOKBACK)
    if (periods := round(given.lookback_years * frequency)) < _SHORTEST_LOOKBACK:
        raise InvalidRequestError(
            f"lookback_years must cover {_SHORTEST_LOOKBACK} periods or more, and covers {periods}."
        )
    return periods


def in_order(weights: Mapping[str, float], assets: list[str]) -> Floats:
    """A weight for each of `assets`, scaled to sum to 1 exactly."""
    ordered = np.array([weights.get(name, 0.0) for name in assets])
    return np.asarray(ordered / ordered.sum())


class _GlidePath:
    """Weights in a straight line between the points, by the time of the decision."""

    def __init__(self, given: spec.GlidePath, replay: Replay, assets: list[str]) -> None:
        points = np.array([in_order(each.weights, assets) for each in given.points])
        times, now = [each.time for each in given.points], replay.timetable.decisions
        self._weights = np.transpose(
            [np.interp(now / replay.frequency, times, column) for column in points.T]
        )

    def decide(self, state: FundState) -> Decision:
        return Decision(self._weights[[state.step]].repeat(len(state.wealth), axis=0))


class _Bands:
    """Waits while every weight is within its band. What has no target is sold at once."""

    def __init__(self, given: spec.Bands, replay: Replay, assets: list[str]) -> None:
        band = given.band
        named = band if isinstance(band, dict) else dict.fromkeys(given.weights, band)
        widths = [named.get(name, np.inf if name in given.weights else 0) for name in assets]
        self._widths = np.array(widths) + 1e-12  # A weight on the edge is within.
        self._targets = np.tile(in_order(given.weights, assets), (len(replay.paths.rows), 1))

    def decide(self, state: FundState) -> Decision:
        within = (np.abs(state.holdings - self._targets) <= self._widths).all(axis=1)
        return Decision(self._targets, within & state.holdings.any(axis=1))


class _Mixes:
    """The risky and the safe mix of a rule."""

    def __init__(self, given: spec.TwoMixes, assets: list[str]) -> None:
        self._assets, self._cap = assets, given.max_exposure
        self._safe = in_order(given.safe, assets)
        self._switch = in_order(given.risky, assets) - self._safe

    def returns(self, panel: Panel) -> tuple[Floats, Floats]:
        """For each row, the safe mix's return, and the risky one's less that."""
        by_asset = panel.columns(self._assets).returns
        return by_asset @ self._safe, by_asset @ self._switch

    def at(self, exposure: Floats) -> Decision:
        """That share of wealth in the risky mix on each path, from 0 up to the cap."""
        share = np.minimum(np.maximum(exposure, 0), self._cap)
        return Decision(self._safe + share[:, None] * self._switch)


class _Cppi:
    """exposure = multiplier (1 - floor / value), where the first sum invested has the value 1."""

    def __init__(self, given: spec.Cppi, replay: Replay, assets: list[str]) -> None:
        self._given, self._mixes, timetable = given, _Mixes(given, assets), replay.timetable
        rows, first = replay.paths.rows, timetable.first_purchase
        self._first_sum = timetable.initial_wealth or timetable.flows[first]
        self._peak, growth = np.ones(len(rows)), np.ones((rows.shape[1] + 1, len(rows)))
        if given.floor_type == "safe":
            safe, _ = self._mixes.returns(replay.paths.panel)
            growth[first + 1 :] = np.cumprod(1 + safe[rows.T[first:]], axis=0)
        self._floors = given.floor * growth[timetable.decisions]

    def decide(self, state: FundState) -> Decision:
        value = np.where(state.wealth > 0, state.wealth / self._first_sum, 1)
        if self._given.floor_type == "peak":
            self._peak = np.maximum(self._peak, value)
        floor = self._floors[state.step] * self._peak
        return self._mixes.at(self._given.multiplier * (1 - floor / value))


class _VolatilityTarget:
    """The largest exposure e at which safe + e (risky - safe) met the target in the window.

    If none did, the calmest. A simulated path has no past at first, so the periods that its window
    lacks count as typical ones.
    """

    def __init__(self, given: spec.VolatilityTarget, replay: Replay, assets: list[str]) -> None:
        self._mixes, paths = _Mixes(given, assets), replay.paths
        window, ends = lookback(given, replay.frequency), replay.timetable.decisions

        def trailing_mean(of: Callable[[Floats, Floats], Floats]) -> Floats:
            by_row, totals = of(*own), np.zeros((1 + window + len(paths.rows.T), len(paths.rows)))
            if typical:
                totals[1 : 1 + window] = of(*typical).mean()
            else:
                totals[1 : 1 + window] = by_row[paths.rows[:, 0] + np.arange(-window, 0)[:, None]]
            totals[1 + window :] = by_row[paths.rows.T]
            np.cumsum(totals, axis=0, out=totals)
            return np.asarray(totals[ends + window] - totals[ends]) / window

        own = self._mixes.returns(paths.panel)
        typical = self._mixes.returns(paths.typical) if paths.typical else None
        safe, gap = trailing_mean(lambda safe, _: safe), trailing_mean(lambda _, gap: gap)
        safe_variance = trailing_mean(lambda safe, _: safe**2) - safe**2
        gap_variance = trailing_mean(lambda _, gap: gap**2) - gap**2
        covariance = trailing_mean(np.multiply) - safe * gap
        # These variances divide by the window, and a sample's divides by one less.
        allowed = given.volatility**2 / replay.frequency * (window - 1) / window
        root = np.sqrt(np.maximum(covariance**2 + gap_variance * (allowed - safe_variance), 0))
        self._exposures = np.divide(
            root - covariance,
            gap_variance,
            out=np.full_like(root, given.max_exposure),
            where=gap_variance > _NO_VARIANCE,
        )

    def decide(self, state: FundState) -> Decision:
        return self._mixes.at(self._exposures[state.step])


_TRADERS: dict[str, Callable[[Any, Replay, list[str]], Trader]] = {
    "glide_path": _GlidePath,
    "bands": _Bands,
    "cppi": _Cppi,
    "volatility_target": _VolatilityTarget,
}
