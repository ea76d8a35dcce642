"""The paper's scenario as a whole job against plain torch, and the runner's memory.

python -m benchmarks.speed [--torch-steps N]
"""

import argparse
import sys

import numpy as np
import torch

from benchmarks import peers
from benchmarks.service import fresh_server, on_data, peak_gigabytes
from benchmarks.timing import median_seconds, seconds
from outpace.scenarios.blocks import resample_rows
from tests.market_data import PAPER_JOB, paper_history

RECIPE_STEPS, BLOCK_SIZE, TEST_PATHS = 10_000, 6, 1_000_000


def resampled(history, key, paths):
    rows = resample_rows(len(history), BLOCK_SIZE, key, paths, peers.STEPS)
    return history.to_numpy(np.float32)[rows.T]


def plain_torch(history, steps):
    """The seconds that the whole recipe takes, and the objective that `steps` of it reach."""
    recipe = peers.TorchRecipe(resampled(history, 0, 20_000))
    recipe.step()
    took = sum(seconds(recipe.step) for _ in range(steps))
    with torch.no_grad():
        losses = [recipe.loss(resampled(history, key, TEST_PATHS // 10)) for key in range(1, 11)]
    return took * RECIPE_STEPS / steps, 100**2 * np.mean(losses)


def whole_job(history, torch_steps):
    with fresh_server() as server:
        request = on_data(server, PAPER_JOB | {"regularisation": "none", "refits": 0}, history)
        ours = median_seconds(lambda: server.run(request))
        scenarios = {"block_size": BLOCK_SIZE, "test_paths": TEST_PATHS}
        own = server.run(request | {"scenarios": scenarios})["resampled"]["objective"]
        peak = peak_gigabytes(server)
    theirs, reached = plain_torch(history, torch_steps)
    print(
        f"The paper's method with a holdout, POST to results: {ours:.2f} s, objective {own:,.0f}."
    )
    print(f"{RECIPE_STEPS:,} plain torch steps: {theirs:.0f} s, from timing {torch_steps:,}.")
    print(f"Their objective after {torch_steps:,}: {reached:,.0f}.")
    print(f"Ratio: {theirs / ours:.0f}x (target: 100x, to a lower objective).")
    print(f"Peak memory of the runner at a million test paths: {peak:.2f} GB (target: 1).")
    return theirs / ours >= 100 and own < reached and peak < 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-steps", type=int, default=RECIPE_STEPS)
    history, steps = paper_history(), parser.parse_args().torch_steps
    sys.exit(0 if whole_job(history, steps) else "A target was missed.")


if __name__ == "__main__":
    main()
