"""One network of the deep portfolio paper at a time, in plain torch."""

import math
from itertools import pairwise

import torch

from outpace.deep.networks import STEPS, learning_rate


def objective(predicted, weights, outputs, row_weights, penalty):
    """Equations 1 and 2 on standardised data: squared error plus the penalised weights."""
    error = row_weights @ (predicted - outputs).square().mean(1) / row_weights.sum()
    *inner, last = (weight.square().sum() for weight in weights)
    return error + penalty * (sum(inner) + last / outputs.shape[1])


def standardised(values):
    return torch.tensor((values - values.mean(0)) / values.std(0), dtype=torch.float32)


def fit_one(inputs, outputs, row_weights, penalty, hidden):
    """Returns the objective reached, with the product's steps and schedule."""
    x, y, rows = standardised(inputs), standardised(outputs), torch.tensor(row_weights).float()
    layers = [torch.nn.Linear(*sizes) for sizes in pairwise([x.shape[1], *hidden, y.shape[1]])]
    for layer in layers[:-1]:
        torch.nn.init.ones_(layer.bias)
    network = torch.nn.Sequential(
        *[each for layer in layers for each in (layer, torch.nn.ReLU())][:-1]
    )
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99))
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = learning_rate(step) / math.sqrt(1 + x.shape[1] / 10)
        loss = objective(network(x), [layer.weight for layer in layers], y, rows, penalty)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return loss.item()
