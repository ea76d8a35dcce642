"""Running a job of any kind. The library call and the workers both come through here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from outpace.compute.threads import one_blas_thread, reproducible
from outpace.data.frames import from_frame
from outpace.data.panel import Panel
from outpace.data.samples import SAMPLES
from outpace.devices import settle_device
from outpace.errors import InvalidRequestError, NotFoundError, name_some
from outpace.jobs.kinds import KINDS, needs_gpu
from outpace.jobs.source import Prepared, Source
from outpace.policies.protocols import Policy
from outpace.progress import Listener, Progress
from outpace.specs.data import ReadOptions
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.parsing import parse


@dataclass(frozen=True)
class Outcome:
    """A finished job. `request` has every default filled in, and `policies` is keyed by id."""

    request: JobRequest
    result: JobResult
    policies: dict[str, Policy]

    @property
    def policy(self) -> Policy:
        """The policy that the result recommends."""
        if not hasattr(self.result, "policy"):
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
    benchmarks: Sequence[str] = (),
    policies: Mapping[str, Policy] | None = None,
    scenario_sets: Mapping[str, Panel] | None = None,
    progress: Listener | None = None,
) -> Outcome:
    """Runs a job in this process, with no server.

    Args:
        request: The body of `POST /jobs`.
        data: What `outpace.read` gives, or a DataFrame with one column an asset, indexed by date.
            Without it, `data.dataset` may name a sample.
        values: "returns" or "prices". This and the next four describe a DataFrame.
        unit: "decimal" or "percent", for returns.
        periods_per_year: Needed where the index holds no dates.
        signals: Columns that are neither prices nor returns.
        benchmarks: Columns such as an index, which are held only if `data.assets` names them.
        policies: Those that a backtest names, by id.
        scenario_sets: Those that a backtest names beside its own data, by id.
        progress: Called with the share done and the name of the stage.
    """
    job: JobRequest = parse(JobRequest, request)

    def policy(name: str) -> Policy:
        if not policies or name not in policies:
            raise NotFoundError(f"Pass the policy {name!r} in `policies`.")
        return policies[name]

    def on(own: Callable[[str | None], Panel | None]) -> Outcome:
        def dataset(name: str | None) -> Panel | None:
            if job.kind != "backtest" or name is None or name not in job.scenario_set_ids:
                return own(name)
            if not isinstance(panel := (scenario_sets or {}).get(name), Panel):
                raise NotFoundError(f"Pass {name!r} in `scenario_sets`, as outpace.read gives it.")
            return panel

        return execute(job, Source(dataset, policy), Progress(progress))

    if data is None:
        return on(_sample)
    options = {
        "values": values,
        "unit": unit,
        "periods_per_year": periods_per_year,
        "signals": signals,
        "benchmarks": benchmarks,
    }
    if isinstance(data, Panel) and (unit or periods_per_year or signals or benchmarks):
        raise InvalidRequestError(
            "Give unit, periods_per_year, signals and benchmarks to outpace.read."
        )
    panel = data if isinstance(data, Panel) else from_frame(data, parse(ReadOptions, options))
    return on(lambda _: panel)


def prepare(request: JobRequest, source: Source) -> Prepared:
    """Checks `request` against the data, and fills in the defaults and the seed. No torch."""
    kind = KINDS[request.kind]
    plan = kind.plan(request, source)
    return Prepared(request, plan.request, kind.core_seconds(plan), getattr(plan, "runs", ()))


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

    kind = KINDS[request.kind]
    with reproducible() if kind.trained_jobs(request) else one_blas_thread():
        plan = kind.plan(request, source)
        if needs_gpu(request):
            settle_device("cuda", True)  # Refuses a missing GPU before any part of the job is run.
        return Outcome(plan.request, kind.run(plan, progress, keep), policies)


def _sample(dataset: str | None) -> Panel | None:
    if dataset is not None and dataset not in SAMPLES:
        raise NotFoundError(f"Pass a DataFrame, or name a sample: {name_some(SAMPLES)}.")
    return SAMPLES[dataset].panel() if dataset else None
