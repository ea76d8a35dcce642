"""The source that resamples a data set's history."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from outpace.errors import InvalidRequestError
from outpace.scenarios.block_size import estimate_block_size
from outpace.scenarios.history import History
from outpace.scenarios.source import PathLayout, Sampler, Split
from outpace.specs.data import Span
from outpace.specs.scenarios import Regularisation, RegularisationSetting, Resampled

if TYPE_CHECKING:
    from outpace.scenarios.bootstrap import Bootstrap

# Each side of a holdout needs all three, or an interval from resampling it would mean little.
FEWEST_HOLDOUT_YEARS = 1
FEWEST_HOLDOUT_PERIODS = 36
FEWEST_HOLDOUT_BLOCKS = 8


@dataclass(frozen=True)
class HistoricalSource:
    """A `ScenarioSource` for the stationary block bootstrap of `sample`."""

    settings: Resampled
    sample: History
    block_size: float

    @classmethod
    def of(cls, settings: Resampled, history: History) -> "HistoricalSource":
        """Estimates the block size, unless `settings` gives one."""
        block_size = settings.block_size or estimate_block_size(history.panel.returns)
        if block_size > len(history):
            raise InvalidRequestError(
                f"block_size counts periods, and the history has only {len(history)}.",
                "/scenarios/block_size",
            )
        return cls(settings, history, block_size)

    @property
    def span(self) -> Span:
        return self.sample.panel.span

    def sampler(self, layout: PathLayout) -> "Bootstrap":
        from outpace.scenarios.bootstrap import Bootstrap

        returns = self.sample.panel.columns(layout.columns).returns
        signals = layout.signal_scaling.apply(self.sample.signals.returns)
        table = np.hstack([returns, signals], dtype=np.float32)
        return Bootstrap(
            table, layout.assets, layout.benchmark, self.block_size, layout.dates, layout.device
        )

    def training_sampler(
        self, layout: PathLayout, setting: RegularisationSetting
    ) -> tuple[Sampler, Regularisation]:
        from outpace.scenarios.regularisation import choose, regularise

        if setting == "auto":
            setting = choose(layout.assets, len(self.sample) / self.sample.panel.periods_per_year)
        elif setting == "none":
            setting = Regularisation()
        return regularise(self.sampler(layout), setting), setting

    def split(self, fraction: float) -> tuple[Split | str, Resampled]:
        holdout, block_size = self._split(fraction)
        blocks = {"block_size": self.block_size, "holdout_block_size": block_size}
        return holdout, self.settings.model_copy(update=blocks)

    def redraw(self, layout: PathLayout, key: int, count: int) -> list[Sampler]:
        return list(self.sampler(layout).redraw_history(key, count))

    def _split(self, fraction: float) -> tuple[Split | str, float | None]:
        history = self.sample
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
                parts = (
                    replace(self, sample=each, block_size=block_size) for each in (earlier, later)
                )
                return Split(*parts), block_size
        reason = (
            f"The history is too short for a holdout: it splits into {len(earlier)} and "
            f"{len(later)} periods, and each part needs {math.ceil(fewest)}"
        )
        return reason, block_size
