"""The range that a job forecast for its fund, and where a live fund stands in it."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from outpace.arrays import Floats
from outpace.specs.policies import ForecastRange, Position
from outpace.specs.rcnn_result import Fan, Quantiles

_ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Forecast:
    """Each series is (percentiles, times), with the percentiles of a `Fan`.

    Wealth is in the policy's money, before each date's cash flow.
    """

    times: Floats
    wealth: Floats
    wealth_ratio: Floats

    @classmethod
    def of(cls, quantiles: Quantiles) -> "Forecast":
        """From the paths on which a policy was tested."""
        fans = quantiles.wealth, quantiles.wealth_ratio
        return cls(np.array(quantiles.times), *(np.array([*dict(fan).values()]) for fan in fans))

    def wealth_at(self, time: float, after_flows: Floats) -> Floats:
        """The percentiles at `time`. `after_flows` is `wealth` with each date's cash flow."""
        date = int(np.searchsorted(self.times[1:-1], time + _ROUNDING))
        share = (time - self.times[date]) / (self.times[date + 1] - self.times[date])
        return np.asarray((1 - share) * after_flows[:, date] + share * self.wealth[:, date + 1])

    def ratio_at(self, time: float) -> Floats:
        """The percentiles of wealth over the benchmark's at `time`."""
        return np.array([np.interp(time, self.times, each) for each in self.wealth_ratio])


def placed(value: float, percentiles: Floats) -> ForecastRange:
    """The range, with the part of it that `value` lies in. A tie counts towards the middle."""
    slack = _ROUNDING * abs(value)
    part = (value >= percentiles[:2] - slack).sum() + (value > percentiles[3:] + slack).sum()
    levels = dict(zip(Fan.model_fields, percentiles.tolist(), strict=True))
    return ForecastRange(**levels, actual=value, position=get_args(Position)[part])
