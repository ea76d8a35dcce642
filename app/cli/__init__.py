"""The `outpace` command. Each command imports what it needs, so that `--help` is quick."""

from typing import Annotated

import typer

from app.cli import allocating, jobs, keys, local, service, stored
from outpace import __version__

cli = typer.Typer(
    help="Find the strategy that best beats a benchmark, and see how well it holds up.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in local, jobs, allocating, stored, service:
    cli.add_typer(module.commands)
cli.add_typer(keys.commands, name="keys", rich_help_panel=service.PANEL)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@cli.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass
