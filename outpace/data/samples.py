"""Real data to try things on, built from what ships inside the installed libraries."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from outpace.data.frames import from_frame
from outpace.data.panel import Panel
from outpace.specs.data import ReadOptions


@dataclass(frozen=True)
class Sample:
    name: str
    load: Callable[[], pd.DataFrame]

    def panel(self) -> Panel:
        return from_frame(self.load(), ReadOptions(values="returns"))


def us_factors() -> pd.DataFrame:
    """Funded, nominal monthly US returns, 1926 to 2018, from Kenneth French's factors.

    The factors cost nothing to hold, so each is added to something that does: the market to bills,
    and the size and value spreads to the market.
    """
    from arch.data import frenchdata  # A second to import, and only needed once.

    factors = frenchdata.load() / 100
    market = factors["Mkt-RF"] + factors["RF"]
    assets = {
        "market": market,
        "small": market + factors["SMB"],
        "value": market + factors["HML"],
        "bills": factors["RF"],
    }
    month_ends = pd.DatetimeIndex(factors.index) + pd.offsets.MonthEnd(0)
    return pd.DataFrame(assets).round(6).set_axis(month_ends.rename("date"))


SAMPLES = {
    "sample-us-factors": Sample(
        "US market, small and value tilts, and bills (Kenneth French's data library)", us_factors
    ),
}

EXAMPLE_JOB = {
    "kind": "rcnn",
    "data": {"dataset": "sample-us-factors"},
    "benchmark": {"market": 0.7, "bills": 0.3},
    "constraints": {"max_long": 1.3},
    "objective": {"type": "cumulative_shortfall", "beta": 0.03},
    "seed": 1,
}
"""The paper's 130/30 scenario, on the sample."""
