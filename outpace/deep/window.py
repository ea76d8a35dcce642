"""A run of rows, and the ways of weighting them that every fit shares."""

from dataclasses import dataclass

import numpy as np

from outpace.arrays import Floats
from outpace.data.panel import Panel

FOLDS = 4
HALF_LIFE = 0.5
"""A row this share of the window back counts half as much in the tradable weights."""


@dataclass(frozen=True)
class Window:
    """The columns of `rows` are the index, `count` stocks, then any conditioning variables."""

    rows: Panel
    count: int
    target: Floats

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def index(self) -> Floats:
        """The index's return in each row."""
        return self.rows.returns[:, 0]

    @property
    def stocks(self) -> Floats:
        """The stocks' returns, (rows, stocks)."""
        return self.rows.returns[:, 1 : 1 + self.count]

    @property
    def recency(self) -> Floats:
        """A weight for each row, which is 1 for the latest and falls with age."""
        return np.asarray(0.5 ** (np.arange(len(self))[::-1] / (HALF_LIFE * len(self))))

    @property
    def folds(self) -> Floats:
        """(FOLDS + 1, rows): 1 where a fit uses the row. The last fit uses them all."""
        return np.asarray(np.arange(len(self)) % FOLDS != np.arange(FOLDS + 1)[:, None], float)

    def error(self, residuals: Floats) -> Floats:
        """The annualised root mean square along the last axis."""
        return np.asarray(np.sqrt(self.rows.periods_per_year * np.square(residuals).mean(axis=-1)))


def out_of_fold(fitted: Floats) -> Floats:
    """From (..., FOLDS + 1, rows) to (..., rows): each row's value by the fit that left it out."""
    rows = np.arange(fitted.shape[-1])
    return fitted[..., rows % FOLDS, rows]


def spread(values: Floats) -> Floats:
    """Each column's standard deviation, as a scale: 1 for a column that never moves."""
    deviations = values.std(axis=0)
    return np.where(deviations > 1e-12, deviations, 1)
