"""A service to measure, and data to put in it."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from app.local_server import local_server


@contextmanager
def fresh_server():
    with TemporaryDirectory() as home, local_server(Path(home)) as server:
        yield server


def on_data(server, request, history, periods_per_year=12):
    """`request`, pointed at `history` once that is uploaded."""
    body = {"returns": history.to_dict("list")}
    reply = server.http.post("/datasets", params={"periods_per_year": periods_per_year}, json=body)
    return request | {"data": request.get("data", {}) | {"dataset": reply.json()["id"]}}
