"""Checks an `rcnn` request against its data, and settles everything that was left open."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outpace.arrays import Floats
from outpace.data.gaps import Uses
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError, require_function
from outpace.mandate.cash_flows import Funding, read_funding
from outpace.mandate.costs import read_costs
from outpace.mandate.dates import evenly_spaced, periods_in, trades_a_year
from outpace.mandate.limits import read_limits, require_held
from outpace.mandate.region import find_region
from outpace.rollout.layout import Architecture
from outpace.scenarios.history import select_history
from outpace.scenarios.kinds import further_columns, open_scenarios
from outpace.scenarios.signals import Signals
from outpace.scenarios.source import ScenarioSource, Split
from outpace.specs.base import settled_seed
from outpace.specs.objectives import beta_of, with_beta
from outpace.specs.rcnn import RcnnRequest

MOST_ASSETS = 1_000
MOST_STEPS = 10_000
MOST_ASSET_STEPS = 1_000_000
MOST_PARAMETERS = 100_000

REFITS = 32
STEPS, STEPS_UNDER_AUTO = 1000, 500
"""Where means are estimated, their error dwarfs what more steps would gain."""


@dataclass(frozen=True)
class Plan:
    """A request with nothing left open, and the data that it runs on.

    Attributes:
        source: Its sample has the assets in order of name, then the job's other columns.
        dates: Periods elapsed at each rebalancing date and at the horizon; `times` is in years.
        holdout: The two parts of the history, or the reason why there is no holdout.
    """

    request: RcnnRequest
    source: ScenarioSource
    signals: Signals
    benchmark: dict[str, float]
    architecture: Architecture
    dates: NDArray[np.int64]
    times: Floats
    rebalances_per_year: float
    funding: Funding
    holdout: Split | str
    steps: int
    refits: int
    seed: int


def uses(request: RcnnRequest, frequency: float = 1) -> Uses:
    """The columns and rows that the request reads, for the handling of gaps."""
    benchmark = [name for name, weight in (request.benchmark or {}).items() if weight]
    named, stated = [*benchmark, *(request.signals or [])], request.assumptions
    if stated and (
        not request.data.assets or stated.are_followed_by(request.data.assets + benchmark)
    ):
        named += stated.names
    reach = Signals.of(request).reach(frequency)
    return Uses(named, reach=reach, paths=request.scenarios.type == "paths")


def make_plan(request: RcnnRequest, panel: Panel | None) -> Plan:
    """Raises InvalidRequestError for whatever can be known before training."""
    if request.objective.type == "custom":
        require_function(request.objective.function, "/objective/function")
    panel, source_of = open_scenarios(request, panel)
    assets, benchmark = _assets_and_benchmark(request, panel)
    # Sorted, so that the order of columns and keys cannot change the answer.
    held, others = (
        sorted(assets),
        {name for name, weight in benchmark.items() if weight} - set(assets),
    )
    others |= set(further_columns(request, panel, [*held, *others]))
    signals = Signals.of(request, held)
    history = select_history(request.data, panel, held + sorted(others), signals)
    asked = request.rebalances_per_year or min(12, panel.periods_per_year)
    rebalances = trades_a_year(asked, panel.periods_per_year)
    dates = _rebalancing_dates(request.horizon_years, rebalances, panel.periods_per_year)
    times = request.horizon_years * dates / dates[-1]
    architecture = _architecture(request, held, steps=len(dates) - 1)
    funding = read_funding(request.initial_wealth, request.cash_flows, times)
    _check_initial_weights(request, held)

    source = source_of(history)
    holdout, scenarios = source.split(request.holdout_fraction)
    data = request.data.model_copy(update={"assets": assets})
    if span := source.span:
        data = data.model_copy(update={"start": span.start, "end": span.end})
    estimates = source.span and request.regularisation == "auto"
    steps = request.training.steps or (STEPS_UNDER_AUTO if estimates else STEPS)
    refits, seed = _refits(request, source, holdout), settled_seed(request.seed)
    filled = {
        "data": data,
        "scenarios": scenarios,
        "benchmark": benchmark,
        "objective": with_beta(request.objective),
        "rebalances_per_year": rebalances,
        "training": request.training.model_copy(update={"steps": steps}),
        "refits": refits,
        "seed": seed,
    }
    request = request.model_copy(update=filled)
    return Plan(
        request,
        source,
        signals,
        benchmark,
        architecture,
        dates,
        times,
        rebalances,
        funding,
        holdout,
        steps,
        refits,
        seed,
    )


def _refits(request: RcnnRequest, source: ScenarioSource, holdout: Split | str) -> int:
    if request.refits and not source.span:
        raise InvalidRequestError("Only a history can be redrawn; leave this out.", "/refits")
    if request.refits is None:
        return REFITS if source.span and isinstance(holdout, Split) else 0
    return request.refits


def _assets_and_benchmark(request: RcnnRequest, panel: Panel) -> tuple[list[str], dict[str, float]]:
    if request.benchmark is None and beta_of(request.objective) is not None:
        raise InvalidRequestError(
            f"The objective {request.objective.type} needs a benchmark.", "/benchmark"
        )
    only_signals = set(request.signals or []) - set(request.benchmark or [])
    assets = request.data.assets or [name for name in panel.holdable if name not in only_signals]
    if not assets:
        raise InvalidRequestError(
            "Every column is a signal; list what may be held.", "/data/assets"
        )
    benchmark = request.benchmark or dict.fromkeys(assets, 1 / len(assets))
    panel.require_returns(assets, "/data/assets")
    panel.require_returns(benchmark, "/benchmark")
    return assets, benchmark


def _check_initial_weights(request: RcnnRequest, assets: list[str]) -> None:
    weights, pointer = request.initial_weights or {}, "/initial_weights"
    require_held(weights, assets, pointer)
    if weights and not request.initial_wealth:
        raise InvalidRequestError("A fund that starts with no money holds nothing.", pointer)
    if request.constraints.max_long == 1 and min(weights.values(), default=0) < 0:
        raise InvalidRequestError("The fund is long-only, so it can start with no short.", pointer)


def _rebalancing_dates(years: float, rebalances: float, frequency: float) -> NDArray[np.int64]:
    if rebalances > frequency:
        raise InvalidRequestError(
            f"The data has {frequency:g} periods a year, so it cannot rebalance more often.",
            "/rebalances_per_year",
        )
    periods = periods_in(years, frequency, "/horizon_years")
    return np.append(evenly_spaced(periods, frequency / rebalances), periods)


def _architecture(request: RcnnRequest, assets: list[str], steps: int) -> Architecture:
    if len(assets) > MOST_ASSETS:
        raise InvalidRequestError(
            f"A policy holds at most {MOST_ASSETS:,} assets, not {len(assets):,}; list fewer.",
            "/data/assets",
        )
    most_steps = min(MOST_STEPS, MOST_ASSET_STEPS // len(assets))
    if steps > most_steps:
        raise InvalidRequestError(
            f"The horizon has {steps:,} rebalancing dates; with {len(assets)} assets the limit is "
            f"{most_steps:,}. Rebalance less often or shorten the horizon.",
            "/rebalances_per_year",
        )
    pays_to_trade = bool(np.any(read_costs(request.costs, assets).trading))
    architecture = Architecture.of_policy(
        len(assets),
        tuple(request.network.hidden),
        request.constraints.max_long,
        signals=len(Signals.of(request).names),
        banded=(pays_to_trade and not request.training.ignore_costs)
        or request.constraints.max_turnover is not None,
        region=find_region(read_limits(request.constraints, assets)),
    )
    if architecture.parameter_count > MOST_PARAMETERS:
        raise InvalidRequestError(
            f"The network has {architecture.parameter_count:,} parameters; the limit is "
            f"{MOST_PARAMETERS:,}.",
            "/network/hidden",
        )
    return architecture
