"""The service's routes, as methods."""

import math
import os
import re
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

import httpx2
from pydantic import BaseModel, RootModel, ValidationError

from outpace.client import uploads
from outpace.client.connection import Connection, open_http
from outpace.client.errors import JobCancelledError, JobFailedError, UnfinishedError
from outpace.client.finished import Finished
from outpace.errors import NotFoundError, OutpaceError
from outpace.progress import Listener
from outpace.specs.base import Spec
from outpace.specs.data import DeriveRequest, ReadOptions, ReturnsTable
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.parsing import in_bulk, parse
from outpace.specs.policies import AllocationRequest, Allocations
from outpace.specs.service import (
    UNFINISHED,
    AllocationRecord,
    Dataset,
    DatasetChange,
    Job,
    JobChange,
    JobStatus,
    Page,
    StoredConstant,
    StoredPayoff,
    StoredPolicy,
    StoredRcnn,
)
from outpace.specs.sweep import SweepRequest

if TYPE_CHECKING:
    import pandas as pd

Policy = StoredRcnn | StoredConstant | StoredPayoff
DatasetRef = str | Dataset
JobRef = str | Job | Finished
PolicyRef = str | Policy
Request = JobRequest | Mapping[str, Any]
Reply = TypeVar("Reply", bound=BaseModel)

_QUIET_WAIT_SECONDS = 30  # Below the 60 s after which proxies drop a silent connection.
_SHORTEST_POLL_SECONDS = 0.25
_LARGEST_PAGE = 500


