"""The stationary block bootstrap (Algorithm A.1), compounded to the rebalancing dates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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
from outpace.compute.streams import path_seed, random_bits
from outpace.compute.tiles import LANES
from outpace.compute.vectors import compound, copy_rows, dot
from outpace.compute.work_items import WorkItem, own_memory, own_rows
from outpace.scenarios.blocks import next_row, restart_threshold
from outpace.scenarios.paths import Paths, untile

_NOISE_STREAM = 0x5555_5555_5555_5555  # Sets the key of the means apart from that of the rows.
_RESIDUAL_STREAM = 2**40  # Past any period's number.
_REPLICATE_SPACING = 2**40  # Past any path's number.


@dataclass(frozen=True)
class Residuals:
    """Shocks that are resampled apart from the rows of a history, in blocks of their own.

    No return that they are added to falls below `floor`.
    """

    rows: Floats
    block_size: float
    floor: float = -1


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
        device: Where the paths are drawn and kept.
        mean_noise: If given, each path adds this matrix times its own normals to every return.
        residuals: If given, the returns in `history` are expected ones, and a last column holds
            the scale at which a row of these is added to them.
        replicate: Bootstraps with different numbers draw unrelated paths from one key.
    """

    history: Floats
    assets: int
    benchmark: Floats
    block_size: float
    dates: Integers
    device: str = "cpu"
    mean_noise: Floats | None = None
    residuals: Residuals | None = None
    replicate: int = 0

    @property
    def width(self) -> int:
        """Columns of a path: the assets, the benchmark and the signals."""
        signals = self.history.shape[1] - len(self.benchmark) - (self.residuals is not None)
        return self.assets + 1 + int(signals)

    @property
    def bytes_per_path(self) -> int:
        return 4 * (len(self.dates) - 1) * self.width

    def draw(self, key: int, count: int, first: int = 0) -> Paths:
        """Paths `first` to `first + count` of the random stream `key`."""
        return self._alone.draw(key, count, first)

    def histories(self, key: int, count: int, first: int = 0) -> Floats:
        """Paths as long as the history and in its form: (count, periods, returns and signals)."""
        columns, periods = len(self.benchmark), len(self.history)
        whole = replace(self, assets=columns, dates=np.arange(periods + 1), device="cpu")
        drawn = untile(whole.draw(key, count, first).returns.numpy(), count)
        return np.delete(drawn, columns, axis=1).transpose(2, 0, 1)

    @cached_property
    def _alone(self) -> "Bootstraps":
        return Bootstraps([self])


