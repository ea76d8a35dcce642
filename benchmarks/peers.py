"""The paper's loss and gradient as people write it in JAX and in plain torch."""

import jax
import jax.numpy as jnp
import numpy as np
import torch

from tests.oracles import paper

STEPS, DT, BETA, P_MAX = 120, 1 / 12, 0.03, 1.3
BENCHMARK = np.array([0.7, 0, 0.3, 0], np.float32)


def jax_gradient(returns):
    """`jit` and `scan`, with paths last, JAX's faster layout. `returns` is (steps, 4, paths)."""
    random = np.random.default_rng(0)
    shapes = (10, 3), (10, 1), (3, 10), (3, 1)
    parameters = [jnp.asarray(random.normal(0, 0.3, shape), jnp.float32) for shape in shapes]
    times = jnp.arange(STEPS) * DT
    inputs = times, jnp.asarray(returns), jnp.einsum("a,sap->sp", BENCHMARK, returns)

    def loss(parameters, inputs):
        hidden_weight, hidden_bias, last_weight, last_bias = parameters

        def step(state, period):
            (wealth, benchmark), (time, rates, benchmark_rate) = state, period
            features = jnp.stack([jnp.full_like(wealth, time / 10), wealth, benchmark])
            outputs = (
                last_weight @ jax.nn.sigmoid(hidden_weight @ features + hidden_bias) + last_bias
            )
            u = 1 - P_MAX + (2 * P_MAX - 1) * jax.nn.sigmoid(outputs)
            v = jnp.vstack([u, 1 - u.sum(0)])
            long = jnp.maximum(jnp.maximum(v, 0).sum(0), P_MAX)
            weights = v * jnp.where(v > 0, P_MAX / long, (1 - P_MAX) / (1 - long))
            wealth = jnp.maximum(wealth * (1 + (weights * rates).sum(0)), 0)
            benchmark = benchmark * (1 + benchmark_rate)
            miss = jnp.minimum(wealth - jnp.exp(BETA * (time + DT)) * benchmark, 0)
            return (wealth, benchmark), (miss**2).mean() * DT

        ones = jnp.ones(returns.shape[-1])
        return jax.lax.scan(step, (ones, ones), inputs)[1].sum()

    compiled = jax.jit(jax.value_and_grad(loss))
    return lambda: jax.block_until_ready(compiled(parameters, inputs))


def torch_training_step(returns, batch=1000):
    """One Adam step on a random batch, in eager float32. `returns` is (steps, paths, 4)."""
    returns = torch.tensor(returns)
    network = torch.nn.Sequential(
        torch.nn.Linear(3, 10), torch.nn.Sigmoid(), torch.nn.Linear(10, 3)
    )
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01)

    def policy(step, wealth, benchmark):
        features = torch.stack([torch.full_like(wealth, step / STEPS), wealth, benchmark], -1)
        return paper.scaled(paper.extended(network(features), P_MAX), P_MAX)

    def step():
        rates = returns[:, torch.randint(returns.shape[1], (batch,))]
        wealths = paper.roll_out(policy, rates, rates @ torch.tensor(BENCHMARK))
        optimiser.zero_grad()
        paper.cumulative_loss(*wealths, BETA, DT).mean().backward()
        optimiser.step()

    return step
