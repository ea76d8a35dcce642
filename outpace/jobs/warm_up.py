"""Gets a process ready to answer at once. Each kernel is compiled once, and serves every shape."""

from typing import Any

import numpy as np
import pandas as pd

from outpace.compute.compiling import telling_of_compiles
from outpace.data.panel import Panel
from outpace.jobs.running import run
from outpace.progress import Listener
from outpace.rollout.allocation import allocate
from outpace.rollout.layout import FEATURE_LIMITS, Architecture
from outpace.scenarios.block_size import estimate_block_size

LOADING = "loading the libraries"

_HISTORY = pd.DataFrame(np.random.default_rng(0).normal(0, 0.03, (36, 2)), columns=["a", "b"])
_SMALLEST_JOBS: list[dict[str, Any]] = [
    {
        "kind": "rcnn",
        "benchmark": {"a": 1},
        "horizon_years": 1,
        "cash_flows": {"per_year": 1},
        "holdout_fraction": 0,
        "training": {"steps": 20},
        "scenarios": {"train_paths": 100, "test_paths": 100, "block_size": 1},
        "regularisation": {"mean_noise": 1},
        "device": "cpu",
        "seed": 0,
    },
    {
        "kind": "backtest",
        "strategies": {"a": {"type": "constant", "weights": {"a": 1}}},
        "mode": {"type": "bootstrap", "paths": 100, "horizon_years": 1, "block_size": 1},
    },
]
_SCENARIO_SET = Panel(_HISTORY.to_numpy(), ("a", "b"), None, 1, paths=len(_HISTORY))
_JOB_ON_PATHS = _SMALLEST_JOBS[0] | {"scenarios": {"type": "paths"}, "regularisation": "auto"}


def warm_up() -> None:
    """Loads all that a first job would wait for."""
    warm_up_kernels()
    warm_up_estimates()


def warm_up_kernels(listener: Listener | None = None) -> None:
    """Loads torch and every kernel, by running the smallest real jobs.

    `listener` hears `COMPILING` only if a kernel is not in the cache on disk.
    """
    tell = listener or (lambda share, stage: None)
    tell(0, LOADING)
    with telling_of_compiles(tell):
        for job in _SMALLEST_JOBS:
            run(job, _HISTORY, periods_per_year=12)
        run(_JOB_ON_PATHS, _SCENARIO_SET)


def warm_up_estimates() -> None:
    """Loads what estimates a block size, which a job that was given one can do without."""
    estimate_block_size(_HISTORY.to_numpy())


def warm_up_api() -> None:
    """Loads what checks a request, and the one kernel that answers allocations. No torch."""
    warm_up_estimates()
    network = Architecture.of_policy(2, (), 1)
    dates = np.ones((1, FEATURE_LIMITS + 2 * network.features))
    allocate(network, np.zeros(network.parameter_count), dates, np.ones((2, 1)))
