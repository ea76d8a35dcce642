"""The paper's shape against JAX and plain torch, and the runner's memory.

python -m benchmarks.speed [--torch-steps 10000]
"""

import argparse
import sys
import time

import numpy as np
import torch

from benchmarks import peers
from benchmarks.service import fresh_server, on_data, peak_gigabytes
from benchmarks.timing import median_seconds
from outpace.data.frames import from_frame
from outpace.jobs import reproducible
from outpace.rcnn.constant_mix import benchmark_as_held
from outpace.rcnn.network import PolicyNetwork, starting_parameters
from outpace.rcnn.plan import make_plan
from outpace.rcnn.problem import Problem
from outpace.specs.data import ReadOptions
from outpace.specs.rcnn import RcnnRequest
from tests.market_data import PAPER_JOB, paper_history

BATCHES = 64, 128, 256, 512, 1024, 2048, 4096, 20_000
RECIPE_STEPS = 10_000


def random_returns(history, paths):
    rows = np.random.default_rng(0).integers(len(history), size=(peers.STEPS, paths))
    return history.to_numpy(np.float32)[rows]


def our_gradient(history, paths):
    """As training computes it: through the torch module, the objective and autograd."""
    plan = make_plan(RcnnRequest(**PAPER_JOB), from_frame(history, ReadOptions(values="returns")))
    problem = Problem.pose(plan, plan.history, plan.block_size)
    start = starting_parameters(
        problem.architecture, benchmark_as_held(problem), np.random.default_rng(0)
    )
    network = PolicyNetwork(problem.rollout, start)
    batch = problem.scenarios.draw(0, paths)
    return lambda: torch.autograd.grad(problem.loss(*network(batch)).mean(), network.theta)


def gradients(history):
    print("| Batch | Outpace, ns a path-step | JAX, ns a path-step |\n|---|---|---|")
    ours, theirs = {}, {}
    for paths in BATCHES:
        scale = 1e9 / (paths * peers.STEPS)
        with reproducible():
            ours[paths] = scale * median_seconds(our_gradient(history, paths))
        returns = random_returns(history, paths).transpose(0, 2, 1)
        theirs[paths] = scale * median_seconds(peers.jax_gradient(returns))
        print(f"| {paths:,} | {ours[paths]:.1f} | {theirs[paths]:.1f} |", flush=True)
    ratio = min(theirs.values()) / ours[1024]
    print(f"\nAt training's batch of 1,024, {ratio:.1f}x as fast as JAX at its best (target: 5x).")
    return ratio >= 5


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
    met = [whole_job(history, steps), gradients(history)]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
