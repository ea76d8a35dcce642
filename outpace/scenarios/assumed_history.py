"""A history under the user's assumptions, and what keeps their returns from being shrunk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from outpace.arrays import Floats
from outpace.data.panel import Panel
from outpace.scenarios.assumptions import (
    covariance_of,
    error_loadings,
    fit_adjustment,
    mean_responses,
)
from outpace.scenarios.history import History
from outpace.specs.assumptions import Assumptions


@dataclass(frozen=True)
class AssumedHistory:
    """Lays `assumptions` on any run of a job's rows.

    Attributes:
        data: The whole data set, whose earlier rows the signals read.
        original: The job's rows and columns, as they were.
    """

    assumptions: Assumptions
    data: Panel
    original: History

    def rows(self, start: int, stop: int) -> History:
        """These rows of `original`, changed so that they alone meet the assumptions.

        Signals that are made from returns are made again from the new ones. `latest_signals` stay,
        since they describe today.
        """
        history = self.original.rows(start, stop)
        panel, signals = history.panel, history.made_by
        adjustment = fit_adjustment(panel, self.assumptions)
        assumed = replace(history, panel=replace(panel, returns=adjustment.apply(panel.returns)))
        if not signals.names:
            return assumed
        first, reach = panel.first_row - self.data.first_row, signals.reach(panel.periods_per_year)
        names = [*dict.fromkeys([*panel.assets, *signals.columns])]
        read = self.data.rows(first - reach, first + len(panel)).columns(names)
        returns, others = np.hsplit(read.returns, [len(panel.assets)])
        read = replace(read, returns=np.hstack([adjustment.apply(returns), others]))
        known = signals.before(read, reach, len(read))
        return replace(assumed, signals=replace(history.signals, returns=known.astype(float)))


@dataclass(frozen=True)
class StatedMeans:
    """What is known of the mean returns a period because the user said so.

    Attributes:
        responses: (columns, columns): how each mean moves with each stated one.
        errors: Times a vector of normals, it gives a draw of the stated means' error.
    """

    responses: Floats
    errors: Floats

    @classmethod
    def of(cls, panel: Panel, assumptions: Assumptions) -> "StatedMeans":
        """For the panel's columns, in its order."""
        given = covariance_of([*panel.returns.T]), panel.assets, panel.periods_per_year, assumptions
        return cls(mean_responses(*given), error_loadings(*given))

    def in_order(self, order: Sequence[int]) -> "StatedMeans":
        """The same for the columns at these positions."""
        return StatedMeans(self.responses[np.ix_(order, order)], self.errors[list(order)])

    def unexplained(self, changes: Floats) -> Floats:
        """What is left of changes to the means, (columns, ...), if the stated ones are put back."""
        return changes - self.responses @ changes

    def noise(self, estimated: Floats | None) -> Floats | None:
        """The loadings of the means' error, given those for means that are all estimated."""
        parts = [self.errors] if estimated is None else [self.unexplained(estimated), self.errors]
        loadings = np.hstack(parts)
        return loadings if loadings.any() else None
