"""The `deep_portfolio` kind of job. Only fitting imports torch, which the API must not load."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from outpace.backtest.strategies import Rule, TradingRules
from outpace.data.panel import Panel
from outpace.deep.plan import DeepPlan, make_plan
from outpace.deep.plan import uses as uses
from outpace.devices import settle_device
from outpace.errors import InvalidRequestError
from outpace.jobs.cost_estimate import deep_fit
from outpace.jobs.source import Source, plan_on_data
from outpace.policies.protocols import Keep
from outpace.progress import Progress
from outpace.specs.deep import DeepRequest
from outpace.specs.deep_result import DeepResult

CALIBRATION_RETURNS = 1_000_000
"""Stocks times rows. From here on, a step of the autoencoders outlasts its launches."""


def plan(request: DeepRequest, source: Source) -> Any:
    """Checks the request against its data set."""
    return plan_on_data(request, source, lambda _: uses(request), make_plan)


def gains_from_gpu(request: DeepRequest) -> bool:
    """Whether its autoencoders are wide enough to fill a card."""
    returns = len(request.data.assets or []) * (request.calibration_periods or 0)
    return request.market_map.type == "autoencoder" and returns >= CALIBRATION_RETURNS


def run(plan: DeepPlan, progress: Progress, keep: Keep) -> DeepResult:
    """Fits and validates a portfolio of each size."""
    from outpace.deep.job import run_deep_portfolio

    return run_deep_portfolio(_on_device(plan), progress, keep)


def plan_refits(job: DeepRequest, windows: Sequence[Panel], known_at: list[int]) -> TradingRules:
    """The tradable weights for each of a walk-forward's windows."""
    if len(job.sizes or []) != 1 or job.calibration_periods or job.calibration_end:
        raise InvalidRequestError("Give exactly one size, and no calibration window.")
    plans = [make_plan(job, each) for each in windows]

    def fit(progress: Progress) -> list[Rule]:
        from outpace.deep.job import fit_current

        return [each.by_name(fit_current(_on_device(each))[0]) for each in progress.over(plans)]

    work = sum(map(deep_fit, plans))
    return TradingRules(plans[0].stocks, known_at, fit, trades_on_new_rule=True, core_seconds=work)


def _on_device(plan: DeepPlan) -> DeepPlan:
    return replace(plan, device=settle_device(plan.request.device, gains_from_gpu(plan.request)))
