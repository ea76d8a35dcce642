"""The best constant weights under the leverage cap: what a policy must beat to show skill."""

import numpy as np
import torch
from scipy.optimize import LinearConstraint, minimize

from outpace.errors import DivergedError
from outpace.rcnn.problem import Problem, Stream, long_part, paths_within
from outpace.rcnn.strategy import Strategy
from outpace.rollout.autograd import roll_out
from outpace.rollout.cpu import Rollout
from outpace.rollout.layout import FEATURES, Architecture, Floats, Head

_PATHS = 8192
_BYTES = 2**27


def as_strategy(problem: Problem, weights: Floats) -> Strategy:
    """A network with no hidden layer and nothing but biases, so the one wealth step runs it."""
    architecture = Architecture(len(weights), (), Head.DIRECT)
    parameters = np.pad(weights[:, None], [(0, 0), (FEATURES, 0)]).ravel()
    return Strategy(architecture, parameters, problem.calendar)


def fit_constant_mix(problem: Problem) -> Floats:
    """Sequential quadratic programming over long and short parts, on one fixed set of paths."""
    count = paths_within(problem.scenarios, _BYTES, _PATHS)
    paths = problem.scenarios.draw(problem.key(Stream.TRAINING), count)
    assets, max_short = problem.architecture.assets, problem.architecture.max_long - 1
    signs = np.repeat([1.0, -1.0], assets)[: 2 * assets if max_short else assets]

    def net(parts: Floats) -> Floats:
        return np.asarray((parts * signs).reshape(-1, assets).sum(axis=0))

    def log_loss(parts: Floats) -> tuple[float, Floats]:
        """On a log scale, so that one tolerance serves every size of loss."""
        mix = as_strategy(problem, net(parts))
        parameters = torch.tensor(mix.parameters, dtype=torch.float32, requires_grad=True)
        wealths = roll_out(parameters, Rollout(mix.architecture, mix.calendar, paths))
        value = torch.log(problem.loss(*wealths).double().mean() + 1e-12)
        slopes = torch.autograd.grad(value, parameters)[0].view(assets, -1)[:, -1].double()
        if not slopes.isfinite().all():
            raise DivergedError
        return value.item(), np.resize(slopes.numpy(), len(signs)) * signs

    start = np.zeros(len(signs))
    start[:assets] = problem.benchmark_as_held
    limits = [LinearConstraint(signs, 1, 1), LinearConstraint(signs < 0, ub=max_short)]
    fitted = minimize(
        log_loss,
        start,
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * len(signs),
        constraints=limits if max_short else limits[:1],
        options={"ftol": 1e-5, "maxiter": 200},
    )
    return _exactly_feasible(net(fitted.x), max_short)


def _exactly_feasible(weights: Floats, max_short: float) -> Floats:
    """Removes the solver's rounding."""
    weights = np.where(np.abs(weights) < 1e-9, 0, weights)
    short = min(-np.minimum(weights, 0).sum(), max_short)
    return (1 + short) * long_part(weights) - short * long_part(-weights)
