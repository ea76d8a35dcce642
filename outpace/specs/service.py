"""The resources of the HTTP service."""

from datetime import datetime
from enum import StrEnum
from typing import Generic, TypeVar

from pydantic import BaseModel, Field, RootModel

from outpace.specs.base import Spec
from outpace.specs.data import DatasetSummary
from outpace.specs.kinds import JobRequest
from outpace.specs.policies import Allocation, ConstantTerms, PayoffTerms, RcnnTerms, State
from outpace.specs.problem import Problem

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    """Items, newest first. `next_cursor` is the `cursor` of the next page, and null on the last."""

    items: list[Item]
    next_cursor: str | None


class Dataset(DatasetSummary):
    id: str
    name: str | None
    created_at: datetime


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
    progress: float
    """Share of the work done, from 0 to 1."""
    stage: str | None
    """What a running job is doing, or why a queued one cannot start."""
    loss: float | None = None
    """The latest training loss, in the training's own scale."""


class Job(JobProgress):
    id: str
    kind: str
    parent: str | None
    """The sweep that this job is a run of."""
    request: JobRequest
    """With every default and the seed filled in. Sent again, it gives the same result."""
    error: Problem | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    links: dict[str, str]


class _Stored(Spec):
    id: str
    job: str
    created_at: datetime
    links: dict[str, str]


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
    states: list[State]
    initial_wealth: float | None
    allocations: list[Allocation]
    code_version: str
    created_at: datetime
