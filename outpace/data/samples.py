"""Real data to try things on, built from what ships inside the installed libraries."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from outpace.data.frames import from_frame
from outpace.data.panel import Panel
from outpace.data.remarks import Remark
from outpace.specs.data import ReadOptions


@dataclass(frozen=True)
class Sample:
    """A data set that every service has. `notes` become warnings of the jobs on it."""

    name: str
    load: Callable[[], pd.DataFrame]
    notes: tuple[str, ...] = ()
    benchmarks: tuple[str, ...] = ()

    def panel(self) -> Panel:
        """Builds it from the library that ships its data."""
        options = ReadOptions(values="returns", benchmarks=list(self.benchmarks))
        return from_frame(self.load(), options).remarking(*map(Remark, self.notes))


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


def sp500_stocks() -> pd.DataFrame:
    """Weekly returns of the S&P 500 and 20 of its members, 2010 to 2022, as skfolio ships them."""
    from skfolio.datasets import load_sp500_dataset, load_sp500_index

    prices = pd.concat([load_sp500_index(), load_sp500_dataset()], axis=1)
    weekly: pd.DataFrame = prices.resample("W-FRI").last().pct_change()
    return weekly.loc["2010":"2022-12-23"].round(6).rename_axis("date")


SAMPLES = {
    "sample-us-factors": Sample(
        "US market, small and value tilts, and bills (Kenneth French's data library)", us_factors
    ),
    "sample-sp500": Sample(
        "The S&P 500 and 20 of its members, weekly (skfolio's example data)",
        sp500_stocks,
        (
            "This sample is only for trying out. Its stocks are survivors with dividends, and its "
            "index has no dividends, so excess returns are overstated.",
        ),
        benchmarks=("SP500",),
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

EXAMPLE_DEEP_JOB = {
    "kind": "deep_portfolio",
    "data": {"dataset": "sample-sp500"},
    "index": "SP500",
    "sizes": [5, 10, 15],
    "seed": 1,
}

EXAMPLE_BACKTEST = {
    "kind": "backtest",
    "data": {"dataset": "sample-us-factors"},
    "benchmark": {"market": 1},
    "strategies": {"mix": {"type": "constant", "weights": {"value": 0.6, "bills": 0.4}}},
}
