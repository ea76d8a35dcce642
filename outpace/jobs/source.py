"""What planning any kind of job shares: finding what the request names, and its outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from outpace.data.gaps import Uses, rate_between, settle
from outpace.data.panel import Panel
from outpace.data.sharing import shared
from outpace.errors import InvalidRequestError, NotFoundError
from outpace.policies.protocols import Policy
from outpace.specs.kinds import JobRequest

Found = TypeVar("Found")


@dataclass(frozen=True)
class Source:
    """Looks up a data set or a policy by its id. Either may raise NotFoundError."""

    dataset: Callable[[str | None], Panel | None]
    policy: Callable[[str], Policy]


@dataclass(frozen=True)
class Prepared:
    """A job that has been checked against its data.

    Attributes:
        sent: The request with only what its sender gave. Vary or edit this one, because the other
            holds defaults that were derived from the rest of it and from the data.
        request: With every default and the seed filled in, so that it runs the same anywhere.
        core_seconds: A rough estimate of its work; for a sweep, of its largest run's.
        runs: Those of a sweep.
    """

    sent: JobRequest
    request: JobRequest
    core_seconds: float
    runs: Sequence["Prepared"] = ()


def found(find: Callable[[Any], Found], name: str | None, pointer: str) -> Found:
    """Calls `find`. A name in a request that leads nowhere is a fault of the request."""
    try:
        return find(name)
    except NotFoundError as error:
        raise InvalidRequestError(error.detail, pointer) from None


def plan_on_data(
    request: Any, source: Source, uses: Callable[[Panel], Uses], make: Callable[[Any, Panel], Any]
) -> Any:
    """Makes a plan on the request's data set, after applying the request's rule for gaps."""
    if (panel := found(source.dataset, request.data.dataset, "/data/dataset")) is None:
        raise InvalidRequestError("Name a data set.", "/data/dataset")
    data, settled = settle(request.data, panel, uses(panel))
    selected = request.model_copy(update={"data": data})
    plan = make(selected, settled)
    if (rate := rate_between(settled, plan.request.data)) != settled.periods_per_year:
        plan = make(selected, _at_rate(settled, rate))
    elif settled.returns.shape == panel.returns.shape:
        return plan
    # The selection stays as it was sent, so that a worker cuts the same, and warns of it too.
    return replace(plan, request=plan.request.model_copy(update={"data": request.data}))


@shared
def _at_rate(panel: Panel, periods_per_year: float) -> Panel:
    return replace(panel, periods_per_year=periods_per_year)
