"""Checks a `deep_portfolio` request against its data, and settles what was left open."""

import math
from dataclasses import dataclass

import numpy as np

from outpace.arrays import Floats
from outpace.data.gaps import Uses
from outpace.data.panel import Panel
from outpace.deep.selection import Limits
from outpace.deep.window import Window
from outpace.errors import InvalidRequestError, name_some, require_among
from outpace.specs.base import Processor, settled_seed
from outpace.specs.deep import DeepRequest, HoldingLimits, Target

FEWEST_PERIODS = 12
MOST_STOCKS = 5_000
MOST_RETURNS = 20_000_000

_DEFAULT_SIZES = 5, 10, 25, 45, 65
_DEFAULT_PENALTIES = {
    "autoencoder": [0.01, 0.03, 0.1, 0.3],
    "sparse_factors": [0.01, 0.05, 0.1, 0.2],
    "markowitz": [0.0],
    "black_litterman": [1.0],  # So that the views count as their confidences say.
}


@dataclass(frozen=True)
class DeepPlan:
    """A request with nothing left open. `stocks` is sorted, and names the windows' columns."""

    request: DeepRequest
    stocks: list[str]
    calibration: Window
    validation: Window
    everything: Window
    sizes: list[int]
    limits: Limits
    market_penalties: list[float]
    seed: int
    device: Processor = "cpu"

    def by_name(self, values: Floats) -> dict[str, float]:
        """The stocks whose value is not 0, largest first."""
        order = np.argsort(-values, kind="stable")
        return {self.stocks[stock]: float(values[stock]) for stock in order if values[stock]}


def uses(request: DeepRequest) -> Uses:
    """The columns that the job cannot do without, for the handling of gaps."""
    conditioning, required = request.portfolio_map.conditioning, request.constraints.require
    return Uses([request.index, *(conditioning or []), *(required or [])])


def make_plan(request: DeepRequest, panel: Panel) -> DeepPlan:
    """Raises InvalidRequestError for whatever can be known before training."""
    conditioning = sorted(request.portfolio_map.conditioning or [])
    stocks = _stocks(request, panel, conditioning)
    history = panel.between(request.data.start, request.data.end)
    history = history.columns([request.index, *stocks, *conditioning])
    history.require_no_gaps()
    if len(stocks) > MOST_STOCKS or history.returns.size > MOST_RETURNS:
        raise InvalidRequestError(
            f"The job has {len(stocks):,} stocks and {history.returns.size:,} returns; the limits "
            f"are {MOST_STOCKS:,} and {MOST_RETURNS:,}.",
            "/data",
        )
    for number, view in enumerate(request.market_map.views):
        _require_stocks(list(view.weights), stocks, f"/market_map/views/{number}/weights")
    cut = _calibration_periods(request, history)
    limits = _limits(request.constraints, stocks)
    sizes = _sizes(request.sizes, limits, len(stocks))
    penalties = request.market_map.penalties or _DEFAULT_PENALTIES[request.market_map.type]
    seed = settled_seed(request.seed)
    data = {
        "assets": request.data.assets or stocks,
        "start": history.span.start,
        "end": history.span.end,
    }
    filled = {
        "data": request.data.model_copy(update=data),
        "calibration_periods": cut,
        "sizes": sizes,
        "target": request.target.with_defaults(),
        "market_map": request.market_map.model_copy(update={"penalties": penalties}),
        "seed": seed,
    }
    request = request.model_copy(update=filled)
    calibration, validation, everything = (
        Window(rows, len(stocks), _target(request.target, rows))
        for rows in (history.rows(0, cut), history.rows(cut, len(history)), history)
    )
    return DeepPlan(
        request, stocks, calibration, validation, everything, sizes, limits, penalties, seed
    )


