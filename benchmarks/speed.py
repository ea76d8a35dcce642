"""The paper's scenario as a whole job against plain torch, and the runner's memory.

python -m benchmarks.speed [--torch-steps 10000]
"""

import argparse
import sys
import time

import numpy as np

from benchmarks import peers
from benchmarks.service import fresh_server, on_data, peak_gigabytes
from benchmarks.timing import median_seconds
from tests.market_data import PAPER_JOB, paper_history

RECIPE_STEPS = 10_000


def random_returns(history, paths):
    rows = np.random.default_rng(0).integers(len(history), size=(peers.STEPS, paths))
    return history.to_numpy(np.float32)[rows]


def plain_torch_seconds(history, steps):
    step = peers.torch_training_step(random_returns(history, 20_000))
    step()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    return (time.perf_counter() - start) * RECIPE_STEPS / steps


def whole_job(history, torch_steps):
    with fresh_server() as server:
        request = on_data(server, PAPER_JOB, history)
        ours = median_seconds(lambda: server.run(request))
        server.run(request | {"scenarios": {"block_size": 6, "test_paths": 1_000_000}})
        peak = peak_gigabytes(server)
    theirs = plain_torch_seconds(history, torch_steps)
    print(f"The paper's job with the holdout, POST to results: {ours:.2f} s.")
    print(f"{RECIPE_STEPS:,} plain torch steps: {theirs:.0f} s, from timing {torch_steps:,}.")
    print(f"Ratio: {theirs / ours:.0f}x (target: 100x).")
    print(f"Peak memory of the runner at a million test paths: {peak:.2f} GB (target: 1).")
    return theirs / ours >= 100 and peak < 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-steps", type=int, default=500)
    history, steps = paper_history(), parser.parse_args().torch_steps
    sys.exit(0 if whole_job(history, steps) else "A target was missed.")


if __name__ == "__main__":
    main()
