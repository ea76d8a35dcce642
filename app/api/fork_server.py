"""Starts the process that request processes are forked from. This module loads no library."""

import multiprocessing
import os
from multiprocessing import forkserver

CONTEXT = multiprocessing.get_context("forkserver")


def start_fork_server() -> None:
    """Returns at once, so that the fork server and the API load their libraries side by side."""
    os.environ["PYTHONSAFEPATH"] = "1"  # Or a folder called app, where we run, would be imported.
    CONTEXT.set_forkserver_preload(["app.api.preload"])
    try:
        forkserver.ensure_running()
    except OSError as error:
        raise SystemExit(f"Cannot use the folder for temporary files, TMPDIR: {error}") from None
