"""Finding the data set and the policies that a request names."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from outpace.data.gaps import Uses, settle
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError, NotFoundError
from outpace.policies.protocols import Policy

Found = TypeVar("Found")


@dataclass(frozen=True)
class Source:
    """Looks up a data set or a policy by its id. Either may raise NotFoundError."""

    dataset: Callable[[str | None], Panel | None]
    policy: Callable[[str], Policy]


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
    plan = make(request.model_copy(update={"data": data}), settled)
    if settled.returns.shape == panel.returns.shape:
        return plan
    # The selection stays as it was sent, so that a worker cuts the same, and warns of it too.
    return replace(plan, request=plan.request.model_copy(update={"data": request.data}))
