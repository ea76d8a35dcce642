"""Correlated geometric Brownian motions with Kou's jumps, sampled exactly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outpace.errors import InvalidRequestError
from outpace.rollout.layout import LANES, Floats, Paths, aligned_empty, tiles_for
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

    def returns(
        self, random: np.random.Generator, rows: int, width: int, mirrored: bool = False
    ) -> Floats:
        """Simple returns, (rows, columns, width): independent, unless `mirrored`."""
        drawn = width // 2 if mirrored else width
        normals = random.standard_normal((rows, self.loadings.shape[1], drawn), np.float32)
        normals = np.concatenate([normals, -normals], axis=-1) if mirrored else normals
        logs = self.loadings.astype(np.float32) @ normals + self.drift.astype(np.float32)[:, None]
        for column, jumps in enumerate(self.jumps):
            if jumps:
                # Given their total, the jumps of Poisson processes fall anywhere with equal chance.
                count = random.poisson(jumps.rate * self.years * rows * width)
                means = np.where(
                    random.random(count) < jumps.p_up, 1 / jumps.eta_up, -1 / jumps.eta_down
                )
                sizes = (means * random.standard_exponential(count)).astype(np.float32)
                places = np.divmod(random.integers(rows * width, size=count), width)
                np.add.at(logs[:, column], places, sizes)
        return np.asarray(np.expm1(logs, out=logs))


@dataclass(frozen=True)
class Diffusion:
    """Paths of a market whose first `assets` columns may be held.

    `mirrored` paths come in antithetic pairs, which takes noise out of a gradient. Tests do not use
    them, because a standard error counts on independent paths.
    """

    market: Market
    assets: int
    benchmark: Floats
    steps: int
    mirrored: bool = False

    @property
    def bytes_per_path(self) -> int:
        return 4 * self.steps * (3 * len(self.benchmark) + 1)

    def draw(self, key: int, count: int, first: int = 0) -> Paths:
        """`count` paths, independent of those of any other `key` or `first`."""
        tiles = tiles_for(count)
        drawn = self.market.returns(
            np.random.default_rng([key, first]), tiles * self.steps, LANES, self.mirrored
        )
        returns = aligned_empty((len(drawn), self.assets + 1, LANES), np.float32)
        returns[:, :-1], returns[:, -1] = (
            drawn[:, : self.assets],
            self.benchmark.astype(np.float32) @ drawn,
        )
        return Paths(returns.reshape(tiles, self.steps, -1, LANES), count)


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
