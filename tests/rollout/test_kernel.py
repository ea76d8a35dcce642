"""The kernel against the plain float64 torch version of the paper."""

from dataclasses import dataclass

import numba
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from outpace.rcnn import calendar as calendars
from outpace.rcnn.network import right_inverse
from outpace.rollout.autograd import roll_out
from outpace.rollout.cpu import Rollout, allocate
from outpace.rollout.layout import LANES, Architecture, Head, Paths, pad_paths
from tests.oracles import paper


@dataclass
class Case:
    architecture: Architecture
    parameters: np.ndarray
    calendar: np.ndarray
    returns: np.ndarray  # (steps, assets + 1, paths)
    d_wealth: np.ndarray

    def kernel(self, dtype):
        steps, columns, count = self.returns.shape
        tiled = pad_paths(self.returns, dtype).reshape(steps, columns, -1, LANES)
        paths = Paths(np.ascontiguousarray(tiled.transpose(2, 0, 1, 3)), count)
        theta = torch.tensor(self.parameters.astype(dtype), requires_grad=True)
        return self._differentiate(
            theta, *roll_out(theta, Rollout(self.architecture, self.calendar, paths))
        )

    def oracle(self):
        theta, layers, start = torch.tensor(self.parameters, requires_grad=True), [], 0
        for rows, columns in self.architecture.layer_shapes:
            matrix = theta[start : start + rows * columns].view(rows, columns)
            layers.append((matrix[:, :-1], matrix[:, -1]))
            start += rows * columns
        p_max = self.architecture.max_long if self.architecture.head is Head.RELAXED else 1

        def policy(step, wealth, benchmark):
            date = {name: self.calendar[step, column] for name, column in calendars.COLUMNS.items()}
            outputs = paper.feed_forward(layers, paper.features(date, wealth, benchmark))
            return paper.activation(outputs, p_max)

        returns = torch.tensor(self.returns).transpose(1, 2)
        return self._differentiate(
            theta, *paper.roll_out(policy, returns[..., :-1], returns[..., -1])
        )

    def _differentiate(self, theta, wealth, benchmark):
        (gradient,) = torch.autograd.grad((wealth * torch.tensor(self.d_wealth)).sum(), theta)
        return wealth.detach().numpy(), benchmark.numpy(), gradient.numpy()


def make_case(seed, assets, hidden, max_long, steps, paths, volatility, limit=1e4):
    random = np.random.default_rng(seed)
    architecture = Architecture.of_policy(assets, tuple(hidden), max_long)
    returns = np.expm1(random.normal(0, volatility, (steps, assets + 1, paths)))
    calendar = calendars.build(np.arange(steps + 1) / 12, 0.03, returns[:, -1].ravel(), 12)
    calendar = calendars.limited(calendar, -limit, limit)
    parameters = random.normal(0, 0.7, architecture.parameter_count)
    return Case(architecture, parameters, calendar, returns, random.normal(size=(steps + 1, paths)))


shapes = {
    "seed": st.integers(0, 2**32),
    "assets": st.integers(1, 9),
    "hidden": st.lists(st.integers(1, 12), max_size=3),
    "max_long": st.sampled_from([1, 1.0001, 1.3, 3]),
}
cases = {
    **shapes,
    "steps": st.integers(1, 12),
    "paths": st.sampled_from([1, 2, LANES - 1, LANES, LANES + 1, 3 * LANES + 17]),
    "limit": st.sampled_from([1e4, 0.5]),
}


def assert_close(found, expected, tolerance):
    for ours, theirs in zip(found, expected, strict=True):
        scale = max(np.abs(theirs).max(), 1)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * scale)


@given(st.builds(make_case, **cases, volatility=st.sampled_from([0.04, 0.6])))
def test_float64_matches_the_paper(case):
    assert_close(case.kernel(np.float64), case.oracle(), 1e-9)


@given(st.builds(make_case, **cases, volatility=st.just(0.04)))
def test_float32_matches_the_paper(case):
    found, expected = case.kernel(np.float32), case.oracle()
    assert_close(found[:2], expected[:2], 1e-5)
    assert_close(found[2:], expected[2:], 1e-3)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-3)])