def _stocks(request: DeepRequest, panel: Panel, conditioning: list[str]) -> list[str]:
    panel.require_returns([request.index], "/index")
    panel.require_columns(conditioning, "/portfolio_map/conditioning")
    panel.require_returns(request.data.assets or [], "/data/assets")
    if request.index in conditioning:
        raise InvalidRequestError(
            "The index cannot be an input to its own map.", "/portfolio_map/conditioning"
        )
    others = {request.index, *conditioning}
    if both := sorted(others.intersection(request.data.assets or [])):
        raise InvalidRequestError(
            f"Leave out {name_some(both)}: the index and conditioning variables are never held.",
            "/data/assets",
        )
    stocks = sorted(set(request.data.assets or panel.holdable) - others)
    if not stocks:
        raise InvalidRequestError("The data set has no stock beside the index.", "/data")
    return stocks


def _calibration_periods(request: DeepRequest, history: Panel) -> int:
    usual = min(round(0.7 * len(history)), max(len(history) - FEWEST_PERIODS, len(history) // 2))
    cut, pointer = request.calibration_periods or usual, "/calibration_periods"
    if request.calibration_end is not None:
        pointer = "/calibration_end"
        cut = history.locate(request.calibration_end, pointer, past=True)
        if request.calibration_periods not in (None, cut):
            raise InvalidRequestError(
                f"calibration_end gives {cut} periods, not {request.calibration_periods}; "
                "give only one of the two.",
                pointer,
            )
    if min(cut, len(history) - cut) < FEWEST_PERIODS:
        raise InvalidRequestError(
            f"Of {len(history)} periods, {cut} would calibrate. Calibration and validation each "
            f"need at least {FEWEST_PERIODS}.",
            pointer,
        )
    return cut


def _target(target: Target, rows: Panel) -> Floats:
    index = rows.returns[:, 0]
    if target.threshold is not None and target.value is not None:
        return np.where(index < target.threshold, target.value, index)
    raised = (1 + (target.rate or 0)) ** (1 / rows.periods_per_year) - 1
    return np.asarray(index + raised * (1 + index))


def _require_stocks(names: list[str], stocks: list[str], pointer: str) -> None:
    require_among(names, stocks, "the job's stocks", pointer)


def _limits(given: HoldingLimits, stocks: list[str]) -> Limits:
    required, excluded = given.require or [], given.exclude or []
    _require_stocks(required, stocks, "/constraints/require")
    _require_stocks(excluded, stocks, "/constraints/exclude")
    if both := sorted(set(required) & set(excluded)):
        raise InvalidRequestError(f"Both required and excluded: {name_some(both)}.", "/constraints")
    cap, floor = given.max_weight or given.max_long, given.required_weight
    if required and (floor > cap or floor * len(required) > 1):
        raise InvalidRequestError(
            f"{len(required)} required stocks at {floor:g} each exceed max_weight or total over 1.",
            "/constraints/required_weight",
        )
    return Limits(
        cap=cap,
        max_short=given.max_long - 1,
        required=np.flatnonzero(np.isin(stocks, required)),
        floor=floor,
        excluded=np.flatnonzero(np.isin(stocks, excluded)),
    )


def _sizes(given: list[int] | None, limits: Limits, stocks: int) -> list[int]:
    to_fill, allowed = math.ceil(1 / limits.cap - 1e-12), stocks - len(limits.excluded)
    if allowed < to_fill:
        raise InvalidRequestError(
            f"{allowed} stocks may be held, and at {limits.cap:g} each they do not sum to 1.",
            "/constraints",
        )
    fewest = max(to_fill, len(limits.required))
    sizes = given or [size for size in _DEFAULT_SIZES if fewest <= size <= stocks] or [stocks]
    if max(sizes) > stocks:
        raise InvalidRequestError(f"There are only {stocks} stocks, not {max(sizes)}.", "/sizes")
    if min(sizes) < fewest:
        cause = f"a max_weight of {limits.cap:g}" if fewest == to_fill else "the required stocks"
        raise InvalidRequestError(
            f"With {cause}, a portfolio needs {fewest} stocks, not {min(sizes)}.", "/sizes"
        )
    return sorted(set(sizes))
