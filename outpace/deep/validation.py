"""What weights and payoffs did in the validation window, and how sure that is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outpace.arrays import Floats
from outpace.deep.window import Window
from outpace.metrics import CONFIDENCE, annual_return, middle_range, turnover
from outpace.scenarios.block_size import estimate_block_size
from outpace.scenarios.blocks import resample_rows
from outpace.specs.deep_result import Earned, Interval

RESAMPLES = 1000


def resample(window: Window, key: int, count: int) -> NDArray[np.int64]:
    """Row numbers (count, rows) from the stationary bootstrap."""
    return resample_rows(len(window), estimate_block_size(window.stocks), key, count)


@dataclass(frozen=True)
class Scorer:
    """`draws` holds resamples of the rows of `window`."""

    window: Window
    draws: NDArray[np.int64]

    def returns(self, weights: Floats) -> Floats:
        """The return in each row, of weights that are restored every period."""
        return weights @ self.window.stocks.T

    def earned(self, weights: Floats) -> Earned:
        """The tracking error, excess return and turnover of `weights`."""
        window, returns = self.window, self.returns(weights)
        return Earned(
            tracking_error=float(window.error(returns - window.target)),
            excess_return=float(self._excess(returns, window.index)),
            turnover=turnover(weights, window.stocks) * window.rows.periods_per_year,
        )

    def excess_interval(self, weights: Floats) -> Interval:
        """A bootstrap interval for the yearly return over the index's."""
        excess = self._excess(self.returns(weights)[self.draws], self.window.index[self.draws])
        low, high = middle_range(excess)
        return Interval(low=low, high=high, confidence=CONFIDENCE)

    def error_interval(self, error: float, refitted: Floats) -> Interval:
        """`refitted` (refits, rows) holds the returns of fits to resamples of the calibration.

        A resample has fewer distinct rows, so its fit tracks worse. Only the spread is kept.
        """
        refits = np.arange(len(self.draws))[:, None] % len(refitted)
        errors = self.window.error((refitted - self.window.target)[refits, self.draws]) + 1e-12
        low, high = middle_range(error * errors / np.median(errors))
        return Interval(low=low, high=high, confidence=CONFIDENCE)

    def _excess(self, returns: Floats, index: Floats) -> Floats:
        years = len(self.window) / self.window.rows.periods_per_year
        own, other = (np.maximum(1 + each, 0).prod(axis=-1) for each in (returns, index))
        return annual_return(own, years) - annual_return(other, years)
