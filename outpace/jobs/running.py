"""Running a job of any kind. The library call and the workers both come through here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import pandas as pd
from threadpoolctl import threadpool_limits

from outpace.backtest import plan as backtest
from outpace.backtest.job import run_backtest
from outpace.data.frames import from_frame
from outpace.data.gaps import Uses, settle
from outpace.data.panel import Panel
from outpace.data.samples import SAMPLES
from outpace.deep import plan as deep
from outpace.errors import DivergedError, InvalidRequestError, NotFoundError, name_some
from outpace.jobs import sweep
from outpace.policies.kinds import Policy
from outpace.progress import Listener, Progress
from outpace.rcnn import plan as rcnn
from outpace.specs.backtest import BacktestRequest
from outpace.specs.backtest_result import BacktestResult
from outpace.specs.data import ReadOptions
from outpace.specs.deep import DeepRequest
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.parsing import parse
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.scenarios import Parametric
from outpace.specs.sweep import SweepRequest, SweepResult

Single = RcnnRequest | DeepRequest | BacktestRequest
"""A job that is one piece of work. A sweep is made of them."""

Found = TypeVar("Found")
Keep = Callable[[Policy], str]
_Plan = rcnn.Plan | deep.Plan | backtest.Plan


@dataclass(frozen=True)
class Source:
    """Finds what a request names. Either may raise NotFoundError."""

    dataset: Callable[[str | None], Panel | None]
    policy: Callable[[str], Policy]


@dataclass(frozen=True)
class Outcome:
    """A finished job. `request` has every default filled in, and `policies` is keyed by id."""

    request: JobRequest
    result: JobResult
    policies: dict[str, Policy]

    @property
    def policy(self) -> Policy:
        if isinstance(self.result, SweepResult | BacktestResult):
            raise AttributeError("This kind of job has no one policy; see outcome.policies")
        return self.policies[self.result.policy]


def run(
    request: JobRequest | Mapping[str, Any],
    data: Panel | pd.DataFrame | None = None,
    *,
    values: str = "returns",
    unit: str | None = None,
    periods_per_year: float | None = None,
    signals: Sequence[str] = (),
    policies: Mapping[str, Policy] | None = None,
    progress: Listener | None = None,
) -> Outcome:
    """Runs a job in this process, with no server.

    Args:
        request: The body of `POST /jobs`.
        data: What `outpace.read` gives, or a DataFrame with one column an asset, indexed by date.
            Without it, `data.dataset` may name a sample.
        values: "returns" or "prices". This and the next three describe a DataFrame.
        unit: "decimal" or "percent", for returns.
        periods_per_year: Needed where the index holds no dates.
        signals: Columns that are neither prices nor returns.
        policies: Those that a backtest names, by id.
        progress: Called with the share done and the name of the stage.
    """
    job: JobRequest = parse(JobRequest, request)

    def policy(name: str) -> Policy:
        if not policies or name not in policies:
            raise NotFoundError(f"Pass the policy {name!r} in `policies`.")
        return policies[name]

    if data is None:
        return execute(job, Source(_sample, policy), Progress(progress))
    options = {
        "values": values,
        "unit": unit,
        "periods_per_year": periods_per_year,
        "signals": signals,
    }
    if isinstance(data, Panel) and (unit or periods_per_year or signals):
        raise InvalidRequestError("Give unit, periods_per_year and signals to outpace.read.")
    panel = data if isinstance(data, Panel) else from_frame(data, parse(ReadOptions, options))
    return execute(job, Source(lambda _: panel, policy), Progress(progress))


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
    progress: Progress,
    new_id: Callable[[], str] | None = None,
) -> Outcome:
    """Does the work. `new_id` names the policies; by default they are numbered."""
    policies: dict[str, Policy] = {}

    def keep(policy: Policy) -> str:
        name = new_id() if new_id else f"policy-{len(policies) + 1}"
        policies[name] = policy
        return name

    trains = not isinstance(request, BacktestRequest) or request.refitted_jobs
    with reproducible() if trains else threadpool_limits(1, "blas"):
        if isinstance(request, SweepRequest):
            request = sweep.with_seed(request)
            return Outcome(request, _sweep_in_turn(request, source, progress, keep), policies)
        plan = _plan(request, source)
        return Outcome(plan.request, _carry_out(plan, progress, keep), policies)


def _sample(dataset: str | None) -> Panel | None:
    if dataset is not None and dataset not in SAMPLES:
        raise NotFoundError(f"Pass a DataFrame, or name a sample: {name_some(SAMPLES)}.")
    return SAMPLES[dataset].panel() if dataset else None


def _found(find: Callable[[Any], Found], name: str | None, pointer: str) -> Found:
    """A name in a request that leads nowhere is a fault of the request."""
    try:
        return find(name)
    except NotFoundError as error:
        raise InvalidRequestError(error.detail, pointer) from None


def _plan(request: Single, source: Source) -> _Plan:
    def find(name: str) -> Policy:
        return _found(source.policy, name, "/policy")

    panel = _found(source.dataset, request.data.dataset, "/data/dataset")
    if isinstance(request, RcnnRequest):
        if panel is None or isinstance(request.scenarios, Parametric):
            return rcnn.make_plan(request, panel)
        return _plan_on(panel, request, rcnn.uses(request), rcnn.make_plan)
    if panel is None:
        raise InvalidRequestError("Name a data set.", "/data/dataset")
    if isinstance(request, DeepRequest):
        return _plan_on(panel, request, deep.uses(request), deep.make_plan)
    uses = backtest.uses(request, panel, find)
    return _plan_on(panel, request, uses, partial(backtest.make_plan, find=find))


def _plan_on(panel: Panel, request: Single, uses: Uses, make: Callable[[Any, Panel], Any]) -> _Plan:
    data, settled = settle(request.data, panel, uses)
    plan: _Plan = make(request.model_copy(update={"data": data}), settled)
    if settled.returns.shape == panel.returns.shape:
        return plan
    # The selection stays as it was sent, so that a worker cuts the same, and warns of it too.
    asked: Any = plan.request.model_copy(update={"data": request.data})
    return replace(plan, request=asked)


def _carry_out(plan: _Plan, progress: Progress, keep: Keep) -> JobResult:
    if isinstance(plan, backtest.Plan):
        return run_backtest(plan, progress)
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


@contextmanager
def reproducible() -> Iterator[None]:
    """Only the kernels use threads. Those of torch and BLAS would change the order of sums."""
    import numba
    import torch

    threads = torch.get_num_threads()
    numba.get_num_threads()  # Starts numba's threads, which would later undo torch's setting.
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)
