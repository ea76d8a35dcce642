"""The `outpace` command. Each command imports what it needs, so that `--help` is quick."""

import os
import sys

import typer

cli = typer.Typer(
    help="Find the strategy that best beats a benchmark, and see how well it holds up.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@cli.command()
def serve(host: str = "127.0.0.1", port: int = 8000) -> None:
    """Run the API, and also a worker unless OUTPACE_BROKER_URL is set."""
    import uvicorn

    from app.api import create_api
    from app.settings import Settings, configure_logging

    configure_logging()
    uvicorn.run(create_api(Settings(), host), host=host, port=port, access_log=False)


@cli.command()
def worker() -> None:
    """Run a Celery worker on OUTPACE_BROKER_URL and OUTPACE_DATABASE_URL."""
    os.execv(sys.executable, [sys.executable, "-P", "-m", "worker", "distributed"])


@cli.command()
def demo() -> None:
    """Train a 130/30 policy on sample data, through a temporary server, and print the result."""
    from app.demo import run_demo

    run_demo()