class Bootstraps:
    """Draws a set of paths from each of several bootstraps, in one launch.

    They differ only in their histories, block sizes, order of columns and replicate numbers. Each
    set is what that bootstrap would draw alone.
    """

    def __init__(self, members: Sequence[Bootstrap]) -> None:
        first, device = members[0], members[0].device
        self.bytes_per_path = len(members) * first.bytes_per_path
        self._assets, self._width, self._device = first.assets, first.width, device
        residuals = [each.residuals or Residuals(np.empty((1, 0)), 1) for each in members]
        self._histories = _stacked([each.history for each in members], QUAD, device)
        self._residuals = _stacked([each.rows for each in residuals], QUAD, device)
        self._floors = on_device(np.array([each.floor for each in residuals]), device)
        self._benchmarks = on_device(np.array([each.benchmark for each in members]), device)
        noise = [
            np.empty((0, 0)) if each.mean_noise is None else each.mean_noise for each in members
        ]
        self._noise = _stacked(noise, 1, device)
        blocks = [
            (
                len(each.history),
                restart_threshold(each.block_size),
                restart_threshold(own.block_size),
            )
            for each, own in zip(members, residuals, strict=True)
        ]
        starts = [[[each.replicate * _REPLICATE_SPACING]] for each in members]
        self._blocks, self._starts, self._dates = (
            torch.tensor(each, dtype=torch.int64).to(device)
            for each in (blocks, starts, first.dates)
        )

    def draw(self, key: int, count: int, first: int = 0) -> Paths:
        """In each set, paths `first` to `first + count` of the random stream `key`."""
        paths = (self._starts + path_numbers(count, first, self._device)).flatten(0, 1)
        returns = large_empty(self._histories, len(paths), len(self._dates) - 1, self._width, LANES)
        launch(
            _draw_returns,
            returns,
            self._histories,
            self._residuals,
            self._floors,
            self._benchmarks,
            self._blocks,
            self._dates,
            self._shifts(key, paths),
            paths,
            scratch_memory(returns, 3 * self._histories.shape[2]),
            (np.uint64(key), self._assets),
        )
        return Paths(returns, count, len(self._histories))

    def _shifts(self, key: int, paths: Tensor) -> Tensor:
        """What each path adds to a period's returns: (tiles, columns or 0, LANES)."""
        sets, columns, factors = self._noise.shape
        if not columns:
            return self._noise.new_empty(len(paths), 0, LANES)
        drawn = normals(key ^ _NOISE_STREAM, paths, factors)
        return self._noise.repeat_interleave(len(paths) // sets, 0).bmm(drawn)


def _stacked(tables: list[Floats], multiple: int, device: str) -> Tensor:
    """Padded with zeros to one shape, whose width is a multiple of `multiple`."""
    rows, columns = np.max([each.shape for each in tables], axis=0)
    stacked = np.zeros((len(tables), rows, columns + -columns % multiple), np.float32)
    for padded, table in zip(stacked, tables, strict=True):
        padded[: len(table), : table.shape[1]] = table
    return on_device(stacked, device)


@stage
def _draw_returns(
    item: WorkItem,
    returns: Floats,
    histories: Floats,
    residuals: Floats,
    floors: Floats,
    benchmarks: Floats,
    blocks: Integers,
    dates: Integers,
    shifts: Floats,
    paths: Integers,
    memory: Floats,
    settings: tuple[np.uint64, int],
) -> None:
    """A step carries the signals of its first row."""
    (key, assets), own = settings, item.tile // (len(returns) // len(histories))
    width, columns, out_width = histories.shape[2], benchmarks.shape[1], returns.shape[2]
    length, signals = blocks[own, 0], out_width - assets - 1
    seed, totals = path_seed(key, paths, item), own_memory(memory, item)
    latest, shocks = skip(totals, width), skip(totals, 2 * width)
    row, shock_row, shock_seed = (
        filled(seed, 0),
        filled(seed, 0),
        random_bits(seed, _RESIDUAL_STREAM),
    )
    for step in range(len(dates) - 1):
        start, stop = dates[step], dates[step + 1]
        for period in range(start, stop):
            drawn = latest if period > start else totals
            row = next_row(row, seed, period, blocks[own, 1], length)
            gather(numbers(histories[own]), width, row, drawn)
            if residuals.shape[2]:
                shock_row = next_row(shock_row, shock_seed, period, blocks[own, 2], length)
                gather(numbers(residuals[own]), residuals.shape[2], shock_row, shocks)
                _add_scaled(drawn, shocks, columns, columns + signals, floors[own])
            if period > start:
                compound(totals, latest, columns)
        _shift(totals, own_rows(shifts, item), shifts.shape[1], stop - start)
        out = skip(own_rows(returns, item), step * out_width)
        copy_rows(totals, out, assets)
        out[assets] = dot(numbers(benchmarks[own]), totals, columns)
        copy_rows(skip(totals, columns), skip(out, assets + 1), signals)


@stage
def _add_scaled(drawn: Rows, shocks: Rows, columns: int, scale: int, floor: float) -> None:
    for column in range(columns):
        drawn[column] = maximum(drawn[column] + drawn[scale] * shocks[column], floor)


@stage
def _shift(totals: Rows, shifts: Rows, columns: int, periods: int) -> None:
    for column in range(columns):
        totals[column] = maximum(totals[column] + periods * shifts[column], -1.0)
