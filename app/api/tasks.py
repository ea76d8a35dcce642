"""What the routes have a request process do. Each task writes the body of the reply."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from app.api.bodies import read_json, read_upload
from app.api.processes import Exchange
from app.store import datasets, downloads, policies, submission
from outpace.data.derived import derive
from outpace.data.export import write_csv, write_json
from outpace.data.files import read_files
from outpace.data.panel import Panel
from outpace.specs.data import DeriveRequest, ReadOptions
from outpace.specs.kinds import JobRequest
from outpace.specs.policies import AllocationRequest


def write_pieces(exchange: Exchange, read: Callable[..., Iterable[bytes]], *arguments: Any) -> None:
    """Writes what `read(session, owner, *arguments)` gives."""
    with exchange.database() as session:
        for piece in read(session, exchange.owner, *arguments):
            exchange.out.write(piece)


def upload_dataset(exchange: Exchange, options: ReadOptions, name: str | None) -> str:
    """Writes the new `Dataset`, and returns its id."""
    files, limit = (
        read_upload(exchange.body, exchange.content_type),
        exchange.settings.max_body_bytes,
    )
    panel = read_files(files, options, name, limit)
    del files
    return _store(exchange, name, panel)


def derive_dataset(exchange: Exchange) -> str:
    """Writes the new `Dataset`, and returns its id."""
    request = read_json(DeriveRequest, exchange.body, exchange.content_type)
    database, owner = exchange.database, exchange.owner
    panel = derive(datasets.load_sources(database, owner, request.datasets), request)
    return _store(exchange, request.name, panel)


def _store(exchange: Exchange, name: str | None, panel: Panel) -> str:
    dataset = datasets.add(exchange.database, exchange.owner, name, panel)
    exchange.out.write(dataset.model_dump_json().encode())
    return dataset.id


def write_returns(exchange: Exchange, id: str, as_csv: bool) -> None:
    """Writes a data set's returns."""
    panel = datasets.load(exchange.database, exchange.owner, id)
    (write_csv if as_csv else write_json)(panel, exchange.out)


def submit_job(exchange: Exchange, key: str | None) -> str:
    """Writes the `Job`, and returns its id."""
    request = read_json(JobRequest, exchange.body, exchange.content_type)
    job = submission.submit(exchange.database, exchange.owner, request, exchange.settings, key)
    exchange.out.write(job.json())
    return job.id


def write_report(exchange: Exchange, id: str) -> None:
    """Writes a job's report."""
    downloads.write_report(exchange.database, exchange.owner, id, exchange.out)


def write_series(exchange: Exchange, id: str, form: Literal["csv", "parquet"]) -> None:
    """Writes a backtest's series."""
    downloads.write_series(exchange.database, exchange.owner, id, form, exchange.out)


def allocate(exchange: Exchange, id: str) -> None:
    """Writes the `Allocations`."""
    request = read_json(AllocationRequest, exchange.body, exchange.content_type)
    exchange.out.write(policies.allocate(exchange.database, exchange.owner, id, request))
