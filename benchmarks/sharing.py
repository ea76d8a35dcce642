"""What one key's largest requests cost the API, and what another key notices of them.

python -m benchmarks.sharing [embedded|distributed]
"""

import io
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
import pandas as pd

from app.api.bodies import MOST_JSON_VALUES
from app.api.body_limit import MOST_JSON_BYTES
from app.local_server import local_server
from app.settings import Settings
from app.store import keys
from app.store.database import open_for_command
from app.store.policies import MOST_WEIGHTS
from benchmarks.memory import idle_gigabytes, watching_memory
from outpace.backtest import plan
from outpace.data.samples import EXAMPLE_BACKTEST
from tests import market_data
from tests.service.servers import Cluster, Postgres

POLL_MS, START_SECONDS, SWEEP_SECONDS, GIGABYTES = 100, 1, 1, 1
UPLOADERS = 16
JSON = {"Content-Type": "application/json"}
PATIENT = {"Prefer": "wait=60"}


def as_json(body):
    return json.dumps(body, separators=(",", ":")).encode()


def call(http, method, path, status=200, **request):
    """The size of the reply, which is not kept."""
    with http.stream(method, path, **request) as reply:
        assert reply.status_code == status, reply.read()
        return sum(map(len, reply.iter_raw()))


def at_once(actions):
    with ThreadPoolExecutor(len(actions)) as pool:
        return sum(pool.map(lambda action: action(), actions))


def finished(http, request):
    job = http.post("/jobs", json=request).raise_for_status().json()
    while job["status"] in ("queued", "running"):
        job = http.get(job["links"]["self"], headers=PATIENT).json()
    assert job["status"] == "succeeded", job["error"]
    return job


def upload(http, frame):
    reply = http.post("/datasets?values=returns", content=frame.to_parquet())
    return {"dataset": reply.raise_for_status().json()["id"]}


class Bench:
    """Ann sends the large requests. Bob polls, and submits one small job beside each."""

    def __init__(self, server, ann, bob):
        self.server, self.ann, self.bob, self.missed = server, ann, bob, []
        self._polled = finished(bob, EXAMPLE_BACKTEST)["links"]["self"]
        self.idle = idle_gigabytes(server)

    def measure(self, name, action, most_seconds=np.inf, most_gigabytes=GIGABYTES):
        def timed():
            started = time.perf_counter()
            return action(), time.perf_counter() - started

        polls = []
        time.sleep(0.5)  # For the last request's process to end.
        with watching_memory(self.server) as memory, ThreadPoolExecutor(2) as pool:
            large = pool.submit(timed)
            small = pool.submit(lambda: time.sleep(0.3) or finished(self.bob, EXAMPLE_BACKTEST))
            while not (large.done() and small.done()) or len(polls) < 100:
                path = self._polled if len(polls) % 4 else "/ready"
                polls.append(self.bob.get(path).raise_for_status().elapsed.total_seconds() * 1e3)
                time.sleep(0.01)
        (size, seconds), wait = large.result(), self._wait_of(small.result())
        poll, extra = np.percentile(polls, 99), memory.peak - self.idle
        figures = f"{seconds:.2f} | {size / 1e6:.1f} | {extra:.2f} | {poll:.0f} | {wait:.2f}"
        print(f"| {name} | {figures} |", flush=True)
        if (
            poll > POLL_MS
            or wait > START_SECONDS
            or seconds > most_seconds
            or extra > most_gigabytes
        ):
            self.missed.append(name)
        return extra

    def _wait_of(self, job):
        """Seconds to its start, from its submission or the end of the job that was running then."""
        created, started = (
            datetime.fromisoformat(job[f"{at}_at"]) for at in ("created", "started")
        )
        free = created
        for other in self.ann.get("/jobs?status=succeeded&kind=rcnn&limit=5").json()["items"]:
            if datetime.fromisoformat(other["started_at"]) < created:
                free = max(free, datetime.fromisoformat(other["finished_at"]))
        return (started - free).total_seconds()

    def cancel_sweeps(self):
        for job in self.ann.get("/jobs?kind=sweep").json()["items"]:
            self.ann.post(f"/jobs/{job['id']}/cancel")


def sweeps(bench, job, names):
    groups = {f"sector {n}": {"assets": names[n::11], "max_weight": 0.2} for n in range(11)}
    job = job | {"constraints": {"max_weight": 0.05, "groups": groups}}
    vary = {"objective.beta": [n / 400 for n in range(1, 21)]}
    vary |= {"constraints.max_long": [n / 10 for n in range(10, 20)]}
    body = as_json({"kind": "sweep", "job": job, "vary": vary})

    def post(**headers):
        return call(bench.ann, "POST", "/jobs", 201, content=body, headers=JSON | headers)

    bench.measure("A sweep of 200 runs on 276 stocks, with caps and 11 groups", post, SWEEP_SECONDS)
    bench.cancel_sweeps()
    retries = [partial(post, **{"Idempotency-Key": "once"})] * 10
    bench.measure("Ten of it at once, with one `Idempotency-Key`", partial(at_once, retries))
    assert len(bench.ann.get("/jobs?kind=sweep").json()["items"]) == 2
    bench.cancel_sweeps()
    bench.measure("A page of 500 jobs", partial(call, bench.ann, "GET", "/jobs?limit=500"))


