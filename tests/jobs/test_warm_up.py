"""After the warm-up, no request waits for a compile."""

import subprocess
import sys

import numba

from outpace.compute.compiling import COMPILING
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_DEEP_JOB, EXAMPLE_JOB
from outpace.jobs import warm_up

QUICK = EXAMPLE_JOB | {
    "horizon_years": 1,
    "training": {"steps": 20},
    "scenarios": {"train_paths": 100, "test_paths": 129},
}
MODEL = {"type": "gbm", "assets": {"a": {"mu": 0.05, "sigma": 0.1}}, "test_paths": 100}
JOBS = [
    QUICK | {"costs": {"trading_bps": 9}, "signals": ["bills"], "constraints": {"max_weight": 0.6}},
    QUICK | {"network": {"hidden": []}, "cash_flows": {"per_year": 5}, "holdout_fraction": 0},
    QUICK | {"data": {}, "benchmark": {"a": 1}, "scenarios": MODEL},
    EXAMPLE_DEEP_JOB | {"sizes": [3], "resamples": 10},
    EXAMPLE_BACKTEST | {"mode": {"type": "bootstrap", "paths": 100, "horizon_years": 1}},
]

# In a new process, where no other test has loaded anything. Loading from disk takes the lock too.
PROGRAM = f"""
import outpace, outpace.jobs.warm_up
from numba.core import event
outpace.jobs.warm_up.warm_up_kernels()
with event.install_recorder("numba:compiler_lock") as recorder:
    outcomes = [outpace.run(job) for job in {JOBS!r}]
    stored = outpace.load_policy(outcomes[1].policy.to_bytes())
    stored.allocate({{"states": [{{"time": 0, "wealth": 1, "benchmark_wealth": 1}}]}})
assert not recorder.buffer
"""


def test_every_kernel_is_loaded():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)


def test_compiling_is_announced_only_when_it_happens(monkeypatch):
    warm_up.warm_up()
    stages = []
    warm_up.warm_up_kernels(lambda share, stage: stages.append(stage))
    assert stages == [warm_up.LOADING]
    monkeypatch.setattr(warm_up, "run", lambda *_, **__: numba.njit(lambda: 1)())
    warm_up.warm_up_kernels(lambda share, stage: stages.append(stage))
    assert stages[1:3] == [warm_up.LOADING, COMPILING]
