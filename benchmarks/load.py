"""The service under load, in both modes. Needs wrk, PostgreSQL and Redis.

python -m benchmarks.load [embedded|distributed]
"""

import asyncio
import json
import re
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import insert, select

from app.local_server import local_server
from app.settings import Settings
from app.store.database import connect
from app.store.tables import JobRow, RequestRow, new_id
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_JOB
from tests.service.servers import Cluster, Postgres
from tests.service.waiting import descendant, eventually, has_ended, start_job

STORED_JOBS, WAITERS, CONNECTIONS = 100_000, 200, 64
ENDLESS = EXAMPLE_JOB | {"training": {"steps": 100_000}}

# Each request names another job, so that no two in a batch share a row.
ROTATION = """
ids, at = {}, 0
init = function() for line in io.lines("%s") do ids[#ids + 1] = wrk.format("GET", line) end end
request = function() at = at %% #ids + 1; return ids[at] end
"""


def start_milliseconds(server):
    """From the row's creation to its claim. Pauses vary, so as to meet any polling at any phase."""
    waits = []
    for turn in range(25):
        time.sleep(0.05 + 0.037 * (turn % 9))
        job = server.http.post("/jobs", json=EXAMPLE_BACKTEST, headers={"Prefer": "wait=60"}).json()
        created, started = (
            datetime.fromisoformat(job[f"{at}_at"]) for at in ("created", "started")
        )
        waits.append((started - created).total_seconds() * 1e3)
    return statistics.median(waits), max(waits)


def store_copies(url, job):
    engine, ids = connect(url), [new_id() for _ in range(STORED_JOBS)]
    with engine.begin() as connection:
        row = dict(connection.execute(select(JobRow.__table__).filter_by(id=job)).one()._mapping)
        del row["number"]
        connection.execute(insert(JobRow), [row | {"id": each} for each in ids])
        filled = json.dumps(connection.scalar(select(JobRow.request).where(JobRow.id == job)))
        connection.execute(insert(RequestRow), [{"job_id": each, "filled": filled} for each in ids])
    engine.dispose()
    return ids


def requests_per_second(server, paths, folder):
    (folder / "paths").write_text("\n".join(paths))
    (folder / "rotation.lua").write_text(ROTATION % (folder / "paths"))
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", "-d3s", "-s", folder / "rotation.lua"]
    report = subprocess.check_output([*command, str(server.http.base_url)], text=True)
    assert "Non-2xx" not in report, report
    assert "Socket errors" not in report, report
    return float(re.search(r"Requests/sec:\s*(\S+)", report)[1])


async def polls_beside_waiters(server, job):
    """The times of polls, in ms, while clients wait for the job or read its events."""
    address = server.http.base_url.host, server.http.base_url.port

    async def wait(route):
        reader, writer = await asyncio.open_connection(*address)
        headers = "Host: localhost\r\nPrefer: wait=60\r\nConnection: close"
        writer.write(f"GET /jobs/{job}{route} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        reply = await reader.read()
        writer.close()
        return reply.startswith(b"HTTP/1.1 200") and b'"cancelled"' in reply

    def poll():
        times, end = [], time.monotonic() + 8
        while time.monotonic() < end:
            times.append(server.http.get(f"/jobs/{job}").raise_for_status().elapsed.total_seconds())
            time.sleep(0.005)
        server.http.post(f"/jobs/{job}/cancel").raise_for_status()
        return [each * 1e3 for each in times]

    waits = [wait("/events" if number % 2 else "") for number in range(WAITERS)]
    times, *answered = await asyncio.gather(asyncio.to_thread(poll), *waits)
    return times, answered.count(False)


def measure(mode, folder, stack):
    if mode == "embedded":
        server = stack.enter_context(local_server(folder))
        url, worker = Settings(home=folder).database, server.process
    else:
        cluster = Cluster(folder, database := Postgres(stack).new_database(), stack)
        cluster.start_redis()
        worker, server = cluster.start_worker(), cluster.start_api()
        url = Settings(database_url=database).database
    job = server.http.post("/jobs", json=EXAMPLE_JOB).json()["id"]
    server.wait(job)
    ids = store_copies(url, job)
    print(f"{mode}, with {STORED_JOBS:,} jobs stored")
    print(
        "  start on an idle worker: median {:.1f} ms, worst {:.1f}".format(
            *start_milliseconds(server)
        )
    )

    polls = [f"/jobs/{each}" for each in ids]
    rounds = [
        [requests_per_second(server, each, folder) for each in (["/health"], polls)]
        for _ in range(3)
    ]
    empty, polled = map(statistics.median, zip(*rounds, strict=True))
    print(f"  polls {polled:,.0f}/s, /health {empty:,.0f}/s: {polled / empty:.2f}")

    job, runner = start_job(server, ENDLESS), descendant(worker, "runner")
    times, failures = asyncio.run(polls_beside_waiters(server, job))
    cancelled = time.monotonic()
    eventually(lambda: has_ended(runner))
    stopped = time.monotonic() - cancelled
    p50, p99 = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    print(f"  {WAITERS} wait, one trains: poll p50 {p50:.1f} ms, p99 {p99:.1f}; {failures} failed")
    print(f"  the computing stops {stopped:.2f} s after the waiters hear of a cancellation")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["embedded", "distributed"]:
        with TemporaryDirectory() as home, ExitStack() as closing:
            measure(name, Path(home), closing)
