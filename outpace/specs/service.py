"""The resources of the HTTP service."""

from datetime import date, datetime
from enum import StrEnum
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, Field, RootModel

from outpace.errors import Problem
from outpace.specs.base import Name, Spec, Tags
from outpace.specs.data import DatasetSummary
from outpace.specs.kinds import JobRequest
from outpace.specs.policies import (
    Allocation,
    ConstantTerms,
    LiveMandate,
    PayoffTerms,
    RcnnTerms,
    State,
)

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item] = Field(description="Newest first.")
    next_cursor: str | None = Field(description="The `cursor` of the next page; null on the last.")


class Dataset(DatasetSummary):
    id: str
    """Its id in routes and requests."""
    name: str | None
    """What it is called in lists."""
    created_at: datetime
    """When it was stored, in UTC."""


class DatasetChange(Spec):
    name: Name | None = None
    """The new name, or null for none. Left out, the name stays."""


class JobChange(Spec):
    name: Name | None = None
    """The new name, or null for none. Left out, the name stays."""
    tags: Tags = Field([])
    """The new tags, in place of all the old ones. Left out, the tags stay."""


class JobStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = JobStatus.QUEUED, JobStatus.RUNNING


class JobProgress(Spec):
    """The data of each server-sent event."""

    status: JobStatus
    """Whether the job waits, runs or has ended, and how."""
    progress: float
    """Share of the work done, from 0 to 1."""
    stage: str | None
    """What a running job is doing, or why a queued one cannot start."""
    loss: float | None = None
    """The latest training loss, in the training's own scale."""


class JobVerdict(Spec):
    """What a job's report says first."""

    headline: str
    """The outcome in one sentence."""
    tone: Literal["good", "mixed", "bad", "neutral"]
    """Whether that is good news."""
    status: str | None
    """The result's own `verdict.status`, for the kinds of job that have one."""


class _JobIdentity(Spec):
    id: str
    """Its id in routes and requests."""
    kind: str
    """The kind of job: `rcnn`, `sweep`, `deep_portfolio` or `backtest`."""
    parent: str | None
    """The sweep that this job is a run of."""


class Job(JobProgress, _JobIdentity):
    # The id comes first in the JSON, where shell scripts look for it.

    name: str | None = None
    """The name in its request, or the one that it was given since."""
    tags: list[str] = Field([])
    """The tags in its request, or those that it was given since."""
    dataset: str | None = None
    """Id of the data set that it runs on; null if it has none, or is a sweep over several."""
    dataset_name: str | None = None
    """That data set's name."""
    verdict: JobVerdict | None = None
    """What its result shows; null until it has succeeded."""
    queue_position: int | None = None
    """Its place in the queue, where 1 starts next; null unless queued. A sweep's is its run's."""
    request: JobRequest
    """With every default and the seed filled in. Sent again, it gives the same result.

    To change something, edit the request as it was sent, at `links.request`.
    """
    error: Problem | None
    """Why it failed."""
    created_at: datetime
    """When it was stored, in UTC."""
    started_at: datetime | None
    """When its latest attempt began, in UTC."""
    finished_at: datetime | None
    """When it ended, in UTC."""
    links: dict[str, str]
    """Paths of related routes, by name."""


class _Stored(Spec):
    id: str
    """Its id in routes and requests."""
    job: str
    """Id of the job that made it."""
    created_at: datetime
    """When it was stored, in UTC."""
    links: dict[str, str]
    """Paths of related routes, by name."""


class StoredRcnn(RcnnTerms, _Stored):
    pass


class StoredConstant(ConstantTerms, _Stored):
    pass


class StoredPayoff(PayoffTerms, _Stored):
    pass


class StoredPolicy(RootModel[StoredRcnn | StoredConstant | StoredPayoff]):
    root: StoredRcnn | StoredConstant | StoredPayoff = Field(discriminator="kind")


class AllocationRecord(Spec):
    """One answered request for weights."""

    id: str
    """Its id in routes and requests."""
    states: list[State]
    """The states that the request asked about."""
    initial_wealth: float | None
    """The request's `initial_wealth`; null if it gave none."""
    past_returns: dict[str, list[float]] | None = None
    """The request's `past_returns`; null if it gave none."""
    past_dates: list[date] | None = None
    """The request's `past_dates`; null if it gave none."""
    mandate: LiveMandate | None = None
    """The live mandate, if the request had one."""
    dataset: str | None = None
    """Id of the data set that gave the past returns, if any did."""
    allocations: list[Allocation]
    """One for each state, in order."""
    code_version: str
    """The version of Outpace that answered."""
    created_at: datetime
    """When it was stored, in UTC."""
