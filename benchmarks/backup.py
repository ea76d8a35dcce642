"""Takes the largest legal data set and result through pg_dump and back, on a server of its own.

python -m benchmarks.backup

The data set starts as version 0.2.1 stored it, one value that is past 1 GB as hex, so this also
runs the migration at its largest. It needs about 6 GB of memory and 8 GB of disk.
"""

import hashlib
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psycopg
from pydantic_core import to_json

from app.local_server import local_server
from app.settings import Settings
from app.store import blobs
from app.store.database import connect, open_for_command
from app.store.lookup import find
from app.store.tables import LOCAL_OWNER, DatasetRow
from benchmarks.memory import idle_gigabytes, watching_memory
from outpace.backtest.plan import MOST_WEIGHTS
from outpace.data.panel import MOST_ASSETS, MOST_CELLS, Panel
from outpace.data.stored import stored_parts
from tests.service.servers import Postgres, program
from tests.service.test_upgrade import create_schema

PERIODS = MOST_CELLS // MOST_ASSETS
NAMES = tuple(f"S{number}" for number in range(MOST_ASSETS))


@contextmanager
def step(name, server=None):
    started, before = time.perf_counter(), server and idle_gigabytes(server)
    with ExitStack() as stack:
        memory = server and stack.enter_context(watching_memory(server))
        yield
    extra = f", and {memory.peak - before:.2f} GB more in the API" if server else ""
    print(f"{name}: {time.perf_counter() - started:.0f} s{extra}", flush=True)


def digest(pieces):
    found, size = hashlib.sha256(), 0
    for piece in pieces:
        found.update(piece)
        size += len(piece)
    return found.hexdigest(), size


def fetched(server, path):
    with server.http.stream("GET", path, timeout=600) as reply:
        return digest(reply.raise_for_status().iter_raw())


def store_as_0_2_1_did(url):
    engine = connect(Settings(database_url=url).database)
    with engine.begin() as connection:
        create_schema(connection, "0002")
    engine.dispose()
    returns = np.random.default_rng(0).normal(3e-4, 0.01, (PERIODS, MOST_ASSETS))
    panel = Panel(returns, NAMES, None, 252)
    summary, content = to_json(panel.summary()).decode(), b"".join(stored_parts(panel))
    with psycopg.connect(url) as connection:
        connection.execute(
            "INSERT INTO datasets (id, owner, created_at, summary, content) "
            "VALUES ('largest', %s, now(), %s, %b)",
            [LOCAL_OWNER, summary, content],
        )
    return digest([content])


def stored_file(url):
    with open_for_command(Settings(database_url=url).database)() as session:
        return digest(
            blobs.chunks_of(session, find(session, DatasetRow, LOCAL_OWNER, "largest").blob)
        )


def main(home, stack):
    postgres = Postgres(stack)
    first, second = postgres.new_database(), postgres.new_database()
    dataset = store_as_0_2_1_did(first)
    with step(f"Migrating a data set of {dataset[1] / 1e6:.0f} MB"):
        open_for_command(Settings(database_url=first).database)

    held = NAMES[: MOST_WEIGHTS // PERIODS]
    fund = {"type": "buy_and_hold", "weights": dict.fromkeys(held, 1 / len(held))}
    request = {"kind": "backtest", "data": {"dataset": "largest"}, "strategies": {"fund": fund}}
    with local_server(home, OUTPACE_DATABASE_URL=first) as server:
        list(server.client.jobs())  # Waits for the request processes to be ready.
        with step("Submitting a backtest on it", server):
            job = server.client.submit(request)
        *_, job = server.client.follow(job)
        assert job.status == "succeeded", job.error
        with step("Fetching the result", server):
            result = fetched(server, job.links["results"])
        with step("Fetching the returns as JSON", server):
            fetched(server, "/datasets/largest/returns")

    dump = home / "outpace.dump"
    with step("pg_dump"):
        options = "--format=custom", "--compress=0", f"--file={dump}"
        subprocess.run([program("pg_dump"), *options, first], check=True)
    with step(f"pg_restore of {dump.stat().st_size / 1e9:.1f} GB"):
        subprocess.run(
            [program("pg_restore"), "--single-transaction", "-d", second, dump], check=True
        )
    with local_server(home, OUTPACE_DATABASE_URL=second) as server:
        assert fetched(server, job.links["results"]) == result
    assert stored_file(second) == dataset
    print(f"The data set, and the result of {result[1] / 1e6:.0f} MB, came back byte for byte.")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, ExitStack() as closing:
        main(Path(folder), closing)
