"""The source that resamples a data set's history."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from outpace.arrays import Floats
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.scenarios.assumed_history import AssumedHistory, StatedMeans
from outpace.scenarios.block_size import estimate_block_size
from outpace.scenarios.history import History
from outpace.scenarios.signals import SignalScaling
from outpace.scenarios.source import PathLayout, RedrawableSource, Sampler, Split, TrainingScenarios
from outpace.specs.assumptions import Assumptions
from outpace.specs.data import Span
from outpace.specs.scenarios import (
    Believed,
    Regularisation,
    RegularisationSetting,
    Resampled,
    SignalBelief,
)

if TYPE_CHECKING:
    from outpace.scenarios.beliefs import Beliefs, ReturnModel
    from outpace.scenarios.bootstrap import Bootstrap

# Each side of a holdout needs all three, or an interval from resampling it would mean little.
FEWEST_HOLDOUT_YEARS = 1
FEWEST_HOLDOUT_PERIODS = 36
FEWEST_HOLDOUT_BLOCKS = 8

SIGNAL_BLOCK_YEARS = 5
"""Signals that are drawn apart come in long blocks, which keep their persistence."""


@dataclass(frozen=True)
class HistoricalSource:
    """A `RedrawableSource` for the stationary block bootstrap of `sample`.

    Sources that differ in `stream` draw unrelated paths from one key. Under assumptions, `sample`
    meets them, and so does each part of it and each history that is redrawn from it.
    """

    settings: Resampled
    sample: History
    block_size: float
    assumed: AssumedHistory | None = None
    stream: int = 0

    paths = None

    @classmethod
    def of(
        cls, settings: Resampled, assumptions: Assumptions | None, data: Panel, history: History
    ) -> "HistoricalSource":
        """For a `history` selected from `data`. Estimates the block size unless one is given."""
        block_size = settings.block_size or estimate_block_size(history.panel.returns)
        if block_size > len(history):
            raise InvalidRequestError(
                f"block_size counts periods, and the history has only {len(history)}.",
                "/scenarios/block_size",
            )
        if assumptions is None:
            return cls(settings, history, block_size)
        assumed = AssumedHistory(assumptions, data, history)
        return cls(settings, assumed.rows(0, len(history)), block_size, assumed)

    def without_assumptions(self) -> "HistoricalSource":
        """The source of the history as it was."""
        return replace(self, sample=self.assumed.original, assumed=None) if self.assumed else self

    @property
    def span(self) -> Span:
        return self.sample.panel.span

    def sampler(self, layout: PathLayout) -> "Bootstrap":
        returns = self.sample.panel.columns(layout.columns).returns
        signals = layout.signal_scaling.apply(self.sample.signals.returns)
        return self._bootstrap(layout, np.hstack([returns, signals]), self.block_size)

    def for_training(self, layout: PathLayout, setting: RegularisationSetting) -> TrainingScenarios:
        from outpace.scenarios.regularisation import regularise

        if setting != "auto":
            given = Regularisation() if setting == "none" else setting
            stated = self._stated and self._stated.in_order(self._order(layout))
            return TrainingScenarios(regularise(self.sampler(layout), given, stated), given)
        beliefs = self._beliefs
        noise = None if beliefs.mean_noise is None else beliefs.mean_noise[self._order(layout)]
        sampler = replace(self._believed(layout), mean_noise=noise)
        shares = zip(beliefs.effect_shares, beliefs.volatility_shares, strict=True)
        believed = Believed(
            means=round(beliefs.mean_share, 3),
            serial_dependence=round(beliefs.serial_share, 3),
            block_size=round(beliefs.block_size, 2),
            signals={
                name: SignalBelief(on_returns=round(effect, 3), on_volatility=round(volatility, 3))
                for name, (effect, volatility) in zip(
                    self.sample.signals.assets, shares, strict=True
                )
            },
        )
        overall = Regularisation(shrinkage=round(1 - believed.means, 3), mean_noise=1)
        return TrainingScenarios(sampler, overall, believed)

    def estimated_sampler(self, layout: PathLayout) -> "Bootstrap":
        return self._from_model(layout, self._beliefs.estimated, self._beliefs.block_size)

    def believed_samplers(
        self, layout: PathLayout, key: int, numbers: Sequence[int]
    ) -> list[Sampler]:
        beliefs, samplers = self._beliefs, list[Sampler]()
        for number in numbers:
            model = beliefs.believed
            if self._stated:
                errors = self._stated.errors
                normals = np.random.default_rng([key, number]).standard_normal(errors.shape[1])
                model = replace(model, means=model.means + errors @ normals)
            sampler = self._from_model(layout, model, beliefs.block_size)
            samplers.append(replace(sampler, replicate=number + 1))
        return samplers

    def redraw(
        self, layout: PathLayout, key: int, numbers: Sequence[int]
    ) -> list[RedrawableSource]:
        # Each is cut into blocks again when it is resampled, so these blocks are longer.
        sampler = self._from_model(layout, self._beliefs.believed, 2 * self._beliefs.block_size - 1)
        panel, signals, scaling = self.sample.panel, self.sample.signals, layout.signal_scaling
        order, sources = np.argsort(self._order(layout)), list[RedrawableSource]()
        tables = sampler.histories(key, len(numbers), numbers[0])
        for number, table in zip(numbers, tables, strict=True):
            known = table[:, len(order) :] * scaling.scale + scaling.centre
            returns = table[:, order].astype(np.float64)
            if self._stated:
                luck = returns.mean(axis=0) - panel.returns.mean(axis=0)
                returns = np.maximum(returns - self._stated.responses @ luck, -1)
            sample = replace(
                self.sample,
                panel=replace(panel, returns=returns),
                signals=replace(signals, returns=known),
            )
            sources.append(replace(self, sample=sample, stream=number + 1))
        return sources

    def split(self, fraction: float) -> tuple[Split | str, Resampled]:
        holdout, block_size = self._split(fraction)
        blocks = {"block_size": self.block_size, "holdout_block_size": block_size}
        return holdout, self.settings.model_copy(update=blocks)

    @cached_property
    def _signals(self) -> Floats:
        """Standardised by these rows, whatever scaling the policy sees them in."""
        return SignalScaling.of(self.sample.signals.returns).apply(self.sample.signals.returns)

    @cached_property
    def _beliefs(self) -> "Beliefs":
        from outpace.scenarios.beliefs import weigh_evidence

        panel = self.sample.panel
        return weigh_evidence(
            panel.returns, self._signals, panel.periods_per_year, self.block_size, self._stated
        )

    @cached_property
    def _stated(self) -> StatedMeans | None:
        assumed = self.assumed
        return StatedMeans.of(self.sample.panel, assumed.assumptions) if assumed else None

    def _believed(self, layout: PathLayout) -> "Bootstrap":
        return self._from_model(layout, self._beliefs.believed, self._beliefs.block_size)

    def _order(self, layout: PathLayout) -> list[int]:
        place = {name: at for at, name in enumerate(self.sample.panel.assets)}
        return [place[name] for name in layout.columns]

    def _from_model(
        self, layout: PathLayout, model: "ReturnModel", block_size: float
    ) -> "Bootstrap":
        """Signals and residuals are drawn apart. Together, a signal's value would name its row,
        and the network would learn that row's return by heart."""
        from outpace.scenarios.bootstrap import Residuals

        panel, signals, order = self.sample.panel, self._signals, self._order(layout)
        expected = model.expected(signals)[:, order]
        residuals = model.residuals(panel.returns, signals)[:, order]
        if not signals.size:
            return self._bootstrap(layout, np.maximum(expected + residuals, -1), block_size)
        known = layout.signal_scaling.apply(self.sample.signals.returns)
        table = np.hstack([expected, known, model.scales(signals)])
        long_blocks = min(SIGNAL_BLOCK_YEARS * panel.periods_per_year, len(panel) / 4)
        apart = self._bootstrap(layout, table, max(long_blocks, 1))
        # A crash in calm times, drawn at the scale of wild ones, could pass for a total loss. The
        # floor is the history's worst return twice over.
        floor = min((1 + panel.returns.min()) ** 2 - 1, -0.5)
        return replace(apart, residuals=Residuals(residuals, block_size, floor))

    def _bootstrap(self, layout: PathLayout, table: Floats, block_size: float) -> "Bootstrap":
        from outpace.scenarios.bootstrap import Bootstrap

        return Bootstrap(
            table.astype(np.float32),
            layout.assets,
            layout.benchmark,
            block_size,
            layout.dates,
            layout.device,
            replicate=self.stream,
        )

    def _split(self, fraction: float) -> tuple[Split | str, float | None]:
        history = self.without_assumptions().sample
        block_size = self.settings.holdout_block_size or self.settings.block_size
        if fraction == 0:
            return "The holdout is turned off", block_size
        cut = len(history) - round(fraction * len(history))
        earlier, later = history.rows(0, cut), history.rows(cut, len(history))
        fewest = max(FEWEST_HOLDOUT_PERIODS, FEWEST_HOLDOUT_YEARS * history.panel.periods_per_year)
        if min(len(earlier), len(later)) >= fewest:
            block_size = block_size or estimate_block_size(earlier.panel.returns)
            fewest = max(fewest, FEWEST_HOLDOUT_BLOCKS * block_size)
            if min(len(earlier), len(later)) >= fewest:
                if self.assumed:
                    earlier, later = self.assumed.rows(0, cut), self.assumed.rows(cut, len(history))
                parts = (
                    replace(self, sample=each, block_size=block_size) for each in (earlier, later)
                )
                return Split(*parts), block_size
        reason = (
            f"The history is too short for a holdout: it splits into {len(earlier)} and "
            f"{len(later)} periods, and each part needs {math.ceil(fewest)}"
        )
        return reason, block_size
