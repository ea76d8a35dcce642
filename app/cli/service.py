"""The commands that run the service."""

import os
import sys
from typing import Annotated

import typer

PANEL = "Running the service"

commands = typer.Typer()


@commands.command(rich_help_panel=PANEL)
def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs an API key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
) -> None:
    """Run the API, and also a worker unless OUTPACE_BROKER_URL is set."""
    from app.api.fork_server import start_fork_server
    from app.logs import configure_logging
    from app.settings import read_settings

    settings = read_settings()
    configure_logging(settings)
    start_fork_server()
    from app.api import serving

    serving.serve(settings, host, port)


@commands.command(rich_help_panel=PANEL)
def worker(
    check: Annotated[
        bool, typer.Option("--check", help="Only check that this host's worker is alive.")
    ] = False,
) -> None:
    """Run a Celery worker on OUTPACE_BROKER_URL and OUTPACE_DATABASE_URL."""
    role = "check" if check else "distributed"
    os.execv(sys.executable, [sys.executable, "-P", "-m", "worker", role])


@commands.command(rich_help_panel=PANEL)
def demo() -> None:
    """Train a 130/30 policy on sample data, through a temporary server, and print the result."""
    from app.cli.demo import run_demo

    run_demo()