class Client:
    """A connection to `outpace serve`. Threads may share one.

    Args:
        url: By default OUTPACE_URL, else http://127.0.0.1:8000.
        api_key: By default OUTPACE_API_KEY.
        patience: Seconds for which a request is retried while the service is down or busy.
        http: A client of your own, with its `base_url` and headers, in place of the first two.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        patience: float = 120,
        http: httpx2.Client | None = None,
    ) -> None:
        if http and (url or api_key):
            raise TypeError("With http, set the URL and the key on that client")
        self._connection = Connection(http or open_http(url, api_key), patience)

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections. Jobs go on."""
        self._connection.http.close()

    def upload(
        self, source: "uploads.Sources", *, name: str | None = None, **options: Any
    ) -> Dataset:
        """Stores a path, a file's bytes or a DataFrame, or a list of them to join by date.

        In a dict, the keys name the assets as file names would. `options` are the fields of
        ReadOptions, such as `values="prices"`. As in `outpace.run`, a DataFrame holds returns
        unless they say otherwise.
        """
        parts = uploads.as_parts(source)
        if all(each.is_frame for each in parts):
            options = {"values": "returns"} | options
        query = _given(name=name) | parse(ReadOptions, options).model_dump(exclude_defaults=True)
        body = uploads.as_body(parts)
        return self._ask(Dataset, "POST", "/datasets", repeatable=False, params=query, **body)

    def derive(self, datasets: DatasetRef | Sequence[DatasetRef], **steps: Any) -> Dataset:
        """Joins or appends `datasets`. `steps` are `name` and the fields of Derivation."""
        sources = [datasets] if isinstance(datasets, DatasetRef) else datasets
        body = _json(parse(DeriveRequest, steps | {"datasets": [_id(each) for each in sources]}))
        return self._ask(Dataset, "POST", "/datasets/derived", repeatable=False, **body)

    def dataset(self, dataset: DatasetRef) -> Dataset:
        """What was understood of a data set: its span, its notes and each asset's figures."""
        return self._ask(Dataset, "GET", f"/datasets/{_id(dataset)}")

    def datasets(self, *, name: str | None = None, limit: int | None = None) -> Iterator[Dataset]:
        """Your data sets and the samples, newest first. Every list fetches a page at a time."""
        return self._listed(Page[Dataset], "/datasets", limit, **_given(name=name))

    def rename_dataset(self, dataset: DatasetRef, name: str | None) -> Dataset:
        """Gives a data set another name, or none."""
        body = _json(parse(DatasetChange, {"name": name}))
        return self._ask(Dataset, "PATCH", f"/datasets/{_id(dataset)}", **body)

    def returns(self, dataset: DatasetRef) -> "pd.DataFrame":
        """The returns as the service understood them."""
        from outpace.client import frames

        return frames.returns(self._ask(ReturnsTable, "GET", f"/datasets/{_id(dataset)}/returns"))

    def delete_dataset(self, dataset: DatasetRef) -> None:
        """Deletes a data set that no job runs on."""
        self._connection.send("DELETE", f"/datasets/{_id(dataset)}")

    def submit(
        self,
        request: Request,
        dataset: DatasetRef | None = None,
        *,
        idempotency_key: str | None = None,
    ) -> Job:
        """Queues a job, on `dataset` if that is given. However often it is retried, it is one job.

        With an `idempotency_key` of your own, a program that is run again also gets that job.
        """
        job = parse(JobRequest, request)
        key = uuid.uuid4().hex if idempotency_key is None else idempotency_key
        body = _json(
            job if dataset is None else on_dataset(job, _id(dataset)),
            {"Idempotency-Key": key.encode("unicode_escape").decode().strip()},
        )
        return self._ask(Job, "POST", "/jobs", **body)

    def run(
        self,
        request: Request,
        dataset: DatasetRef | None = None,
        *,
        timeout: float | None = None,
        progress: bool | Listener = True,
    ) -> Finished:
        """Submits a job and waits for its result. See `submit` and `wait`."""
        return self.wait(self.submit(request, dataset), timeout=timeout, progress=progress)

    def wait(
        self, job: JobRef, *, timeout: float | None = None, progress: bool | Listener = True
    ) -> Finished:
        """The job and its result. The wait outlasts a restart of the service.

        Args:
            timeout: Seconds after which to raise UnfinishedError. The job goes on.
            progress: Whether to draw a bar, or what to call with the share done and the stage.

        Raises:
            JobFailedError, JobCancelledError: There will be no result.
        """
        with _listener(progress) as listener:
            for latest in self.follow(job, timeout=timeout, every=1 if listener else None):
                if listener:
                    listener(latest.progress, _activity(latest))
        require_success(latest)
        result = self._ask(RootModel[JobResult], "GET", f"/jobs/{latest.id}/results")
        return Finished(latest, result.root)

    def results(self, job: JobRef) -> Finished:
        """The result of a job that has ended. Raises UnfinishedError where `wait` would wait."""
        return self.wait(job, timeout=0, progress=False)

    def follow(
        self, job: JobRef, *, timeout: float | None = None, every: int | None = 1
    ) -> Iterator[Job]:
        """The job now, then `every` so many seconds, and last as it ends or at the `timeout`."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        yield (latest := self.job(job))
        while latest.status in UNFINISHED and (left := deadline - (asked := time.monotonic())) > 0:
            wait = int(min(every or _QUIET_WAIT_SECONDS, left))
            latest = self._ask(
                Job,
                "GET",
                f"/jobs/{latest.id}",
                deadline=deadline,
                headers={"Prefer": f"wait={wait}"},
                timeout=wait + _QUIET_WAIT_SECONDS,
            )
            yield latest
            if latest.status in UNFINISHED:  # A service that is stopping answers at once.
                time.sleep(max(0, asked + min(_SHORTEST_POLL_SECONDS, left) - time.monotonic()))

    def job(self, job: JobRef) -> Job:
        """The job as it is now."""
        return self._ask(Job, "GET", f"/jobs/{_id(job)}")

    def sent_request(self, job: JobRef) -> dict[str, Any]:
        """A job's request as it was sent. Edit this one, and submit it, to run a variation.

        `job.request` also holds defaults that were worked out from the data and the other fields,
        such as a block size, and those would not follow your change.
        """
        return self._ask(RootModel[dict[str, Any]], "GET", f"/jobs/{_id(job)}/request").root

    def jobs(
        self,
        *,
        status: str | None = None,
        kind: str | None = None,
        dataset: DatasetRef | None = None,
        parent: JobRef | None = None,
        name: str | None = None,
        tag: str | Sequence[str] | None = None,
        limit: int | None = None,
    ) -> Iterator[Job]:
        """Your jobs that meet every filter, newest first. `parent` is a sweep, for its runs."""
        ids = {field: _id(each) for field, each in _given(dataset=dataset, parent=parent).items()}
        others = _given(status=status, kind=kind, name=name, tag=tag)
        return self._listed(Page[Job], "/jobs", limit, **others, **ids)

    def rename_job(self, job: JobRef, name: str | None) -> Job:
        """Gives a job another name, or none."""
        return self._change_job(job, name=name)

    def tag_job(self, job: JobRef, tags: Sequence[str]) -> Job:
        """Gives a job these tags, in place of those that it has."""
        return self._change_job(job, tags=tags)

    def _change_job(self, job: JobRef, **labels: Any) -> Job:
        return self._ask(Job, "PATCH", f"/jobs/{_id(job)}", **_json(parse(JobChange, labels)))

    def cancel(self, job: JobRef) -> Job:
        """Stops a queued or running job, and a sweep's runs."""
        return self._ask(Job, "POST", f"/jobs/{_id(job)}/cancel")

    def delete_job(self, job: JobRef, *, with_allocations: bool = False) -> None:
        """Deletes an ended job, its result and its policies, and if asked their allocations."""
        query = {"with_allocations": with_allocations}
        self._connection.send("DELETE", f"/jobs/{_id(job)}", params=query)

    def report(self, job: JobRef, path: str | os.PathLike[str]) -> Path:
        """Saves the report of a job that has succeeded, as one HTML file."""
        require_success(self.job(job))
        saved = Path(path).expanduser()
        saved.write_bytes(self._connection.send("GET", f"/jobs/{_id(job)}/report").content)
        return saved

    def policy(self, policy: PolicyRef) -> Policy:
        """What a policy was trained to do, and on which periods."""
        return self._ask(StoredPolicy, "GET", f"/policies/{_id(policy)}").root

    def policies(self, *, job: JobRef | None = None, limit: int | None = None) -> Iterator[Policy]:
        """Your policies, newest first; or those of one job, or of a sweep's runs."""
        query = {} if job is None else {"job": _id(job)}
        return (each.root for each in self._listed(Page[StoredPolicy], "/policies", limit, **query))

    def policy_file(self, policy: PolicyRef) -> bytes:
        """The whole policy as safetensors, for `outpace.load_policy`."""
        return self._connection.send("GET", f"/policies/{_id(policy)}/weights").content

    @overload
    def allocate(
        self, policy: PolicyRef, request: AllocationRequest | Mapping[str, Any], **fields: Any
    ) -> Allocations: ...

    @overload
    def allocate(
        self, policy: PolicyRef, request: "pd.DataFrame", **fields: Any
    ) -> "pd.DataFrame": ...

    def allocate(self, policy: PolicyRef, request: Any, **fields: Any) -> Any:
        """The weights to hold. The service records the question and the answer.

        `request` is the body of the route, or a DataFrame with a state a row, which gets a
        DataFrame back. `fields` are more of the body, such as `initial_wealth`.
        """
        if not isinstance(request, AllocationRequest | Mapping):
            from outpace.client import frames

            answer = self.allocate(policy, {"states": frames.as_states(request)}, **fields)
            return frames.allocations(answer, request.index)
        body = _json(parse(AllocationRequest, dict(request) | fields))
        path = f"/policies/{_id(policy)}/allocations"
        return self._ask(Allocations, "POST", path, repeatable=False, **body)

    def allocations(
        self, policy: PolicyRef, *, limit: int | None = None
    ) -> Iterator[AllocationRecord]:
        """The record of what a policy has answered, newest first."""
        return self._listed(Page[AllocationRecord], f"/policies/{_id(policy)}/allocations", limit)

    def _ask(self, spec: type[Reply], method: str, path: str, **request: Any) -> Reply:
        reply = self._connection.send(method, path, **request)
        try:  # A newer service may send fields that this version does not know.
            with in_bulk():
                return spec.model_validate_json(reply.content, extra="ignore")
        except ValidationError as error:
            raise OutpaceError(
                f"The reply to {method} {path} cannot be read ({error.errors()[0]['msg']}). Check "
                f"that {self._connection.url} is Outpace, and no newer than this client."
            ) from None

    def _listed(self, page: Any, path: str, limit: int | None, **query: Any) -> Iterator[Any]:
        left = math.inf if limit is None else limit
        while left > 0:
            found = self._ask(page, "GET", path, params=query | {"limit": min(left, _LARGEST_PAGE)})
            yield from found.items
            left = left - len(found.items) if found.next_cursor else 0
            query["cursor"] = found.next_cursor


