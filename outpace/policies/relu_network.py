"""A fitted ReLU network in the units of the data, and its reading as options."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outpace.arrays import Floats
from outpace.specs.deep_result import Option

_DEAD = 1e-12


@dataclass(frozen=True, eq=False)
class ReluNetwork:
    """Each layer is a matrix whose last column is the bias. The last layer is linear."""

    layers: list[Floats]

    def __call__(self, inputs: Floats) -> Floats:
        """(rows, inputs) to (rows, outputs)."""
        *hidden, last = self.layers
        for layer in hidden:
            inputs = np.maximum(inputs @ layer[:, :-1].T + layer[:, -1], 0)
        return np.asarray(inputs @ last[:, :-1].T + last[:, -1])


def as_options(network: ReluNetwork, inputs: Sequence[str]) -> tuple[float, list[Option]]:
    """The cash and the options whose payoffs add up to a network with one output.

    A unit max(w . x + b, 0) is |w| calls on the portfolio w / |w|, struck at -b / |w|. Where that
    portfolio is net short, it is written as the put on the opposite one.
    """
    *hidden, last = network.layers
    options, sizes = [], np.ones(len(inputs))
    for depth, layer in enumerate(hidden, 1):
        exposures = layer[:, :-1] * sizes
        sizes = np.maximum(np.abs(exposures).sum(axis=1), _DEAD)
        notionals = last[0, :-1] * sizes if depth == len(hidden) else np.zeros(len(sizes))
        names = [f"layer{depth}.unit{unit}" for unit in range(1, len(layer) + 1)]
        for unit, name in enumerate(names):
            side = 1 if exposures[unit].sum() >= 0 else -1
            weights = side * exposures[unit] / sizes[unit]
            options.append(
                Option(
                    name=name,
                    type="call" if side > 0 else "put",
                    weights=dict(zip(inputs, weights.tolist(), strict=True)),
                    strike=-side * layer[unit, -1] / sizes[unit],
                    notional=notionals[unit],
                )
            )
        inputs = names
    return float(last[0, -1]), options