def allocations(bench, job, names):
    trained = finished(bench.ann, job | {"costs": {"trading_bps": 10}})
    path = f"/policies/{bench.ann.get(trained['links']['results']).json()['policy']}/allocations"
    state = {"time": 0, "wealth": 100, "benchmark_wealth": 100, "holdings": {}}
    priced = {"time": 0, "benchmark_wealth": 1e6, "cash": 1e6}
    priced |= {"holdings": dict.fromkeys(names, 10), "prices": dict.fromkeys(names, 51.5)}
    most = min(
        MOST_JSON_VALUES // (2 * len(names) + 8), MOST_JSON_BYTES // (len(as_json(priced)) + 2)
    )
    for name, states, status in (
        ("100,000 states on 276 stocks, which is refused", [state] * 100_000, 422),
        (f"{MOST_WEIGHTS:,} weights", [state] * (MOST_WEIGHTS // len(names)), 200),
        (f"Orders for {most:,} states, the largest body", [priced] * most, 200),
    ):
        body = as_json({"states": states})
        bench.measure(
            name, partial(call, bench.ann, "POST", path, status, content=body, headers=JSON)
        )
    bench.measure("A page of those records", partial(call, bench.ann, "GET", path))


def made_up(periods, assets):
    returns = np.random.default_rng(0).normal(3e-4, 0.01, (periods, assets)).round(6)
    return pd.DataFrame(returns, pd.bdate_range("1990-01-01", periods=periods)).add_prefix("S")


def largest_backtest(bench):
    frame = made_up(plan.MOST_WEIGHTS // 4000, 500)
    held = {"type": "buy_and_hold", "weights": dict.fromkeys(frame, 1 / 500)}
    strategies = {f"fund {n}": held for n in range(8)}
    request = {"kind": "backtest", "data": upload(bench.ann, frame), "strategies": strategies}
    path = finished(bench.ann, request)["links"]["self"]
    for name, route in (
        (f"The result of a backtest with {plan.MOST_WEIGHTS:,} weights", "results"),
        ("Its report", "report"),
        ("Its series as Parquet", "series?format=parquet"),
        ("Its series as CSV", "series"),
    ):
        bench.measure(name, partial(call, bench.ann, "GET", f"{path}/{route}"))


def uploads(bench, uploaders):
    made_up(5000, 500).to_csv(text := io.BytesIO())
    send = partial(call, method="POST", path="/datasets?values=returns", status=201)
    each = [partial(send, http, content=text.getvalue()) for http in uploaders]
    one = bench.measure(f"An upload of {text.tell() / 1e6:.0f} MB", each[0])
    # A second process is itself a little memory, and so is each open connection.
    bench.measure(
        f"{len(each)} keys upload it at once", partial(at_once, each), np.inf, 2 * one + 0.15
    )


def main(mode, home, stack):
    url = Postgres(stack).new_database() if mode == "distributed" else None
    with open_for_command(Settings(home=home, database_url=url).database).begin() as session:
        secrets = [keys.create(session, f"user{n}") for n in range(1 + UPLOADERS)]
    if url:
        cluster = Cluster(home, url, stack)
        cluster.start_redis()
        cluster.start_worker()
    server = cluster.start_api() if url else stack.enter_context(local_server(home))
    connect = partial(httpx2.Client, base_url=server.http.base_url, timeout=600, trust_env=False)
    bob, ann, *others = (
        stack.enter_context(connect(headers={"Authorization": f"Bearer {each}"}))
        for each in secrets
    )
    wide = market_data.read("sp500_daily_returns_2006_2012.csv")
    index, *names = wide.columns
    job = {"kind": "rcnn", "data": upload(ann, wide) | {"assets": names}, "benchmark": {index: 1}}
    # These shorten each run, and change nothing in what the API has to do.
    job |= {"horizon_years": 1, "training": {"steps": 20}}
    job |= {"scenarios": {"train_paths": 200, "test_paths": 200}}

    bench = Bench(server, ann, bob)
    print(f"{mode}: the idle API holds {bench.idle:.2f} GB")
    print(
        "| One key sends | Seconds | Reply, MB | API, GB more | Another's poll, ms | Its wait, s |"
    )
    print("|---" * 6 + "|")
    sweeps(bench, job, names)
    allocations(bench, job, names)
    largest_backtest(bench)
    uploads(bench, [ann, *others])
    return f"Missed a target: {'; '.join(bench.missed)}" if bench.missed else 0


if __name__ == "__main__":
    with TemporaryDirectory() as folder, ExitStack() as closing:
        outcome = main([*sys.argv[1:], "embedded"][0], Path(folder), closing)
    sys.exit(outcome)
