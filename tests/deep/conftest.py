import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def market():
    """Twelve made-up stocks on two factors, with noise that rises from S00 to S11."""
    random = np.random.default_rng(0)
    common = random.normal(0.002, 0.02, (200, 2)) @ random.uniform(0.3, 1.2, (2, 12))
    stocks = common + random.normal(size=(200, 12)) * np.linspace(0.004, 0.04, 12)
    dates = pd.date_range("2015-01-02", periods=200, freq="W-FRI", name="date")
    frame = pd.DataFrame(stocks, dates, [f"S{number:02}" for number in range(12)])
    return frame.assign(index=stocks @ random.dirichlet(np.full(12, 3)))


@pytest.fixture
def deep_job():
    return {
        "kind": "deep_portfolio",
        "index": "index",
        "calibration_periods": 120,
        "sizes": [3, 6],
        "market_map": {"penalties": [0.03]},
        "portfolio_map": {"penalties": [0.01, 0.1]},
        "resamples": 10,
        "seed": 1,
    }
