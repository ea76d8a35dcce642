"""Running a job of any kind. The library call and the workers both come through here."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from outpace.data.frames import from_frame
from outpace.data.panel import Panel
from outpace.data.samples import EXAMPLE_JOB, SAMPLES
from outpace.deep import plan as deep
from outpace.errors import InvalidRequestError, name_some
from outpace.policies import Policy
from outpace.progress import Listener, Progress
from outpace.rcnn import plan as rcnn
from outpace.specs.data import ReadOptions
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.parsing import parse
from outpace.specs.rcnn import RcnnRequest


@dataclass(frozen=True)
class Outcome:
    """A finished job. `request` has every default filled in, and `policies` is keyed by id."""

    request: JobRequest
    result: JobResult
    policies: dict[str, Policy]

    @property
    def policy(self) -> Policy:
        return self.policies[self.result.policy]


def run(
    request: JobRequest | Mapping[str, Any],
    data: pd.DataFrame | None = None,
    *,
    values: str = "returns",
    unit: str | None = None,
    periods_per_year: float | None = None,
    progress: Listener | None = None,
) -> Outcome:
    """Runs a job in this process, with no server.

    Args:
        request: The body of `POST /jobs`.
        data: One column an asset, indexed by date. Without it, `data.dataset` must name a sample.
        values: "returns" or "prices".
        unit: "decimal" or "percent", for returns.
        periods_per_year: Needed where the index holds no dates.
        progress: Called with the share done and the name of the stage.
    """
    job: JobRequest = parse(JobRequest, request)
    if data is not None:
        options = {"values": values, "unit": unit, "periods_per_year": periods_per_year}
        panel = from_frame(data, parse(ReadOptions, options))
    elif job.data.dataset in SAMPLES:
        panel = SAMPLES[job.data.dataset].panel()
    else:
        raise InvalidRequestError(
            f"Pass a DataFrame, or name a sample: {name_some(SAMPLES)}.", "/data/dataset"
        )
    return execute(job, panel, progress)


def prepare(request: JobRequest, panel: Panel) -> JobRequest:
    """Checks `request` against the data, and fills in every default and the seed. No torch."""
    return _plan(request, panel).request


def execute(
    request: JobRequest,
    panel: Panel,
    listener: Listener | None = None,
    new_id: Callable[[], str] | None = None,
) -> Outcome:
    """Does the work. `new_id` names the policies; by default they are numbered."""
    policies: dict[str, Policy] = {}

    def keep(policy: Policy) -> str:
        name = new_id() if new_id else f"policy-{len(policies) + 1}"
        policies[name] = policy
        return name

    with reproducible():
        plan = _plan(request, panel)
        return Outcome(plan.request, _carry_out(plan, Progress(listener), keep), policies)


def _plan(request: JobRequest, panel: Panel) -> rcnn.Plan | deep.Plan:
    if isinstance(request, RcnnRequest):
        return rcnn.make_plan(request, panel)
    return deep.make_plan(request, panel)


def _carry_out(
    plan: rcnn.Plan | deep.Plan, progress: Progress, keep: Callable[[Policy], str]
) -> JobResult:
    # These import torch, which the API process must not load.
    from outpace.deep.job import run_deep_portfolio
    from outpace.rcnn.job import run_rcnn

    if isinstance(plan, rcnn.Plan):
        return run_rcnn(plan, progress, keep)
    return run_deep_portfolio(plan, progress, keep)


def warm_up() -> None:
    """Loads the libraries and compiles the kernels, by running the smallest real job."""
    small = {"train_paths": 100, "test_paths": 100}
    quick = {"horizon_years": 1, "holdout_fraction": 0, "training": {"steps": 20}}
    run(EXAMPLE_JOB | quick | {"scenarios": small})


@contextmanager
def reproducible() -> Iterator[None]:
    """Only the kernels use threads. Those of torch and BLAS would change the order of sums."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)
