"""Checks a device against the CPU, on a small job that uses every kernel and nearly every stage."""

import numpy as np
import torch

from outpace.arrays import Floats
from outpace.compute.launch import on_device
from outpace.data.samples import EXAMPLE_JOB, SAMPLES
from outpace.rcnn.constant_mix import benchmark_as_held
from outpace.rcnn.network import PolicyNetwork, starting_parameters
from outpace.rcnn.plan import Plan, make_plan
from outpace.rcnn.problem import ControlProblem
from outpace.specs.base import Processor
from outpace.specs.rcnn import RcnnRequest

_PATHS = 200  # Several tiles, the last of them part full.
_TOLERANCES = {"returns": 1e-5, "wealth": 1e-4, "gradient": 5e-3}
"""As shares of the largest value. Rounding can put a path on the other side of a kink."""

_PLAIN = EXAMPLE_JOB | {"horizon_years": 2, "holdout_fraction": 0}
_LONG_ONLY = _PLAIN | {
    "constraints": {},
    "built_in_signals": ["trend"],
    "objective": {"type": "mean_variance", "risk_aversion": 1},
}
_EVERYTHING = _PLAIN | {
    "rebalances_per_year": 4,
    "constraints": {"max_long": 1.3, "max_weight": 0.8},
    "initial_weights": {"market": 0.6, "bills": 0.4},
    "costs": {"trading_bps": 20, "borrow_bps": 30, "management_bps": 10},
    "cash_flows": {"per_year": 10},
    "signals": ["bills"],
    "regularisation": {"shrinkage": 0.5, "mean_noise": 1},
    "network": {"hidden": [6, 5]},
}


def disagreement(device: Processor) -> str | None:
    """What `device` computes differently from the CPU, if anything."""
    for job in _PLAIN, _LONG_ONLY, _EVERYTHING:
        request = RcnnRequest.model_validate(job)
        plan = make_plan(request, SAMPLES[str(request.data.dataset)].panel())
        found, expected = _figures(plan, device), _figures(plan, "cpu")
        for (name, tolerance), own, right in zip(_TOLERANCES.items(), found, expected, strict=True):
            error = np.abs(own - right).max() / np.abs(right).max()
            if not error <= tolerance:
                return f"the {name} by {error:.2g} of the largest value"
    return None


@torch.enable_grad()
def _figures(plan: Plan, device: Processor) -> list[Floats]:
    """In the order of `_TOLERANCES`."""
    problem = ControlProblem.of(plan, plan.source, device)
    start = starting_parameters(
        problem.architecture, benchmark_as_held(problem), np.random.default_rng(0)
    )
    network = PolicyNetwork(problem.rollout, on_device(start, device))
    paths = problem.training.sampler.draw(1, _PATHS)
    _, gradient = network.loss_and_gradient(problem.loss, paths)
    figures = paths.returns, network.run(paths).wealth, gradient
    return [each.detach().cpu().numpy() for each in figures]
