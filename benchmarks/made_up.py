"""Jobs of any shape on a made-up market, for timings that need no market data and no service."""

import numpy as np
import pandas as pd

EXTRAS = {
    "costs": {"trading_bps": 20, "borrow_bps": 30},
    "constraints": {"max_long": 1.3, "min_weight": -0.2, "max_weight": 0.8},
    "signals": ["a0"],
}


def market(assets, periods_per_year=12, years=60):
    """One common factor, and a little of each asset's own."""
    random, rows = np.random.default_rng(0), years * periods_per_year
    shocks = random.normal(0, 0.14, (rows, 1)) * random.uniform(0, 1.4, assets)
    shocks += random.normal(0, 0.1, (rows, assets))
    return pd.DataFrame(0.06 / periods_per_year + shocks / periods_per_year**0.5).add_prefix("a")


def job_on(history, **changes):
    """The paper's mandate, against equal weights."""
    job = {
        "kind": "rcnn",
        "benchmark": dict.fromkeys(history, 1 / history.shape[1]),
        "constraints": {"max_long": 1.3},
        "objective": {"type": "cumulative_shortfall", "beta": 0.03},
        "scenarios": {"block_size": 6},
        "seed": 1,
    }
    return job | changes


def with_index(history):
    """The history with an index of its columns, and a job that tracks it."""
    job = {"kind": "deep_portfolio", "index": "index", "sizes": [10, 25], "seed": 1}
    return history.assign(index=history.mean(axis=1)), job
