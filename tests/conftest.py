import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from tests import market_data

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def unavailable(reason):
    """Skips the test, except in CI, where nothing may be missing."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def market_files():
    if not market_data.FOLDER.is_dir():
        unavailable("Needs third-party market data; set MARKET_DATA to its folder")
    return market_data.FOLDER


@pytest.fixture(scope="session")
def paper_history(market_files):
    return market_data.paper_history()


@pytest.fixture
def history():
    """Twenty made-up years of three assets."""
    returns = np.random.default_rng(0).normal([0.008, 0.004, 0.002], [0.045, 0.02, 0.002], (240, 3))
    dates = pd.date_range("2000-01-31", periods=240, freq="ME", name="date")
    return pd.DataFrame(returns.round(6), dates, ["stocks", "bonds", "bills"])


@pytest.fixture
def quick_job():
    """A job on `history` that takes a fraction of a second."""
    return {
        "kind": "rcnn",
        "benchmark": {"stocks": 0.6, "bonds": 0.4},
        "horizon_years": 2,
        "constraints": {"max_long": 1.3},
        "scenarios": {"train_paths": 2000, "test_paths": 1000},
        "training": {"steps": 60},
        "seed": 7,
    }
