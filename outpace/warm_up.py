"""Gets a process ready to run jobs."""

from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_JOB
from outpace.jobs import run


def warm_up() -> None:
    """Loads the libraries and compiles the kernels, by running the smallest real jobs."""
    small = {"train_paths": 100, "test_paths": 100}
    quick = {"horizon_years": 1, "holdout_fraction": 0, "training": {"steps": 20}}
    run(EXAMPLE_JOB | quick | {"scenarios": small})
    run(EXAMPLE_BACKTEST)
