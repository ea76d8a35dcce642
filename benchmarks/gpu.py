"""On a machine with a GPU: the parity tests, the gradient against JAX, and jobs on both devices.

python -m benchmarks.gpu
"""

import os
import subprocess
import sys

import torch

import outpace
from benchmarks import made_up
from benchmarks.timing import seconds
from outpace.devices import gpu_fault
from outpace.jobs.warm_up import warm_up

MILLION_PATH_SECONDS = 5


def jobs():
    """From well below the sizes at which `auto` takes the GPU to above them."""
    history = made_up.market(4)
    for paths in 10**5, 10**6, 10**7:
        scenarios = {"block_size": 6, "test_paths": paths}
        yield f"{paths:,} test paths", made_up.job_on(history, scenarios=scenarios), history
    history = made_up.market(49)
    yield "49 assets", made_up.job_on(history), history
    for stocks in 100, 2000:
        history, job = made_up.with_index(made_up.market(stocks))
        yield f"Deep, {stocks:,} stocks", job, history


def time_job(job, history, device):
    return seconds(lambda: outpace.run(job | {"device": device}, history, periods_per_year=12))


def time_jobs():
    print("\n| Job | CPU, s | GPU, s |\n|---|---|---|")
    on_gpu = {}
    for name, job, history in jobs():
        on_cpu = time_job(job, history, "cpu")
        on_gpu[name] = min(time_job(job, history, "cuda") for _ in range(2))
        print(f"| {name} | {on_cpu:.1f} | {on_gpu[name]:.1f} |", flush=True)
    return on_gpu["1,000,000 test paths"] < MILLION_PATH_SECONDS


def passes(*command):
    """In a process of its own, so that JAX gives the card's memory back."""
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    return subprocess.run([sys.executable, "-m", *command], env=environment).returncode == 0


def main():
    if not torch.cuda.is_available():
        sys.exit(gpu_fault())
    print(torch.cuda.get_device_name(), flush=True)
    if not passes("pytest", "tests/gpu/test_parity.py"):
        sys.exit("The parity tests failed.")
    fast_gradient = passes("benchmarks.gradients", "--device", "cuda")
    warm_up()
    sys.exit(0 if time_jobs() and fast_gradient else "A target was missed.")


if __name__ == "__main__":
    main()
