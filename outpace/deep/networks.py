"""Fits many small ReLU networks as one batched problem.

Each is too small to keep torch busy, so folds, penalties, sizes and resamples share every step.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch.optim.adam import adam

from outpace.arrays import Floats
from outpace.compute.launch import on_device
from outpace.deep.window import spread
from outpace.policies.relu_network import ReluNetwork
from outpace.progress import Progress

STEPS = 300
LEARNING_RATE = 0.1

_REPORT_STEPS = 20
_MOST_ACTIVATIONS = {"cpu": 2**22, "cuda": 2**26}
_FIRST_BIAS = 1.0  # Units start switched on, so that none is dead before it has learnt anything.


@dataclass(frozen=True)
class Batch:
    """One network for each of `inputs` and each member: a row of `row_weights` with its penalty.

    With inputs and outputs standardised, a member minimises its weighted mean squared error plus
    its penalty times the squared weights (the paper's equations 1 and 2 in Lagrangian form).

    Attributes:
        inputs: Each (rows, any width).
        outputs: (rows, outputs), shared by all.
        row_weights: (inputs or 1, members, rows).
        penalties: (inputs or 1, members).
    """

    inputs: Sequence[Floats]
    outputs: Floats
    row_weights: Floats
    penalties: Floats
    hidden: Sequence[int]
    seed: int
    device: str = "cpu"


def fit_networks(batch: Batch, progress: Progress) -> list[list[ReluNetwork]]:
    """By input, then by member. `progress` hears the members' mean squared error."""
    groups, (members, rows) = len(batch.inputs), batch.row_weights.shape[1:]
    row_weights = np.broadcast_to(batch.row_weights, (groups, members, rows))
    penalties = np.broadcast_to(batch.penalties, (groups, members))
    at_once = max(_MOST_ACTIVATIONS[batch.device] // (members * rows * sum(batch.hidden)), 1)
    networks = []
    for first in range(0, groups, at_once):
        part = slice(first, first + at_once)
        together = replace(
            batch,
            inputs=batch.inputs[part],
            row_weights=row_weights[part],
            penalties=penalties[part],
        )
        share = progress.part(first / groups, min(part.stop / groups, 1), "fitting")
        networks += _fit_together(together, share)
    return networks


def _fit_together(batch: Batch, progress: Progress) -> list[list[ReluNetwork]]:
    inputs, row_weights, penalties = batch.inputs, batch.row_weights, batch.penalties
    tensor = partial(on_device, device=batch.device)
    # Narrower inputs are padded with zeros. Dividing by the root of the width lets one learning
    # rate serve every width; the penalty is on the weights as they act, so it is divided too.
    widths = np.array([each.shape[1] for each in inputs])
    padded = np.zeros((len(inputs), widths.max(), len(batch.outputs)))
    for group, each in enumerate(inputs):
        padded[group, : widths[group]] = _standardised(each).T / math.sqrt(widths[group])
    x, y = tensor(padded), tensor(_standardised(batch.outputs))
    shares = tensor(row_weights / row_weights.sum(axis=-1, keepdims=True))[:, :, None]
    decays = [
        penalties / widths[:, None],
        *[penalties] * (len(batch.hidden) - 1),
        penalties / y.shape[1],
    ]

    layers = _starting_layers([widths.max(), *batch.hidden, y.shape[1]], batch)
    _descend(layers, [tensor(2 * each)[..., None, None] for each in decays], x, y, shares, progress)
    fitted = [torch.cat(layer, -1).detach().cpu().double().numpy() for layer in layers]
    return [
        _in_units([layer[group] for layer in fitted], each, batch.outputs)
        for group, each in enumerate(inputs)
    ]


_Layer = tuple[torch.Tensor, torch.Tensor]
"""Weights (inputs, members, height, width) and biases (inputs, members, height, 1)."""


def _starting_layers(sizes: Sequence[int], batch: Batch) -> list[_Layer]:
    """Every member starts alike, so that only the data and the penalty set them apart."""
    layers = []
    for depth, (width, height) in enumerate(pairwise(sizes)):
        weights = np.random.default_rng([batch.seed, depth]).normal(size=(width, height)).T
        is_last = depth == len(sizes) - 2
        weights *= 0.1 if is_last else 1 / math.sqrt(width) if depth else 0.5
        biases = np.full((height, 1), 0 if is_last else _FIRST_BIAS)
        weight, bias = (
            on_device(each, batch.device).repeat(*batch.penalties.shape, 1, 1).requires_grad_()
            for each in (weights, biases)
        )
        layers.append((weight, bias))
    return layers


def _loss(
    layers: list[_Layer], x: torch.Tensor, y: torch.Tensor, shares: torch.Tensor
) -> torch.Tensor:
    """The members' mean squared errors, summed, less a constant.

    The square is expanded, so the outputs, which are as many as the stocks, are never formed.
    """
    (weight, bias), *deeper, last = layers
    units = torch.relu((weight.flatten(1, 2) @ x).unflatten(1, weight.shape[1:3]) + bias)
    for weight, bias in deeper:
        units = torch.relu(weight @ units + bias)
    units, matrix = torch.nn.functional.pad(units, (0, 0, 0, 1), value=1), torch.cat(last, -1).mT
    weighted = units * shares
    return (matrix * (weighted @ units.mT @ matrix - 2 * (weighted @ y))).sum() / y.shape[1]


def _descend(
    layers: list[_Layer],
    decays: list[torch.Tensor],
    x: torch.Tensor,
    y: torch.Tensor,
    shares: torch.Tensor,
    progress: Progress,
) -> None:
    """Full-batch Adam with a cosine decay. The function needs none of the class's slow imports."""
    parameters = [each for layer in layers for each in layer]
    means, squares = ([torch.zeros_like(each) for each in parameters] for _ in range(2))
    counts = [x.new_zeros(()) for _ in parameters]
    constant, members = (shares @ y.square().mean(1)).sum(), shares.shape[:2].numel()
    for step in range(STEPS):
        loss = _loss(layers, x, y, shares)
        if step % _REPORT_STEPS == 0:
            progress.report(step / STEPS, (loss + constant).item() / members)
        gradients = [each.contiguous() for each in torch.autograd.grad(loss, parameters)]
        with torch.no_grad():
            for gradient, weight, decay in zip(
                gradients[::2], parameters[::2], decays, strict=True
            ):
                gradient.addcmul_(weight, decay)
            adam(
                parameters,
                gradients,
                means,
                squares,
                [],
                counts,
                fused=True,
                lr=learning_rate(step),
                beta1=0.9,
                beta2=0.99,
                eps=1e-8,
                weight_decay=0,
                amsgrad=False,
                maximize=False,
            )


def learning_rate(step: int) -> float:
    """Rises over the first 20 steps, and falls to 0 along a cosine."""
    return LEARNING_RATE * min((step + 1) / 20, 1) * (1 + math.cos(math.pi * step / STEPS)) / 2


def _in_units(layers: list[Floats], inputs: Floats, outputs: Floats) -> list[ReluNetwork]:
    """Folds the scaling into each member's first and last layers."""
    first, *middle, last = layers
    width = inputs.shape[1]
    weights = first[..., :width] / (spread(inputs) * math.sqrt(width))
    first = np.dstack([weights, first[..., -1] - weights @ inputs.mean(axis=0)])
    last = last * outputs.std(axis=0)[:, None]
    last[..., -1] += outputs.mean(axis=0)
    return [ReluNetwork(list(member)) for member in zip(first, *middle, last, strict=True)]


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean(axis=0)) / spread(values))
