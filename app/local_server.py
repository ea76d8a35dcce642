"""A real `outpace serve` on a spare loopback port, for the demo, the tests and the benchmarks."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx2

from outpace.client import Client

_START_SECONDS = 120


@dataclass(frozen=True)
class LocalServer:
    """A running server: an HTTP client that points at it, and its process."""

    http: httpx2.Client
    process: subprocess.Popen[bytes]

    @cached_property
    def client(self) -> Client:
        """The Python client, on the same connections."""
        return Client(http=self.http, patience=10)

    def run(self, request: Mapping[str, Any]) -> Any:
        """Submits a job and returns its result, as plain data."""
        return self.wait(self.client.submit(request).id)

    def wait(self, job_id: str) -> Any:
        """Waits for a job and returns its result, as plain data."""
        return self.client.wait(job_id, progress=False).result.model_dump(mode="json")


@contextmanager
def outpace_process(
    home: Path, arguments: list[str], settings: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    """The `outpace` command, with none of the caller's settings, logging to a file in `home`."""
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("OUTPACE_")}
    environment = inherited | {"OUTPACE_HOME": str(home)} | dict(settings)
    command = [sys.executable, "-P", "-m", "app", *arguments]
    with (
        (home / f"{arguments[0]}.log").open("ab") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def local_server(home: Path, **settings: str) -> Iterator[LocalServer]:
    """Starts `outpace serve` with these environment variables, and yields it once it is ready."""
    port = spare_port()
    with (
        outpace_process(home, ["serve", "--port", str(port)], settings) as process,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as http,
    ):
        deadline = time.monotonic() + _START_SECONDS
        while not _is_ready(http):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start:\n{(home / 'serve.log').read_text()}")
            time.sleep(0.05)
        yield LocalServer(http, process)


def spare_port() -> int:
    """A loopback port that nothing is listening on."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _is_ready(http: httpx2.Client) -> bool:
    with suppress(httpx2.TransportError):
        return http.get("/ready").is_success
    return False
