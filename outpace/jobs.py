"""Running a job of any kind. The library call and the workers both come through here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from outpace import sweep
from outpace.data.frames import from_frame
from outpace.data.panel import Panel
from outpace.data.samples import EXAMPLE_JOB, SAMPLES
from outpace.deep import plan as deep
from outpace.errors import DivergedError, InvalidRequestError, name_some
from outpace.policies import Policy
from outpace.progress import Listener, Progress
from outpace.rcnn import plan as rcnn
from outpace.specs.data import ReadOptions
from outpace.specs.deep import DeepRequest
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.parsing import parse
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.sweep import SweepRequest, SweepResult

Single = RcnnRequest | DeepRequest
"""A job that is one piece of work. A sweep is made of them."""

Source = Callable[[str | None], Panel | None]
"""Finds the data for a request's `data.dataset`."""

Keep = Callable[[Policy], str]


@dataclass(frozen=True)
class Outcome:
    """A finished job. `request` has every default filled in, and `policies` is keyed by id."""

    request: JobRequest
    result: JobResult
    policies: dict[str, Policy]

    @property
    def policy(self) -> Policy:
        if isinstance(self.result, SweepResult):
            raise AttributeError("A sweep has a policy for each run: outcome.policies[run.policy]")
        return self.policies[self.result.policy]


def run(
    request: JobRequest | Mapping[str, Any],
    data: pd.DataFrame | None = None,
    *,
    values: str = "returns",
    unit: str | None = None,
    periods_per_year: float | None = None,
    signals: Sequence[str] = (),
    progress: Listener | None = None,
) -> Outcome:
    """Runs a job in this process, with no server.

    Args:
        request: The body of `POST /jobs`.
        data: One column an asset, indexed by date. Without it, `data.dataset` may name a sample.
        values: "returns" or "prices".
        unit: "decimal" or "percent", for returns.
        periods_per_year: Needed where the index holds no dates.
        signals: Columns that are neither prices nor returns.
        progress: Called with the share done and the name of the stage.
    """
    job: JobRequest = parse(JobRequest, request)
    if data is None:
        return execute(job, _sample, progress)
    options = {
        "values": values,
        "unit": unit,
        "periods_per_year": periods_per_year,
        "signals": signals,
    }
    panel = from_frame(data, parse(ReadOptions, options))
    return execute(job, lambda _: panel, progress)


def prepare(request: JobRequest, source: Source) -> tuple[JobRequest, list[Single]]:
    """Checks `request` against the data, and fills in the defaults and the seed. No torch.

    Also returns the runs that it is made of, if it is a sweep.
    """
    if not isinstance(request, SweepRequest):
        return _plan(request, source).request, []
    request, runs = sweep.with_seed(request), []
    for values in sweep.combinations(request):
        with sweep.blaming(values):
            runs.append(_plan(sweep.run_request(request, values), source).request)
    return request, runs


def execute(
    request: JobRequest,
    source: Source,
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
        if isinstance(request, SweepRequest):
            request = sweep.with_seed(request)
            return Outcome(
                request, _sweep_in_turn(request, source, Progress(listener), keep), policies
            )
        plan = _plan(request, source)
        return Outcome(plan.request, _carry_out(plan, Progress(listener), keep), policies)


def _sample(dataset: str | None) -> Panel | None:
    if dataset is not None and dataset not in SAMPLES:
        raise InvalidRequestError(
            f"Pass a DataFrame, or name a sample: {name_some(SAMPLES)}.", "/data/dataset"
        )
    return SAMPLES[dataset].panel() if dataset else None


def _plan(request: Single, source: Source) -> rcnn.Plan | deep.Plan:
    panel = source(request.data.dataset)
    if isinstance(request, RcnnRequest):
        return rcnn.make_plan(request, panel)
    if panel is None:
        raise InvalidRequestError("Name a data set.", "/data/dataset")
    return deep.make_plan(request, panel)


def _carry_out(plan: rcnn.Plan | deep.Plan, progress: Progress, keep: Keep) -> JobResult:
    # These import torch, which the API process must not load.
    from outpace.deep.job import run_deep_portfolio
    from outpace.rcnn.job import run_rcnn

    if isinstance(plan, rcnn.Plan):
        return run_rcnn(plan, progress, keep)
    return run_deep_portfolio(plan, progress, keep)


def _sweep_in_turn(
    request: SweepRequest, source: Source, progress: Progress, keep: Keep
) -> SweepResult:
    """The service runs the same requests as child jobs instead."""
    _, runs = prepare(request, source)
    endings = []
    for number, each in enumerate(runs):
        part = progress.part(number / len(runs), (number + 1) / len(runs), f"run {number + 1}")
        try:
            endings.append(
                sweep.Ending(None, _carry_out(_plan(each, source), part, keep).model_dump())
            )
        except DivergedError as error:
            endings.append(sweep.Ending(None, error=error.problem))
    return sweep.gather(request, endings)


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
