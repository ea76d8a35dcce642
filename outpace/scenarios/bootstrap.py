"""The stationary block bootstrap (Algorithm A.1), compounded to the rebalancing dates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from outpace.arrays import Floats, Integers
from outpace.compute.gather import QUAD, gather
from outpace.compute.jit import stage
from outpace.compute.lanes import filled, maximum
from outpace.compute.launch import large_empty, launch, on_device, scratch_memory
from outpace.compute.normals import normals, path_numbers
from outpace.compute.rows import Rows, numbers, skip
from outpace.compute.streams import path_seed
from outpace.compute.tiles import LANES
from outpace.compute.vectors import compound, copy_rows, dot
from outpace.compute.work_items import WorkItem, own_memory, own_rows
from outpace.scenarios.blocks import next_row, resample_rows, restart_threshold
from outpace.scenarios.paths import Paths

_NOISE_STREAM = 0x5555_5555_5555_5555  # Sets the key of the means apart from that of the rows.


@dataclass(frozen=True)
class Bootstrap:
    """Paths made of blocks of whole rows of a history, which is treated as a circle.

    Attributes:
        history: (periods, columns) with no gaps: simple returns, then any signals, each on the row
            that it informs.
        assets: How many of the leading columns may be held.
        benchmark: Its weight in each column of returns. It rebalances when the portfolio does.
        block_size: Mean length of the geometrically distributed blocks, in periods.
        dates: Periods elapsed at each rebalancing date and at the horizon, starting from 0.
        mean_noise: If given, each path adds this matrix times its own normals to every return.
        device: Where the paths are drawn and kept.
    """

    history: Floats
    assets: int
    benchmark: Floats
    block_size: float
    dates: Integers
    device: str = "cpu"
    mean_noise: Floats | None = None

    @property
    def width(self) -> int:
        return self.assets + 1 + int(self.history.shape[1]) - len(self.benchmark)

    @property
    def bytes_per_path(self) -> int:
        return 4 * (len(self.dates) - 1) * self.width

    def draw(self, key: int, count: int, first: int = 0) -> Paths:
        """Paths `first` to `first + count` of the random stream `key`."""
        history, benchmark, dates = self._tables
        paths = path_numbers(count, first, self.device)
        returns = large_empty(history, len(paths), len(dates) - 1, self.width, LANES)
        launch(
            _draw_returns,
            returns,
            history,
            benchmark,
            dates,
            self._shifts(key, paths),
            paths,
            scratch_memory(returns, 2 * history.shape[1]),
            (np.uint64(key), restart_threshold(self.block_size), self.assets),
        )
        return Paths(returns, count)

    def redraw_history(self, key: int, count: int) -> list["Bootstrap"]:
        """Bootstraps of `count` histories that might have been, each as long as this one.

        Both stages cut blocks. Each cuts less often, so that together they cut as often as one.
        """
        outer = 2 * self.block_size
        inner = 2 * self.block_size - 1  # (1 - 1/outer) (1 - 1/inner) = 1 - 1/block_size
        orders = resample_rows(len(self.history), outer, key, count)
        return [replace(self, history=self.history[order], block_size=inner) for order in orders]

    def _shifts(self, key: int, paths: Tensor) -> Tensor:
        """What each path adds to a period's returns: (tiles, columns or 0, LANES)."""
        if self._noise is None:
            return paths.new_empty(len(paths), 0, LANES, dtype=torch.float32)
        drawn = normals(key ^ _NOISE_STREAM, paths, self._noise.shape[1])
        return torch.bmm(self._noise.expand(len(paths), -1, -1), drawn)

    @cached_property
    def _noise(self) -> Tensor | None:
        return None if self.mean_noise is None else on_device(self.mean_noise, self.device)

    @cached_property
    def _tables(self) -> tuple[Tensor, Tensor, Tensor]:
        padded = np.pad(self.history, [(0, 0), (0, -self.history.shape[1] % QUAD)])
        dates = torch.tensor(self.dates, dtype=torch.int64).to(self.device)
        return on_device(padded, self.device), on_device(self.benchmark, self.device), dates


@stage
def _draw_returns(
    item: WorkItem,
    returns: Floats,
    history: Floats,
    benchmark: Floats,
    dates: Integers,
    shifts: Floats,
    paths: Integers,
    memory: Floats,
    settings: Any,
) -> None:
    """A step carries the signals of its first row."""
    key, threshold, assets = settings
    (length, width), columns, out_width = history.shape, len(benchmark), returns.shape[2]
    seed, totals = path_seed(key, paths, item), own_memory(memory, item)
    row, latest = filled(seed, 0), skip(totals, width)
    for step in range(len(dates) - 1):
        start, stop = dates[step], dates[step + 1]
        for period in range(start, stop):
            row = next_row(row, seed, period, threshold, length)
            gather(numbers(history), width, row, latest if period > start else totals)
            if period > start:
                compound(totals, latest, columns)
        _shift(totals, own_rows(shifts, item), shifts.shape[1], stop - start)
        out = skip(own_rows(returns, item), step * out_width)
        copy_rows(totals, out, assets)
        out[assets] = dot(numbers(benchmark), totals, columns)
        copy_rows(skip(totals, columns), skip(out, assets + 1), out_width - assets - 1)


@stage
def _shift(totals: Rows, shifts: Rows, columns: int, periods: int) -> None:
    for column in range(columns):
        totals[column] = maximum(totals[column] + periods * shifts[column], -1.0)
