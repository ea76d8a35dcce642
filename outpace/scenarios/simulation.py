"""Paths of a parametric market, drawn on the device."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from outpace.arrays import Floats
from outpace.compute.launch import on_device
from outpace.compute.normals import normals, path_numbers
from outpace.compute.tiles import LANES
from outpace.scenarios.diffusion import Market
from outpace.scenarios.paths import Paths, draw_in_groups, group_size


@dataclass(frozen=True)
class Simulation:
    """Paths of a market whose first `assets` columns may be held.

    `mirrored` paths come in antithetic pairs, which takes noise out of a gradient. Tests do not use
    them, because a standard error counts on independent paths.
    """

    market: Market
    assets: int
    benchmark: Floats
    steps: int
    mirrored: bool = False
    device: str = "cpu"

    @property
    def bytes_per_path(self) -> int:
        return 4 * self.steps * (3 * len(self.benchmark) + 1)

    def draw(self, key: int, count: int, first: int = 0) -> Paths:
        """Paths `first` to `first + count` of the random stream `key`."""
        size = group_size(self.bytes_per_path)
        return draw_in_groups(partial(self._draw_group, key, size), size, count, first)

    def _draw_group(self, key: int, size: int, group: int) -> Tensor:
        """Only the jumps, which are few, come from the CPU."""
        drift, loadings, benchmark = self._tables
        shocks = self._shocks(key, path_numbers(size, group * size, self.device))
        rows, random = len(shocks), np.random.default_rng([key, group])
        logs = torch.baddbmm(drift, loadings.expand(rows, -1, -1), shocks)
        for places, sizes in self.market.draw_jumps(random, rows, LANES):
            places_here = torch.tensor(places).to(self.device)
            logs.view(-1).index_put_((places_here,), on_device(sizes, self.device), accumulate=True)
        drawn = logs.expm1_()
        mixed = torch.bmm(benchmark.expand(rows, 1, -1), drawn)
        returns = torch.cat([drawn[:, : self.assets], mixed], dim=1)
        return returns.view(-1, self.steps, *returns.shape[1:])

    def _shocks(self, key: int, paths: Tensor) -> Tensor:
        """(tiles * steps, factors, LANES). Mirrored, each tile's halves are opposite."""
        tiles, factors = len(paths), self.market.loadings.shape[1]
        rows = tiles * self.steps
        if not self.mirrored:
            return normals(key, paths, self.steps * factors).view(rows, factors, LANES)
        drawn = normals(key, paths, -(-self.steps * factors // 2)).flatten(1)
        half = drawn[:, : self.steps * factors * LANES // 2].reshape(rows, factors, LANES // 2)
        return torch.cat([half, -half], dim=2)

    @cached_property
    def _tables(self) -> list[Tensor]:
        tables = self.market.drift[:, None], self.market.loadings, self.benchmark
        return [on_device(each, self.device) for each in tables]
