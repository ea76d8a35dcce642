"""A service to measure, and data to put in it."""

import re
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from app.local_server import local_server
from tests.service.waiting import descendant


@contextmanager
def fresh_server():
    with TemporaryDirectory() as home, local_server(Path(home)) as server:
        yield server


def on_data(server, request, history, periods_per_year=12):
    """`request`, pointed at `history` once that is uploaded."""
    body = {"returns": history.to_dict("list")}
    reply = server.http.post("/datasets", params={"periods_per_year": periods_per_year}, json=body)
    return request | {"data": request.get("data", {}) | {"dataset": reply.json()["id"]}}


def peak_gigabytes(server):
    """The most memory that the server's runner has held."""
    status = Path(f"/proc/{descendant(server.process, 'runner').pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e9
