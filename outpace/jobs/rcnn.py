"""The `rcnn` kind of job. Only training imports torch, which the API process must not load."""

from collections.abc import Sequence
from typing import Any

from outpace.backtest.strategies import Rule, TradingRules
from outpace.data.panel import Panel
from outpace.data.sharing import sharing
from outpace.devices import settle_device
from outpace.errors import InvalidRequestError
from outpace.jobs.cost_estimate import rcnn_training
from outpace.jobs.source import Source, found, plan_on_data
from outpace.policies.protocols import Keep
from outpace.progress import Progress
from outpace.rcnn.plan import STEPS, Plan, make_plan
from outpace.rcnn.plan import uses as uses
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.rcnn_result import RcnnResult

TEST_PATHS_PER_TRAINING_STEP = 5000
"""From here on, testing is most of an `rcnn` job on the CPU. Only testing fills a card."""
FEWEST_TEST_PATHS = 1_000_000


def plan(request: RcnnRequest, source: Source) -> Any:
    """Checks the request against its data set, or against its model if it has one."""
    panel = found(source.dataset, request.data.dataset, "/data/dataset")
    if panel is None or not request.scenarios.uses_data:
        return make_plan(request, panel)
    return plan_on_data(
        request, source, lambda panel: uses(request, panel.periods_per_year), make_plan
    )


def gains_from_gpu(request: RcnnRequest) -> bool:
    """Whether the job is mostly testing, which is wide enough to fill a card."""
    steps = request.training.steps or STEPS
    enough = max(TEST_PATHS_PER_TRAINING_STEP * steps, FEWEST_TEST_PATHS)
    return request.scenarios.test_paths >= enough


def run(plan: Plan, progress: Progress, keep: Keep) -> RcnnResult:
    """Trains and tests the policy."""
    from outpace.rcnn.job import run_rcnn

    device = settle_device(plan.request.device, gains_from_gpu(plan.request))
    return run_rcnn(plan, device, progress, keep)


def plan_refits(job: RcnnRequest, windows: Sequence[Panel], known_at: list[int]) -> TradingRules:
    """A policy for each of a walk-forward's windows, all trained in one call."""
    if job.scenarios.type != "bootstrap":
        raise InvalidRequestError(
            "Only a bootstrap of the history can be refitted; train this job once, and test its "
            "policy."
        )
    job = job.model_copy(update={"holdout_fraction": 0, "refits": 0})
    with sharing():
        plans = [make_plan(job, each) for each in windows]
    first = plans[0]

    def fit(progress: Progress) -> Sequence[Rule]:
        from outpace.rcnn.job import train_policies

        return train_policies(plans, settle_device(job.device, gains_from_gpu(job)), progress)

    return TradingRules(
        list(first.source.sample.panel.assets[: first.architecture.assets]),
        known_at,
        fit,
        list(first.benchmark),
        first.signals,
        first.rebalances_per_year,
        job,
        core_seconds=sum(map(rcnn_training, plans)),
    )
