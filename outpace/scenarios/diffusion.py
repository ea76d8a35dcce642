"""Correlated geometric Brownian motions with Kou's jumps, sampled exactly."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from outpace.arrays import Floats
from outpace.errors import InvalidRequestError, json_pointer, require_among
from outpace.specs.assumptions import Assumptions
from outpace.specs.scenarios import AssetModel, Jumps, Parametric


@dataclass(frozen=True)
class Market:
    """The log return of each column over one step: `drift` + `loadings` @ normals + jumps."""

    drift: Floats
    loadings: Floats
    jumps: tuple[Jumps | None, ...]
    years: float

    @classmethod
    def of(cls, given: Parametric, columns: Sequence[str], years: float) -> "Market":
        """For steps of `years`, of a model that `with_assumptions` has completed."""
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
        rates = np.array([cast(float, each.mu) - _jump_growth(each.jumps) for each in models])
        rates -= sigmas**2 / 2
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


def with_assumptions(given: Parametric, assumptions: Assumptions | None) -> Parametric:
    """The model with each `mu` and `sigma` that gives a stated return and volatility."""
    stated = assumptions.names if assumptions else []
    require_among(stated, given.assets, "scenarios.assets", "/assumptions")
    assets = {
        name: _assumed(name, each, assumptions) if assumptions else each
        for name, each in given.assets.items()
    }
    for name in (name for name, each in assets.items() if each.mu is None):
        raise InvalidRequestError(
            f"Give {name} a mu, or a return in assumptions.annual_returns.",
            json_pointer("scenarios", "assets", name, "mu"),
        )
    return given.model_copy(update={"assets": assets})


def _assumed(name: str, model: AssetModel, assumptions: Assumptions) -> AssetModel:
    """A stated volatility is that of the log returns, jumps included."""
    mu, sigma, (jump_mean, jump_variance) = model.mu, model.sigma, _log_jumps(model.jumps)
    if (volatility := assumptions.volatilities.get(name)) is not None:
        if volatility**2 < jump_variance:
            raise InvalidRequestError(
                f"The jumps of {name} alone have a volatility of {jump_variance**0.5:.3g}.",
                json_pointer("assumptions", "volatilities", name),
            )
        sigma = math.sqrt(volatility**2 - jump_variance)
    if name in assumptions.annual_returns:
        mu = math.log1p(assumptions.annual_returns[name])
        if assumptions.basis == "compound":
            mu += sigma**2 / 2 + _jump_growth(model.jumps) - jump_mean
    return model.model_copy(update={"mu": mu, "sigma": sigma})


def _log_jumps(jumps: Jumps | None) -> tuple[float, float]:
    """The mean and the variance that the jumps add to a year's log return."""
    if jumps is None:
        return 0, 0
    up, down = jumps.rate * jumps.p_up, jumps.rate * (1 - jumps.p_up)
    mean = up / jumps.eta_up - down / jumps.eta_down
    return mean, 2 * (up / jumps.eta_up**2 + down / jumps.eta_down**2)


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
