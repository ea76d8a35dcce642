"""Random rollouts, each of which can be run by the kernel and by the oracle."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from hypothesis import strategies as st

from outpace.compute.tiles import LANES
from outpace.mandate.cash_flows import Funding
from outpace.mandate.costs import CostRates
from outpace.mandate.limits import read_limits
from outpace.mandate.region import find_region
from outpace.rollout import calendar as calendars
from outpace.rollout.autograd import roll_out
from outpace.rollout.layout import FLOW, TARGET, Architecture, Head
from outpace.rollout.passes import Rollout
from outpace.scenarios.paths import Paths
from outpace.specs.mandate import Constraints
from tests.oracles import fund


def as_paths(returns, dtype=np.float64, device="cpu"):
    """From (steps, columns, paths)."""
    steps, columns, count = returns.shape
    padded = np.pad(returns.astype(dtype), [(0, 0), (0, 0), (0, -count % LANES)])
    tiled = padded.reshape(steps, columns, -1, LANES).transpose(2, 0, 1, 3)
    return Paths(torch.tensor(np.ascontiguousarray(tiled)).to(device), count)


def plain_calendar(steps, features=3, dt=1.0, opening=1.0, flows=0.0, beta=0.03):
    funding = Funding(1.0, opening, np.zeros(steps + 1) + flows)
    return calendars.build(
        dt * np.arange(steps + 1), funding, beta, np.array([-0.04, 0.05]), 12, features
    )


def random_limits(random, assets, max_long):
    """Limits that some random weights meet, often exactly, and sometimes from both sides."""
    names, short = (
        [f"a{asset}" for asset in range(assets)],
        random.choice([0, 0.5, 1]) * (max_long - 1),
    )
    sides = random.permutation(assets) < random.integers(1, max(assets, 2))
    short *= not sides.all()
    point = random.uniform(0.1, 1, assets)
    point = np.where(
        sides, (1 + short) * point / point[sides].sum(), -short * point / (point[~sides].sum() or 1)
    )

    def around(value, sign):
        return value + sign * random.choice([0, 0.02, 0.3])

    given = {"max_long": max_long, "groups": {}}
    for sign, field in (-1, "min_weight"), (1, "max_weight"):
        given[field] = {
            name: around(at, sign)
            for name, at in zip(names, point, strict=True)
            if random.random() < 0.5
        }
    for group in range(random.integers(3)):
        members = random.permutation(assets)[: random.integers(1, assets + 1)]
        total = point[members].sum()
        bounds = {"min_weight": around(total, -1), "max_weight": around(total, 1)}
        given["groups"][f"g{group}"] = {"assets": [names[at] for at in members], **bounds}
    if random.random() < 0.5:
        given["shortable"] = [name for name, at in zip(names, point, strict=True) if at < 0]
    return names, Constraints(**given)


@dataclass
class Case:
    rollout: Rollout
    parameters: np.ndarray
    returns: np.ndarray  # (steps, assets + 1 + signals, paths)
    d_wealth: np.ndarray
    d_deviations: np.ndarray

    def kernel(self, dtype, device="cpu"):
        theta = torch.tensor(self.parameters.astype(dtype)).to(device).requires_grad_()
        ran = roll_out(theta, self.rollout, as_paths(self.returns, dtype, device))
        return self._differentiate(theta, ran.wealth, ran.benchmark, ran.deviations, ran.final)

    def mean_deviation(self, rows, dtype, device="cpu"):
        """The loss and the gradient from one launch, and from the oracle."""
        theta, paths = (
            torch.tensor(self.parameters.astype(dtype)).to(device),
            as_paths(self.returns, dtype, device),
        )
        loss, gradient = self.rollout.mean_deviation(theta, paths, rows)
        shares = np.zeros_like(self.d_deviations)
        shares[:rows] = 1 / paths.count
        *_, deviations, expected = replace(
            self, d_wealth=0 * self.d_wealth, d_deviations=shares
        ).oracle()
        return (loss.item(), gradient.cpu().numpy()), ((shares * deviations).sum(), expected)

    def turnover(self, dtype, device="cpu"):
        """The turnover and its gradient from the kernel, and from the oracle."""
        theta = torch.tensor(self.parameters.astype(dtype)).to(device)
        found = self.rollout.turnover_and_gradient(theta, as_paths(self.returns, dtype, device))
        theta, *_, turnover = self._in_torch()
        expected = turnover, *torch.autograd.grad(turnover, theta)
        return [[each.detach().cpu().numpy() for each in pair] for pair in (found, expected)]

    def oracle(self):
        theta, *wealths, _ = self._in_torch()
        targets = torch.tensor(self.rollout.calendar[:, TARGET])
        deviations = fund.deviations(*wealths, targets, 1 / 12)
        return self._differentiate(theta, *wealths, deviations, wealths[0][-1])

    def _in_torch(self):
        network, calendar, costs = (
            self.rollout.architecture,
            self.rollout.calendar,
            self.rollout.costs,
        )
        theta, layers, start = torch.tensor(self.parameters, requires_grad=True), [], 0
        for rows, columns in network.layer_shapes:
            matrix = theta[start : start + rows * columns].view(rows, columns)
            layers.append((matrix[:, :-1], matrix[:, -1]))
            start += rows * columns
        p_max = 1 if network.head is Head.SOFTMAX else network.max_long
        region = network.region and {
            name: torch.tensor(each) for name, each in vars(network.region).items()
        }
        returns, benchmark, signals = torch.tensor(self.returns).mT.split(
            [network.assets, 1, network.signals], -1
        )

        def policy(step, wealth, benchmark, holdings):
            date = {
                name: torch.tensor(calendar[step, at]) for name, at in calendars.COLUMNS.items()
            }
            inputs = fund.features(date, wealth, benchmark, signals[step])
            return fund.decide(layers, inputs, holdings if network.banded else None, p_max, region)

        rates = (torch.tensor(each, dtype=torch.float64) for each in vars(costs).values())
        return theta, *fund.roll_out(
            policy,
            returns,
            benchmark[..., 0],
            self.rollout.opening,
            torch.tensor(self.rollout.initial_weights),
            calendar[:, FLOW],
            1 / 12,
            *rates,
        )

    def _differentiate(self, theta, wealth, benchmark, deviations, final):
        d_wealth, d_deviations = (
            torch.tensor(each).to(wealth) for each in (self.d_wealth, self.d_deviations)
        )
        loss = (
            (wealth * d_wealth).sum()
            + (deviations * d_deviations).sum()
            + (final * d_wealth[0]).sum()
        )
        found = wealth, benchmark, deviations, *torch.autograd.grad(loss, theta)
        return [each.detach().cpu().numpy() for each in found]


def make_case(seed, assets, hidden, max_long, steps, paths, volatility, limit=1e4, extras=()):
    random = np.random.default_rng(seed)
    region = None
    if "limits" in extras:
        names, limits = random_limits(random, assets, max_long)
        region = find_region(read_limits(limits, names))
    signals = 2 * ("signals" in extras)
    network = Architecture.of_policy(
        assets, tuple(hidden), max_long, signals, "bands" in extras, region
    )
    costs = CostRates(
        random.uniform(0, 0.02, assets) * ("trading" in extras),
        random.uniform(0, 0.1, assets) * ("fees" in extras),
        0.02 * ("fees" in extras),
    )
    flows, opening = random.uniform(-0.45, 0.3, steps + 1) * ("flows" in extras), 1.0
    if "empty start" in extras:
        flows[:2], opening = (0, 1), 0.0
    beta = None if "no benchmark" in extras else 0.03
    calendar = calendars.limited(
        plain_calendar(steps, network.features, 1 / 12, opening, flows, beta), -limit, limit
    )
    returns = np.expm1(random.normal(0, volatility, (steps, assets + 1 + signals, paths)))
    parameters = random.normal(0, 0.7, network.parameter_count)
    if network.banded:  # Narrow enough for some holdings to lie outside.
        network.layers(parameters)[-1][-assets:, -1] -= 3
    held = random.dirichlet(np.ones(assets)) if "holdings" in extras and opening else 0.0
    return Case(
        Rollout(network, calendar, costs, opening, held),
        parameters,
        returns,
        random.normal(size=(steps + 1, paths)),
        random.normal(size=(4, paths)),
    )


SHAPES = {
    "seed": st.integers(0, 2**32),
    "assets": st.integers(1, 9),
    "hidden": st.lists(st.integers(1, 12), max_size=3),
    "max_long": st.sampled_from([1, 1.0001, 1.3, 3]),
}
RUNS = {
    **SHAPES,
    "steps": st.integers(1, 12),
    "paths": st.sampled_from([1, 2, LANES - 1, LANES, LANES + 1, 3 * LANES + 17]),
    "limit": st.sampled_from([1e4, 0.5]),
}
EXTRAS = (
    "limits",
    "signals",
    "bands",
    "holdings",
    "trading",
    "fees",
    "flows",
    "empty start",
    "no benchmark",
)


def assert_close(found, expected, tolerance):
    for ours, theirs in zip(found, expected, strict=True):
        scale = max(np.abs(theirs).max(), 1)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * scale)
