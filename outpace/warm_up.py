"""Gets a process ready to answer at once. Each kernel is compiled once, and serves every shape."""

import numpy as np

from outpace.compiling import telling_of_compiles
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_JOB
from outpace.jobs import run
from outpace.progress import Listener
from outpace.rollout.allocation import allocate
from outpace.rollout.layout import FEATURE_LIMITS, Architecture
from outpace.scenarios.streams import resample_rows

LOADING = "loading the libraries"

_SMALLEST_JOB = EXAMPLE_JOB | {
    "horizon_years": 1,
    "holdout_fraction": 0,
    "training": {"steps": 20},
    "scenarios": {"train_paths": 100, "test_paths": 100},
    "regularisation": {"mean_noise": 1},
    "device": "cpu",
}


def warm_up(listener: Listener | None = None) -> None:
    """Loads the libraries and every kernel, by running the smallest real jobs.

    `listener` hears `COMPILING` only if a kernel is not in the cache on disk.
    """
    tell = listener or (lambda share, stage: None)
    tell(0, LOADING)
    with telling_of_compiles(tell):
        for job in _SMALLEST_JOB, EXAMPLE_BACKTEST:
            run(job)
        resample_rows(periods=2, block_size=1, key=0, count=1)


def warm_up_allocations() -> None:
    """Loads the one kernel that answers allocations. It does not import torch."""
    network = Architecture.of_policy(2, (), 1)
    dates = np.ones((1, FEATURE_LIMITS + 2 * network.features))
    allocate(network, np.zeros(network.parameter_count), dates, np.ones((2, 1)))
