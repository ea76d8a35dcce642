"""Correlated geometric Brownian motions with Kou's jumps, sampled exactly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outpace.arrays import Floats
from outpace.errors import InvalidRequestError
from outpace.specs.scenarios import Jumps, Parametric


@dataclass(frozen=True)
class Market:
    """The log return of each column over one step: `drift` + `loadings` @ normals + jumps."""

    drift: Floats
    loadings: Floats
    jumps: tuple[Jumps | None, ...]
    years: float

    @classmethod
    def of(cls, given: Parametric, columns: Sequence[str], years: float) -> "Market":
        models = [given.assets[name] for name in columns]
        sigmas = np.array([model.sigma for model in models])
        risky = sorted(name for name in columns if given.assets[name].sigma)
        values, vectors = np.linalg.eigh(_correlations(given, risky))
        if (values < -1e-9).any():
            raise InvalidRequestError(
                "No assets have these correlations: their matrix is not positive semidefinite.",
                "/scenarios/correlations",
            )
        loadings = np.zeros((len(columns), len(risky)))
        loadings[[columns.index(name) for name in risky]] = vectors * np.sqrt(
            values.clip(0) * years
        )
        rates = np.array([model.mu - _jump_growth(model.jumps) for model in models]) - sigmas**2 / 2
        return cls(
            rates * years, sigmas[:, None] * loadings, tuple(model.jumps for model in models), years
        )

    def returns(self, random: np.random.Generator, rows: int, width: int) -> Floats:
        """A sample of independent simple returns, (rows, columns, width), without torch."""
        normals = random.standard_normal((rows, self.loadings.shape[1], width), np.float32)
        logs = self.loadings.astype(np.float32) @ normals + self.drift.astype(np.float32)[:, None]
        for places, sizes in self.draw_jumps(random, rows, width):
            np.add.at(logs.reshape(-1), places, sizes)
        return np.asarray(np.expm1(logs))

    def draw_jumps(
        self, random: np.random.Generator, rows: int, width: int
    ) -> Iterator[tuple[NDArray[np.int64], Floats]]:
        """For each column that jumps: flat places in (rows, columns, width), and log sizes."""
        for column, jumps in enumerate(self.jumps):
            if jumps:
                # Given their total, the jumps of Poisson processes fall anywhere with equal chance.
                count = random.poisson(jumps.rate * self.years * rows * width)
                upwards = random.random(count) < jumps.p_up
                means = np.where(upwards, 1 / jumps.eta_up, -1 / jumps.eta_down)
                sizes = (means * random.standard_exponential(count)).astype(np.float32)
                row, lane = np.divmod(random.integers(rows * width, size=count), width)
                yield (row * len(self.jumps) + column) * width + lane, sizes


def _jump_growth(jumps: Jumps | None) -> float:
    """The yearly growth that the jumps add, which the drift gives back."""
    if jumps is None:
        return 0
    up, down = jumps.eta_up / (jumps.eta_up - 1), jumps.eta_down / (jumps.eta_down + 1)
    return jumps.rate * (jumps.p_up * up + (1 - jumps.p_up) * down - 1)


def _correlations(given: Parametric, names: list[str]) -> Floats:
    matrix, position = np.eye(len(names)), {name: index for index, name in enumerate(names)}
    for one, row in given.correlations.items():
        for other, value in row.items():
            mirrored = 1 if one == other else given.correlations.get(other, {}).get(one, value)
            if one not in given.assets or other not in given.assets or mirrored != value:
                raise InvalidRequestError(
                    f"The correlation of {one} and {other} must name two of scenarios.assets, "
                    "and be the same both ways.",
                    "/scenarios/correlations",
                )
            if one in position and other in position:
                matrix[position[one], position[other]] = matrix[position[other], position[one]] = (
                    value
                )
    return matrix
