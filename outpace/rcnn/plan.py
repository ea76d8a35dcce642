"""Checks an `rcnn` request against its data, and settles everything that was left open."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.rollout.layout import Architecture
from outpace.scenarios.block_size import estimate_block_size
from outpace.specs.base import settled_seed
from outpace.specs.rcnn import RcnnRequest

FEWEST_PERIODS = 12
MOST_ASSETS = 1_000
MOST_STEPS = 10_000
MOST_ASSET_STEPS = 1_000_000
MOST_PARAMETERS = 100_000

# Each side of a holdout needs all three, or an interval from resampling it would mean little.
FEWEST_HOLDOUT_YEARS = 1
FEWEST_HOLDOUT_PERIODS = 36
FEWEST_HOLDOUT_BLOCKS = 8


@dataclass(frozen=True)
class Split:
    earlier: Panel
    later: Panel
    block_size: float


@dataclass(frozen=True)
class Plan:
    """A request with nothing left open, and the data that it runs on.

    Attributes:
        history: The selected rows: the assets by name, then the benchmark's other columns.
        dates: Periods elapsed at each rebalancing date and at the horizon.
        holdout: The two parts of the history, or the reason why there is no holdout.
    """

    request: RcnnRequest
    history: Panel
    assets: int
    dates: NDArray[np.int64]
    rebalances_per_year: float
    block_size: float
    holdout: Split | str
    seed: int


def make_plan(request: RcnnRequest, panel: Panel) -> Plan:
    """Raises InvalidRequestError for whatever can be known before training."""
    assets = request.data.assets or list(panel.assets)
    history = _select(request, panel, assets)
    rebalances = request.rebalances_per_year or min(12, panel.periods_per_year)
    dates = _rebalancing_dates(request.horizon_years, rebalances, panel.periods_per_year)
    _check_size(request, len(assets), steps=len(dates) - 1)
    block_size = request.scenarios.block_size or estimate_block_size(history.returns)
    if block_size > len(history):
        raise InvalidRequestError(
            f"block_size counts periods, and the history has only {len(history)}.",
            "/scenarios/block_size",
        )
    holdout, holdout_block_size = _split(request, history)
    seed = settled_seed(request.seed)
    data = {"assets": assets, "start": history.span.start, "end": history.span.end}
    blocks = {"block_size": block_size, "holdout_block_size": holdout_block_size}
    filled = {
        "data": request.data.model_copy(update=data),
        "scenarios": request.scenarios.model_copy(update=blocks),
        "rebalances_per_year": rebalances,
        "seed": seed,
    }
    request = request.model_copy(update=filled)
    return Plan(request, history, len(assets), dates, rebalances, block_size, holdout, seed)


def _select(request: RcnnRequest, panel: Panel, assets: list[str]) -> Panel:
    panel.require_columns(assets, "/data/assets")
    panel.require_columns(request.benchmark, "/benchmark")
    others = {name for name, weight in request.benchmark.items() if weight} - set(assets)
    # Sorted, so that the order of columns and keys cannot change the answer.
    history = panel.between(request.data.start, request.data.end)
    history = history.columns(sorted(assets) + sorted(others))
    history.require_no_gaps()
    if len(history) < FEWEST_PERIODS:
        raise InvalidRequestError(
            f"The selected history has {len(history)} periods; resampling needs at least "
            f"{FEWEST_PERIODS}.",
            "/data",
        )
    return history


def _rebalancing_dates(years: float, rebalances: float, frequency: float) -> NDArray[np.int64]:
    """Each date falls on the nearest period, so monthly on weekly data is every 4 or 5 weeks."""
    if rebalances > frequency:
        raise InvalidRequestError(
            f"The data has {frequency:g} periods a year, so it cannot rebalance more often.",
            "/rebalances_per_year",
        )
    periods = round(years * frequency)
    if not math.isclose(periods, years * frequency, rel_tol=0.01):
        raise InvalidRequestError(
            f"A horizon of {years:g} years is {years * frequency:.3g} periods of this data; "
            f"make it a whole number of them, such as {max(periods, 1) / frequency:.4g} years.",
            "/horizon_years",
        )
    starts = np.floor(np.arange(0, periods, frequency / rebalances) + 0.5).astype(np.int64)
    return np.append(starts[starts < periods], periods)


def _check_size(request: RcnnRequest, assets: int, steps: int) -> None:
    if assets > MOST_ASSETS:
        raise InvalidRequestError(
            f"A policy holds at most {MOST_ASSETS:,} assets, not {assets:,}; list fewer.",
            "/data/assets",
        )
    most_steps = min(MOST_STEPS, MOST_ASSET_STEPS // assets)
    if steps > most_steps:
        raise InvalidRequestError(
            f"The horizon has {steps:,} rebalancing dates; with {assets} assets the limit is "
            f"{most_steps:,}. Rebalance less often or shorten the horizon.",
            "/rebalances_per_year",
        )
    hidden, max_long = tuple(request.network.hidden), request.constraints.max_long
    parameters = Architecture.of_policy(assets, hidden, max_long).parameter_count
    if parameters > MOST_PARAMETERS:
        raise InvalidRequestError(
            f"The network has {parameters:,} parameters; the limit is {MOST_PARAMETERS:,}.",
            "/network/hidden",
        )


def _split(request: RcnnRequest, history: Panel) -> tuple[Split | str, float | None]:
    """The holdout or the reason against one, and the block size that goes with it."""
    block_size = request.scenarios.holdout_block_size or request.scenarios.block_size
    if request.holdout_fraction == 0:
        return "The holdout is turned off", block_size
    cut = len(history) - round(request.holdout_fraction * len(history))
    earlier, later = history.rows(0, cut), history.rows(cut, len(history))
    fewest = max(FEWEST_HOLDOUT_PERIODS, FEWEST_HOLDOUT_YEARS * history.periods_per_year)
    if min(len(earlier), len(later)) >= fewest:
        block_size = block_size or estimate_block_size(earlier.returns)
        fewest = max(fewest, FEWEST_HOLDOUT_BLOCKS * block_size)
        if min(len(earlier), len(later)) >= fewest:
            return Split(earlier, later, block_size), block_size
    reason = (
        f"The history is too short for a holdout: it splits into {len(earlier)} and {len(later)} "
        f"periods, and each part needs {math.ceil(fewest)}"
    )
    return reason, block_size
