"""The main job on sample data, through HTTP, with its result printed for a person."""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from app.cli import terminal
from app.cli.result_tables import show_result
from app.local_server import local_server
from outpace.client.progress_bar import progress_bar
from outpace.data.samples import EXAMPLE_JOB


def run_demo() -> None:
    """Starts a temporary server, runs the example job on it and prints the result."""
    typer.echo(f"POST /jobs {json.dumps(EXAMPLE_JOB)}\n")
    started = time.monotonic()
    with (
        TemporaryDirectory() as home,
        progress_bar("starting a server") as listener,
        local_server(Path(home)) as server,
    ):
        finished = server.client.run(EXAMPLE_JOB, progress=listener)
    show_result(finished.job.request, finished.result)
    terminal.say()
    terminal.say(f"Took {time.monotonic() - started:.0f} s, with start-up and any compiling.")
