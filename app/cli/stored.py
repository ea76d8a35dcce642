"""The commands that list, rename, stop and delete what a service holds."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

import typer

from app.cli.command import Command
from app.cli.options import ON_A_SERVICE, AsJson, JobId, Quiet, connect

commands = typer.Typer()

_FILTERS = "Filters"
_FILTERS_OF = {
    "jobs": {"name", "tag", "status", "kind", "dataset", "parent"},
    "datasets": {"name"},
    "policies": {"job"},
}


def _filter(metavar: str, about: str) -> Any:
    return typer.Option(metavar=metavar, help=about, rich_help_panel=_FILTERS)


@commands.command("list", cls=Command, rich_help_panel=ON_A_SERVICE)
def list_stored(
    context: typer.Context,
    what: Annotated[Literal["jobs", "datasets", "policies"], typer.Argument()] = "jobs",
    limit: Annotated[int, typer.Option(metavar="N", min=0, help="How many; 0 for all.")] = 20,
    name: Annotated[str | None, _filter("TEXT", "Jobs or data sets with this name.")] = None,
    tag: Annotated[list[str] | None, _filter("TEXT", "Jobs with this tag. Repeatable.")] = None,
    status: Annotated[str | None, _filter("TEXT", "Jobs that are running, say.")] = None,
    kind: Annotated[str | None, _filter("TEXT", "Jobs of a kind, such as rcnn.")] = None,
    dataset: Annotated[str | None, _filter("ID", "Jobs on this data set.")] = None,
    parent: Annotated[str | None, _filter("ID", "This sweep's runs.")] = None,
    job: Annotated[str | None, _filter("ID", "This job's policies.")] = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """List jobs, data sets or policies, newest first."""
    from app.cli import tables, terminal
    from app.cli.failures import naming_flags
    from outpace.errors import InvalidRequestError

    given = {"name": name, "tag": tag, "status": status, "kind": kind}
    given |= {"dataset": dataset, "parent": parent, "job": job}
    filters = {flag: each for flag, each in given.items() if each is not None}
    if foreign := sorted(filters.keys() - _FILTERS_OF[what]):
        lists = " and ".join(each for each, own in _FILTERS_OF.items() if foreign[0] in own)
        raise InvalidRequestError(f"--{foreign[0]} is a filter for {lists}.")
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
    what: Annotated[Literal["job", "request", "dataset", "policy"], typer.Argument()],
    id: str,
    as_json: AsJson = False,
) -> None:
    """Show a job, its request as it was sent, a data set, or a policy's terms.

    To run a job again with a change, save `show request ID` to a file, edit it and submit it.
    """
    from app.cli import tables, terminal

    found = getattr(connect(context), "sent_request" if what == "request" else what)(id)
    if as_json:
        terminal.json(found)
    elif what == "request":
        typer.echo(tables.as_yaml(found), nl=False)
    elif what == "dataset":
        tables.show_dataset(found)
    else:
        tables.show_fields(found)


@commands.command(cls=Command, rich_help_panel=ON_A_SERVICE)
def rename(
    context: typer.Context,
    what: Annotated[Literal["job", "dataset"], typer.Argument()],
    id: str,
    name: Annotated[str, typer.Argument(help='The new name, or "" for none.')],
) -> None:
    """Give a job or a data set another name."""
    getattr(connect(context), f"rename_{what}")(id, name or None)


@commands.command(cls=Command, rich_help_panel=ON_A_SERVICE)
def tag(
    context: typer.Context,
    job: JobId,
    tags: Annotated[list[str], typer.Argument(help="The tags to add.")],
    remove: Annotated[bool, typer.Option("--remove", help="Take them off instead.")] = False,
) -> None:
    """Add tags to a job, or take them off."""
    client = connect(context)
    kept = [each for each in client.job(job).tags if each not in tags]
    client.tag_job(job, kept if remove else [*kept, *dict.fromkeys(tags)])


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
