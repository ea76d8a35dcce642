"""The commands that bring data to a service, and take a job from its request to its report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.command import Command, Derives, ReadsFiles, given_fields
from app.cli.options import (
    ON_A_SERVICE,
    AsCsv,
    AsJson,
    DataFiles,
    JobFile,
    JobId,
    Name,
    PolicyFile,
    Quiet,
    ReportFile,
    Timeout,
    connect,
)

if TYPE_CHECKING:
    from app.cli.delivery import Delivery
    from outpace.client import Client
    from outpace.specs.kinds import JobRequest
    from outpace.specs.service import Dataset

commands = typer.Typer()


@commands.command(cls=ReadsFiles, rich_help_panel=ON_A_SERVICE)
def upload(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(help="Several are joined by date.")],
    name: Name = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """Store returns or prices, and show what was understood."""
    _show_dataset(_upload(connect(context), files, name, given_fields(context)), as_json, quiet)


@commands.command(cls=Derives, rich_help_panel=ON_A_SERVICE)
def derive(
    context: typer.Context,
    datasets: Annotated[list[str], typer.Argument(help="Ids. Several are joined or appended.")],
    name: Name = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """Join, append, compound, deflate or fund data sets, to make a new one."""
    from app.cli.failures import naming_flags
    from outpace.specs.data import Derivation

    with naming_flags(["name", *Derivation.model_fields]):
        dataset = connect(context).derive(datasets, name=name, **given_fields(context))
    _show_dataset(dataset, as_json, quiet)


@commands.command(cls=ReadsFiles, rich_help_panel=ON_A_SERVICE)
def submit(
    context: typer.Context,
    job_file: JobFile,
    files: DataFiles = None,
    dataset: Annotated[
        str | None, typer.Option(metavar="ID", help="A stored data set, in place of files.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The job's name, in place of the file's.")
    ] = None,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A tag for the job. Repeatable.")
    ] = None,
    wait: Annotated[
        bool,
        typer.Option("--watch", help="Go on as `watch` does. Asking for a result implies this."),
    ] = False,
    timeout: Timeout = None,
    report: ReportFile = None,
    policy: PolicyFile = None,
    idempotency_key: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Sent again with the same job, it starts no second one."),
    ] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Queue a job and print its id. Any files are uploaded first."""
    from app.cli import tables, terminal
    from app.cli.delivery import Delivery
    from app.cli.documents import read_job
    from app.cli.failures import require_files_for
    from outpace.errors import InvalidRequestError

    request, delivery = read_job(job_file), Delivery(as_json, as_csv, report, policy)
    request = _labelled(request, name, tag)
    delivery.check(request.kind)
    client = connect(context)
    if not files:
        require_files_for(given_fields(context))
    elif dataset is not None or idempotency_key is not None:
        raise InvalidRequestError(
            "Files make a new data set each time, so they go with neither --dataset nor "
            "--idempotency-key. Use `outpace upload` first."
        )
    else:
        stored = _upload(client, files, None, given_fields(context))
        dataset = stored.id
        for line in (
            f"Stored the data set {dataset}. {tables.describe_data(stored)}.",
            *stored.notes,
        ):
            terminal.note(line)
    job = client.submit(request, dataset, idempotency_key=idempotency_key)
    if wait or timeout is not None or delivery.needs_result:
        terminal.note(f"Submitted the job {job.id}")
        _deliver(client, job.id, timeout, delivery)
    elif as_json:
        terminal.json(job)
    else:
        typer.echo(job.id)


@commands.command(cls=Command, rich_help_panel=ON_A_SERVICE)
def watch(
    context: typer.Context,
    job: JobId,
    timeout: Timeout = None,
    report: ReportFile = None,
    policy: PolicyFile = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Follow a job to its end, and show the result."""
    from app.cli.delivery import Delivery

    client, delivery = connect(context), Delivery(as_json, as_csv, report, policy)
    delivery.check(client.job(job).kind)
    _deliver(client, job, timeout, delivery)


@commands.command(cls=Command, rich_help_panel=ON_A_SERVICE)
def results(
    context: typer.Context,
    job: JobId,
    report: ReportFile = None,
    policy: PolicyFile = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show a job's result, or say why it has none."""
    watch(context, job, 0, report, policy, as_json, as_csv)


@commands.command(cls=Command, rich_help_panel=ON_A_SERVICE)
def report(
    context: typer.Context,
    job: JobId,
    file: Annotated[Path | None, typer.Argument(help="By default, JOB.html.")] = None,
    launch: Annotated[bool, typer.Option("--open", help="Also open it in a browser.")] = False,
) -> None:
    """Save a job's report as one HTML file, and print its name."""
    import webbrowser

    from app.cli.delivery import require_writable

    client = connect(context)
    path = file or Path(f"{client.job(job).id}.html")
    require_writable(path, ".html", ".htm")
    typer.echo(client.report(job, path))
    if launch:
        webbrowser.open(path.resolve().as_uri())


def _labelled(request: "JobRequest", name: str | None, tags: list[str] | None) -> "JobRequest":
    from outpace.specs.base import Labelled
    from outpace.specs.parsing import parse

    labels: dict[str, Any] = {} if name is None else {"name": name}
    labels |= {"tags": [*dict.fromkeys([*request.tags, *tags])]} if tags else {}
    parse(Labelled, labels)
    return request.model_copy(update=labels)


def _upload(
    client: "Client", files: list[Path], name: str | None, options: dict[str, Any]
) -> "Dataset":
    from app.cli.failures import naming_flags
    from outpace.specs.data import ReadOptions

    with naming_flags(["name", *ReadOptions.model_fields]):
        return client.upload(files, name=name, **options)


def _show_dataset(dataset: "Dataset", as_json: bool, quiet: bool) -> None:
    from app.cli import tables, terminal

    if quiet:
        typer.echo(dataset.id)
        for line in dataset.notes:
            terminal.note(line)
    elif as_json:
        terminal.json(dataset)
    else:
        tables.show_dataset(dataset)


def _deliver(client: "Client", job: str, timeout: float | None, delivery: "Delivery") -> None:
    from app.cli import terminal

    try:
        finished = client.wait(job, timeout=timeout, progress=timeout != 0)
    except KeyboardInterrupt:
        terminal.note(f"The job goes on. To stop it: outpace cancel {job}")
        raise
    delivery.deliver(
        finished.job.request,
        finished.result,
        lambda path: client.report(finished, path),
        client.policy_file,
    )
    if policy := getattr(finished, "policy", None):
        terminal.note(f"Its policy is {policy}")
