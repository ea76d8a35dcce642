"""One loss and gradient against JAX at its best batch size, and two threads against one.

python -m benchmarks.gradients [--device cuda] [SHAPE ...]
"""

import argparse
import sys
from dataclasses import dataclass

import jax
import numba
import numpy as np

from benchmarks import made_up, peers
from benchmarks.timing import median_seconds, side_by_side
from outpace.compute.launch import on_device
from outpace.compute.threads import reproducible
from outpace.data.frames import from_frame
from outpace.rcnn.constant_mix import benchmark_as_held
from outpace.rcnn.network import PolicyNetwork, starting_parameters
from outpace.rcnn.plan import make_plan
from outpace.rcnn.problem import ControlProblem
from outpace.rcnn.training import batch_size
from outpace.specs.data import ReadOptions
from outpace.specs.rcnn import RcnnRequest

JAX_BATCHES = {"cpu": [2**power for power in range(5, 13)], "cuda": [2**10, 2**14, 2**17]}
MOST_RETURNS = {"cpu": 2**24, "cuda": 2**28}


@dataclass(frozen=True)
class Shape:
    assets: int = 4
    years: int = 10
    frequency: int = 12
    hidden: tuple[int, ...] = (10,)
    extras: bool = False
    terminal: bool = False
    target: float = 2

    @property
    def steps(self):
        return self.years * self.frequency


SHAPES = {
    "paper": Shape(target=8),
    "2-assets": Shape(assets=2),
    "12-assets": Shape(assets=12),
    "49-assets": Shape(assets=49),
    "200-assets": Shape(assets=200),
    "two-layers-of-32": Shape(hidden=(32, 32)),
    "30-years": Shape(years=30),
    "5-years-daily": Shape(years=5, frequency=252),
    "costs-bounds-signal": Shape(extras=True),
    "terminal-objective": Shape(terminal=True),
}


def our_gradient(shape, device, paths=None):
    """The call that training makes; and the batch size."""
    history = made_up.market(shape.assets, shape.frequency)
    job = made_up.job_on(
        history,
        horizon_years=shape.years,
        rebalances_per_year=shape.frequency,
        network={"hidden": shape.hidden},
        **made_up.EXTRAS if shape.extras else {},
        **{"objective": {"type": "terminal_shortfall", "beta": 0.03}} if shape.terminal else {},
    )
    panel = from_frame(history, ReadOptions(values="returns", periods_per_year=shape.frequency))
    plan = make_plan(RcnnRequest(**job), panel)
    problem = ControlProblem.of(plan, plan.source, device)
    start = starting_parameters(
        problem.architecture, benchmark_as_held(problem), np.random.default_rng(0)
    )
    network = PolicyNetwork(problem.rollout, on_device(start, device))
    batch = problem.training.sampler.draw(0, paths or batch_size(problem))

    def gradient():
        return network.loss_and_gradient(problem.loss, batch)[1].cpu()

    return gradient, batch.count


def best_of_jax(shape, device):
    """Its gradient at the batch size that takes the least time a path, and that size."""
    history, tried = made_up.market(shape.assets, shape.frequency).to_numpy(np.float32), []
    for paths in JAX_BATCHES[device]:
        if paths * shape.steps * shape.assets > MOST_RETURNS[device]:
            break
        rows = np.random.default_rng(0).integers(len(history), size=(shape.steps, paths))
        returns = history[rows].transpose(0, 2, 1)
        gradient = peers.jax_gradient(
            returns, shape.hidden, 1 / shape.frequency, shape.extras, shape.terminal
        )
        tried.append((median_seconds(gradient, 0.2, 3) / paths, paths, gradient))
    _, paths, gradient = min(tried)
    return gradient, paths


def on_threads(count, action):
    def act():
        before = numba.get_num_threads()
        numba.set_num_threads(count)
        action()
        numba.set_num_threads(before)

    return act


def compare(name, device):
    """On the CPU, at training's batch size. On a GPU, at JAX's best, which fills the card."""
    shape = SHAPES[name]
    theirs, their_paths = best_of_jax(shape, device)
    ours, our_paths = our_gradient(shape, device, their_paths if device == "cuda" else None)
    threads = [1, 2] if device == "cpu" and numba.get_num_threads() > 1 else []
    own, peer, *by_threads = side_by_side(ours, theirs, *(on_threads(n, ours) for n in threads))
    own, peer = 1e9 * own / (our_paths * shape.steps), 1e9 * peer / (their_paths * shape.steps)
    gain = by_threads[0] / by_threads[1] if threads else float("nan")
    print(
        f"| {name} | {own:.3g} at {our_paths:,} | {peer:,.4g} at {their_paths:,} "
        f"| {peer / own:.1f}x | {gain:.2f}x |",
        flush=True,
    )
    if device == "cuda":
        return peer / own >= 2
    return peer / own >= shape.target and not (name == "paper" and gain < 1.7)


def compare_all(names, device):
    print("| Shape | Outpace, ns a path-step | JAX | Ratio | Two threads over one |")
    print("|---|---|---|---|---|")
    with reproducible(), jax.default_device(jax.devices(device)[0]):
        met = [compare(name, device) for name in names]
    return all(met)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=", ".join(SHAPES))
    parser.add_argument("--device", choices=JAX_BATCHES, default="cpu")
    given = parser.parse_args()
    sys.exit(0 if compare_all(given.shapes or SHAPES, given.device) else "A target was missed.")


if __name__ == "__main__":
    main()