def on_dataset(request: JobRequest, dataset: str | None) -> JobRequest:
    """`request` with another `data.dataset`."""
    if isinstance(request, SweepRequest):
        return request.model_copy(update={"job": on_dataset(request.job, dataset)})
    return request.model_copy(update={"data": request.data.model_copy(update={"dataset": dataset})})


def require_success(job: Job) -> None:
    """Raises the error that says why a job has no result, if it has none."""
    if job.status in UNFINISHED:
        raise UnfinishedError(job)
    if job.status != JobStatus.SUCCEEDED:
        raise (JobFailedError if job.status == JobStatus.FAILED else JobCancelledError)(job)


def _activity(job: Job) -> str:
    place = f"number {job.queue_position:,} in the queue" if job.queue_position else None
    return "; ".join(filter(None, (place, job.stage))) or job.status


def _listener(progress: bool | Listener) -> AbstractContextManager[Listener | None]:
    if progress is not True:
        return nullcontext(progress or None)
    from outpace.client.progress_bar import progress_bar

    return progress_bar()


def _id(resource: DatasetRef | JobRef | PolicyRef) -> str:
    """An id goes into a path, where other text could name another route."""
    id = resource if isinstance(resource, str) else getattr(resource, "id", None)
    if not isinstance(id, str):
        raise TypeError(f"Give an id or what the client returned, not {type(resource).__name__}")
    if not re.fullmatch(r"[\w-]+", id.strip(), re.ASCII):
        raise NotFoundError(f"{id[:64]!r} is not an id.")
    return id.strip()


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _json(body: Spec, headers: Mapping[str, str] = {}) -> dict[str, Any]:
    return {
        "content": body.model_dump_json(exclude_unset=True),
        "headers": {"Content-Type": "application/json", **headers},
    }
