"""The `outpace` command. Each command imports what it needs, so that `--help` is quick."""

import typer

from app.cli import keys, service

cli = typer.Typer(
    help="Find the strategy that best beats a benchmark, and see how well it holds up.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.add_typer(service.commands)
cli.add_typer(keys.commands, name="keys", rich_help_panel=service.PANEL)
