"""The paper's loss and gradient as people write it in JAX and in plain torch."""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import torch

from tests.oracles import paper

STEPS, DT, BETA, P_MAX = 120, 1 / 12, 0.03, 1.3
LOWEST, HIGHEST, TRADING, BORROW = -0.2, 0.8, 0.002, 0.003
BENCHMARK = np.array([0.7, 0, 0.3, 0], np.float32)


def jax_gradient(returns, hidden=(10,), dt=DT, extras=False, terminal=False):
    """`jit` and `scan`, with paths last, JAX's faster layout. `returns` is (steps, assets, paths).

    It feeds the network the raw state, and so does a little less than Outpace. With `extras` it
    has a signal, sees its holdings, keeps each weight within bounds and pays to trade and borrow.
    With `terminal`, only the last date's shortfall counts.
    """
    steps, assets, paths = returns.shape
    random = np.random.default_rng(0)
    sizes = (4 + assets, *hidden, assets + 1) if extras else (3, *hidden, assets - 1)
    layers = [
        [jnp.asarray(random.normal(0, 0.3, (height, each)), jnp.float32) for each in (width, 1)]
        for width, height in pairwise(sizes)
    ]
    returns = jnp.asarray(returns)
    inputs = jnp.arange(steps) * dt, returns, returns.mean(1), returns[:, :1] if extras else None

    def loss(layers, inputs):
        def step(state, period):
            (wealth, benchmark, holdings), (time, rates, benchmark_rate, signal) = state, period
            features = jnp.stack([jnp.full_like(wealth, time / 10), wealth, benchmark])
            if extras:
                outputs = _network(layers, jnp.vstack([features, signal, holdings]))
                wealth, holdings = _bounded_step(outputs, wealth, holdings, rates, dt)
            else:
                weights = _relaxed(_network(layers, features))
                wealth = jnp.maximum(wealth * (1 + (weights * rates).sum(0)), 0)
            benchmark = benchmark * (1 + benchmark_rate)
            miss = jnp.minimum(wealth - jnp.exp(BETA * (time + dt)) * benchmark, 0)
            return (wealth, benchmark, holdings), None if terminal else (miss**2).mean() * dt

        ones, holdings = jnp.ones(paths), jnp.zeros((assets, paths)) if extras else None
        (wealth, benchmark, _), misses = jax.lax.scan(step, (ones, ones, holdings), inputs)
        if terminal:
            return (jnp.minimum(wealth - np.exp(BETA * steps * dt) * benchmark, 0) ** 2).mean()
        return misses.sum()

    compiled = jax.jit(jax.value_and_grad(loss))
    return lambda: jax.block_until_ready(compiled(layers, inputs))


def _network(layers, units):
    for weight, bias in layers:
        units = jax.nn.sigmoid(weight @ units + bias)
    return units


def _relaxed(sigmoids):
    bounded = 1 - P_MAX + (2 * P_MAX - 1) * sigmoids
    return _capped(jnp.vstack([bounded, 1 - bounded.sum(0)]))


def _capped(weights):
    long = jnp.maximum(jnp.maximum(weights, 0).sum(0), P_MAX)
    return weights * jnp.where(weights > 0, P_MAX / long, (1 - P_MAX) / (1 - long))


def _bounded_step(sigmoids, wealth, holdings, rates, dt):
    aims = LOWEST + (HIGHEST - LOWEST) * sigmoids[:-1]
    excess = aims.sum(0) - 1
    room = jnp.where(excess > 0, aims - LOWEST, HIGHEST - aims)
    aims -= excess * room / room.sum(0)
    weights = _capped(aims + sigmoids[-1] * (holdings - holdings.sum(0) * aims))
    paid = (TRADING * jnp.abs(weights - holdings) + BORROW * dt * jnp.maximum(-weights, 0)).sum(0)
    grown = weights * (1 + rates)
    return jnp.maximum(wealth * (grown.sum(0) - paid), 0), grown / grown.sum(0)


class TorchRecipe:
    """Adam on random batches, in eager float32. Returns are (steps, paths, 4)."""

    def __init__(self, returns, batch=1000):
        torch.manual_seed(0)
        self._returns, self._batch = torch.tensor(returns), batch
        self._network = torch.nn.Sequential(
            torch.nn.Linear(3, 10), torch.nn.Sigmoid(), torch.nn.Linear(10, 3)
        )
        self._optimiser = torch.optim.Adam(self._network.parameters(), lr=0.01)

    def loss(self, returns):
        """For a fund that starts at 1."""
        rates = torch.as_tensor(returns)
        wealths = paper.roll_out(self._policy, rates, rates @ torch.tensor(BENCHMARK))
        return paper.cumulative_loss(*wealths, BETA, DT).mean()

    def step(self):
        batch = self._returns[:, torch.randint(self._returns.shape[1], (self._batch,))]
        self._optimiser.zero_grad()
        self.loss(batch).backward()
        self._optimiser.step()

    def _policy(self, step, wealth, benchmark):
        features = torch.stack([torch.full_like(wealth, step / STEPS), wealth, benchmark], -1)
        return paper.scaled(paper.extended(self._network(features), P_MAX), P_MAX)
