"""The paper's model in plain torch, equation by equation. It shares no code with the product."""

import torch

EPSILON = 0.05


def feed_forward(layers, x):
    """(3.3), with each hidden sigmoid centred as 2 sigmoid(2x) - 1."""
    *hidden, (last_weight, last_bias) = layers
    for weight, bias in hidden:
        x = 2 * torch.sigmoid(2 * (x @ weight.T + bias)) - 1
    return x @ last_weight.T + last_bias


def extended(h, p_max):
    alpha = p_max + EPSILON
    u = (1 - alpha) + (2 * alpha - 1) * torch.sigmoid(h)  # (3.5)
    return torch.cat([u, 1 - u.sum(-1, keepdim=True)], -1)  # (3.6)


def scaled(v, p_max):
    long = v.clamp(min=0).sum(-1, keepdim=True).clamp(min=p_max)  # (3.7)
    return v.clamp(min=0) * p_max / long + v.clamp(max=0) * (1 - p_max) / (1 - long)


def roll_out(policy, returns, benchmark_returns):
    """(5.7), floored at 0. `returns` is (steps, paths, assets); `policy(step, W, benchmark W)`."""
    wealth = [torch.ones_like(benchmark_returns[0])]
    benchmark = [torch.ones_like(benchmark_returns[0])]
    for step, (rates, benchmark_rate) in enumerate(zip(returns, benchmark_returns, strict=True)):
        weights = policy(step, wealth[-1], benchmark[-1])
        wealth.append(torch.relu((weights * (1 + rates)).sum(-1) * wealth[-1]))
        benchmark.append(torch.relu((1 + benchmark_rate) * benchmark[-1]))
    return torch.stack(wealth), torch.stack(benchmark)


def cumulative_loss(wealth, benchmark, beta, dt, two_sided=False):
    """(5.3), or (5.2), on each path."""
    times = dt * torch.arange(len(wealth), dtype=wealth.dtype)[:, None]
    miss = wealth - torch.exp(beta * times) * benchmark
    return ((miss if two_sided else miss.clamp(max=0)) ** 2).sum(0) * dt
