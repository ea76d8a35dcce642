"""The stationary block bootstrap (Algorithm A.1), compounded to the rebalancing dates."""

from dataclasses import dataclass, replace
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from outpace.rollout.jit import kernel, stage
from outpace.rollout.layout import LANES, Floats, Paths, aligned_empty, tiles_for

Integers = NDArray[np.integer[Any]]

# SplitMix64 (Steele, Lea and Flood 2014). Each draw is a function of the key, the path and the
# period, so a path is the same in whatever batch, and on whatever thread, it is drawn.
_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_MIXERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_HALF, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)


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
        mean_doubt: If given, each path adds this matrix times its own normals to every return.
    """

    history: Floats
    assets: int
    benchmark: Floats
    block_size: float
    dates: Integers
    mean_doubt: Floats | None = None

    @property
    def width(self) -> int:
        return self.assets + 1 + int(self.history.shape[1]) - len(self.benchmark)

    @property
    def bytes_per_path(self) -> int:
        return 4 * (len(self.dates) - 1) * self.width

    def draw(self, key: int, count: int, first: int = 0) -> Paths:
        """Paths `first` to `first + count` of the random stream `key`."""
        tiles = tiles_for(count)
        returns = aligned_empty((tiles, len(self.dates) - 1, self.width, LANES), np.float32)
        shifts = np.zeros((tiles, 0, LANES), np.float32)
        if self.mean_doubt is not None:
            random = np.random.default_rng([key, first])
            normals = random.standard_normal((tiles, self.mean_doubt.shape[1], LANES), np.float32)
            shifts = self.mean_doubt.astype(np.float32) @ normals
        _draw(
            np.ascontiguousarray(self.history, np.float32),
            self.benchmark.astype(np.float32),
            self.dates.astype(np.int64),
            _restart_threshold(self.block_size),
            np.uint64(key),
            first,
            shifts,
            returns,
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


def resample_rows(
    periods: int, block_size: float, key: int, count: int, length: int = 0
) -> NDArray[np.int64]:
    """The row numbers (count, length) of resamples of a history; by default at its own length."""
    length = length or periods
    row_numbers = np.arange(periods, dtype=np.float32)[:, None]
    shuffle = Bootstrap(row_numbers, 1, np.zeros(1), block_size, np.arange(length + 1))
    drawn = shuffle.draw(key, count).returns[:, :, 0]
    return drawn.transpose(0, 2, 1).reshape(-1, length)[:count].astype(np.int64)


def stream_key(seed: int, stream: int) -> int:
    """The key of one of the separate random streams that a seed gives."""
    return int(
        np.random.SeedSequence(seed, spawn_key=[int(stream)]).generate_state(1, np.uint64)[0]
    )


def _restart_threshold(block_size: float) -> np.uint64:
    return np.uint64(round(2**32 / block_size))


@stage
def _mix(state: np.uint64) -> np.uint64:
    state = (state ^ (state >> np.uint64(30))) * _MIXERS[0]
    state = (state ^ (state >> np.uint64(27))) * _MIXERS[1]
    return state ^ (state >> np.uint64(31))


@stage
def _advance(rows: Integers, seeds: Any, period: int, threshold: np.uint64, length: int) -> None:
    """Moves each path on a row, or with chance 1 / block_size to a new block anywhere."""
    for lane in range(LANES):
        draw = _mix(seeds[lane] + np.uint64(period) * _GAMMA)
        anywhere = np.uint32(((draw >> _HALF) * np.uint64(length)) >> _HALF)
        following = np.uint32(rows[lane] + 1) if rows[lane] + 1 < length else np.uint32(0)
        rows[lane] = anywhere if period == 0 or (draw & _LOW_HALF) < threshold else following


@stage
def _compound(totals: Floats, history: Floats, rows: Integers, first: bool) -> None:
    for column in range(len(totals)):
        if first:
            for lane in range(LANES):
                totals[column, lane] = history[rows[lane], column]
        else:
            for lane in range(LANES):
                rate = history[rows[lane], column]
                totals[column, lane] += rate + totals[column, lane] * rate


@stage
def _shift(totals: Floats, shifts: Floats, periods: int) -> None:
    for column in range(len(shifts)):
        for lane in range(LANES):
            shifted = totals[column, lane] + np.float32(periods) * shifts[column, lane]
            totals[column, lane] = max(shifted, np.float32(-1))


@stage
def _write_signals(out: Floats, history: Floats, rows: Integers, signals: int) -> None:
    for back in range(1, signals + 1):
        for lane in range(LANES):
            out[len(out) - back, lane] = history[rows[lane], history.shape[1] - back]


@stage
def _write_step(out: Floats, totals: Floats, benchmark: Floats, assets: int) -> None:
    for column in range(assets):
        for lane in range(LANES):
            out[column, lane] = totals[column, lane]
    for lane in range(LANES):
        out[assets, lane] = 0.0
    for column in range(len(totals)):
        weight = benchmark[column]
        for lane in range(LANES):
            out[assets, lane] += weight * totals[column, lane]


@stage
def _draw_tile(
    history: Floats,
    benchmark: Floats,
    dates: Integers,
    threshold: np.uint64,
    key: np.uint64,
    first: int,
    shifts: Floats,
    out: Floats,
) -> None:
    signals = history.shape[1] - len(benchmark)
    seeds, rows = np.empty(LANES, np.uint64), np.zeros(LANES, np.uint32)
    totals = np.empty((len(benchmark), LANES), np.float32)
    for lane in range(LANES):
        seeds[lane] = _mix(key + np.uint64(first + lane) * _GAMMA)
    for step in range(len(dates) - 1):
        for period in range(dates[step], dates[step + 1]):
            _advance(rows, seeds, period, threshold, len(history))
            _compound(totals, history, rows, period == dates[step])
            if signals and period == dates[step]:
                _write_signals(out[step], history, rows, signals)
        _shift(totals, shifts, dates[step + 1] - dates[step])
        _write_step(out[step], totals, benchmark, out.shape[1] - 1 - signals)


@kernel(parallel=True)
def _draw(
    history: Floats,
    benchmark: Floats,
    dates: Integers,
    threshold: np.uint64,
    key: np.uint64,
    first: int,
    shifts: Floats,
    returns: Floats,
) -> None:
    for tile in numba.prange(len(returns)):
        _draw_tile(
            history,
            benchmark,
            dates,
            threshold,
            key,
            first + tile * LANES,
            shifts[tile],
            returns[tile],
        )
