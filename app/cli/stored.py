"""The commands that list, stop and delete what a service holds."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

import typer

from app.cli.command import Command
from app.cli.options import ON_A_SERVICE, AsJson, JobId, Quiet, connect

commands = typer.Typer()

_JOBS_ONLY = "Filters for jobs"


@commands.command("list", cls=Command, rich_help_panel=ON_A_SERVICE)
def list_stored(
    context: typer.Context,
    what: Annotated[Literal["jobs", "datasets", "policies"], typer.Argument()] = "jobs",
    limit: Annotated[int, typer.Option(metavar="N", min=0, help="How many; 0 for all.")] = 20,
    status: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Such as running.", rich_help_panel=_JOBS_ONLY),
    ] = None,
    kind: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Such as rcnn.", rich_help_panel=_JOBS_ONLY)
    ] = None,
    dataset: Annotated[
        str | None, typer.Option(metavar="ID", help="On this data set.", rich_help_panel=_JOBS_ONLY)
    ] = None,
    parent: Annotated[
        str | None,
        typer.Option(metavar="ID", help="This sweep's runs.", rich_help_panel=_JOBS_ONLY),
    ] = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """List jobs, data sets or policies, newest first."""
    from app.cli import tables, terminal
    from app.cli.failures import naming_flags
    from outpace.errors import InvalidRequestError

    given = {"status": status, "kind": kind, "dataset": dataset, "parent": parent}
    filters = {name: each for name, each in given.items() if each is not None}
    if filters and what != "jobs":
        raise InvalidRequestError(f"--{next(iter(filters))} is a filter for jobs.")
    fetch: Callable[..., Iterable[Any]] = getattr(connect(context), what)
    with naming_flags(given):
        found = list(fetch(limit=limit + 1 if limit else None, **filters))
    shown = found[: limit or None]
    if quiet:
        typer.echo("".join(f"{each.id}\n" for each in shown), nl=False)
    elif as_json:
        terminal.json(shown)
    else:
        getattr(tables, f"list_{what}")(shown)
    if len(found) > len(shown):
        terminal.note("There are more; --limit 0 lists them all.")


@commands.command(cls=Command, rich_help_panel=ON_A_SERVICE)
def show(
    context: typer.Context,
    what: Annotated[Literal["job", "dataset", "policy"], typer.Argument()],
    id: str,
    as_json: AsJson = False,
) -> None:
    """Show a job and its request, a data set, or a policy's terms."""
    from app.cli import tables, terminal

    found = getattr(connect(context), what)(id)
    if as_json:
        terminal.json(found)
    elif what == "dataset":
        tables.show_dataset(found)
    else:
        tables.show_fields(found)


@commands.command(cls=Command, rich_help_panel=ON_A_SERVICE)
def cancel(context: typer.Context, job: JobId, as_json: AsJson = False) -> None:
    """Stop a queued or running job."""
    from app.cli import terminal

    cancelled = connect(context).cancel(job)
    if as_json:
        terminal.json(cancelled)
    else:
        terminal.say(f"Cancelled the job {cancelled.id}")


@commands.command(cls=Command, rich_help_panel=ON_A_SERVICE)
def delete(
    context: typer.Context,
    what: Annotated[Literal["job", "dataset"], typer.Argument()],
    id: str,
    with_allocations: Annotated[
        bool,
        typer.Option("--with-allocations", help="Also the record of what a job's policies said."),
    ] = False,
) -> None:
    """Delete a data set, or an ended job with its result and policies."""
    from app.cli.failures import naming_flags

    if what == "dataset":
        connect(context).delete_dataset(id)
    else:
        with naming_flags(["with_allocations"]):
            connect(context).delete_job(id, with_allocations=with_allocations)