def test_ruin_is_final_and_has_the_right_gradient(dtype, tolerance):
    case = make_case(1, assets=3, hidden=[5], max_long=3, steps=8, paths=150, volatility=0.5)
    found = case.kernel(dtype)
    ruined = found[0] == 0
    assert 0.1 < ruined[-1].mean() < 0.9
    assert (ruined[1:] >= ruined[:-1]).all()
    assert_close(found, case.oracle(), tolerance)


def test_a_ruined_benchmark_leaves_everything_finite():
    case = make_case(2, assets=3, hidden=[4], max_long=1.3, steps=5, paths=10, volatility=0.04)
    case.returns[1, -1] = -1.2
    found = case.kernel(np.float32)
    assert (found[1][2:] == 0).all()
    assert_close(found, case.oracle(), 1e-3)


def test_the_thread_count_changes_no_bit():
    case = make_case(3, assets=4, hidden=[10], max_long=1.3, steps=24, paths=700, volatility=0.04)
    threads, threaded = numba.get_num_threads(), case.kernel(np.float32)
    numba.set_num_threads(1)
    try:
        assert_close(case.kernel(np.float32), threaded, 0)
    finally:
        numba.set_num_threads(threads)


@given(
    **shapes, size=st.sampled_from([0.1, 1, 1e3]), dtype=st.sampled_from([np.float32, np.float64])
)
def test_every_allocation_is_feasible(seed, assets, hidden, max_long, size, dtype):
    case = make_case(seed, assets, hidden, max_long, steps=1, paths=5, volatility=0.04)
    money = np.array([0, 1e-18, 1e-6, 0.5, 1, 1.01, 3, 1e6, 1e18], dtype)
    wealth, benchmark = (each.ravel() for each in np.meshgrid(money, money))
    _, weights = allocate(
        case.architecture, size * case.parameters, case.calendar[:1], wealth, benchmark
    )
    slack = 50 * np.finfo(dtype).eps
    np.testing.assert_allclose(weights.sum(axis=0), 1, rtol=0, atol=slack)
    assert (np.maximum(weights, 0).sum(axis=0) <= max_long + slack).all()
    assert max_long > 1 or (weights >= 0).all()


@given(
    seed=shapes["seed"], assets=st.integers(2, 9), max_long=shapes["max_long"], used=st.floats(0, 1)
)
def test_the_activation_undoes_its_right_inverse(seed, assets, max_long, used):
    random, short = np.random.default_rng(seed), used * (max_long - 1)
    wanted = (1 + short) * random.dirichlet(np.ones(assets)) - short * random.dirichlet(
        np.ones(assets)
    )
    architecture = Architecture.of_policy(assets, (), max_long)
    parameters = np.zeros(architecture.parameter_count)
    architecture.layers(parameters)[0][:, -1] = right_inverse(architecture, wanted)
    calendar = calendars.build(np.arange(2.0), 0, np.zeros(2), 1)
    _, weights = allocate(architecture, parameters, calendar[:1], np.ones(1), np.ones(1))
    np.testing.assert_allclose(weights[:, 0], wanted, atol=1e-9)


def test_a_short_squeeze_ruins_for_good():
    """Weights 1.3 and -0.3 meet returns of -50% and +150%."""
    architecture = Architecture(2, (), Head.DIRECT)
    returns = np.array([[-0.5, 1.5, 0], [1, 0, 0]])[:, :, None]
    calendar = calendars.build(np.arange(3.0), 0, np.zeros(2), 1)
    parameters = np.array([0, 0, 0, 1.3, 0, 0, 0, -0.3])
    wealth, _, gradient = Case(architecture, parameters, calendar, returns, np.ones((3, 1))).kernel(
        float
    )
    assert wealth.ravel().tolist() == [1, 0, 0]
    assert not gradient.any()


def test_arrays_of_the_wrong_shape_never_reach_the_unchecked_kernel():
    case = make_case(4, assets=3, hidden=[4], max_long=1.3, steps=3, paths=2, volatility=0.04)
    case.parameters = case.parameters[1:]
    with pytest.raises(ValueError, match="parameters do not fit"):
        case.kernel(np.float32)
    case.calendar = case.calendar[:2]
    with pytest.raises(ValueError, match="paths do not fit"):
        case.kernel(np.float32)
