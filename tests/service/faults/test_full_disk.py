"""The database lies on a small file system of its own, which the test fills."""

import os
import sqlite3
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from app.local_server import local_server
from tests.conftest import unavailable
from tests.service.faults.jobs import LEASE, QUICK, SETTINGS, SLOW, assert_undisturbed, request_for
from tests.service.servers import Postgres
from tests.service.waiting import descendant, eventually, log_entries, problem, start_job


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=200m", "outpace-test", folder]
        if subprocess.run(mount, capture_output=True).returncode:
            unavailable("Needs the right to mount a tmpfs")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, spare_bytes):
    filler = disk / "filler"
    with filler.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(2**20))
    os.truncate(filler, filler.stat().st_size - spare_bytes)
    return filler


def starts(home, job):
    return sum(each["message"] == f"Job {job} started" for each in log_entries(home / "serve.log"))


def returns(assets):
    drawn = np.random.default_rng(0).normal(0, 0.01, (4000, assets)).round(6)
    dates = pd.bdate_range("2000-01-03", periods=len(drawn), name="date")
    return pd.DataFrame(drawn, dates).add_prefix("stock").to_csv()


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_result_that_does_not_fit_is_computed_once_and_names_the_disk(
    kind, disk, tmp_path, request
):
    with ExitStack() as stack:
        url = f"sqlite:///{disk}/outpace.db"
        if kind == "postgresql":
            request.getfixturevalue("postgres")
            url = Postgres(stack, within=disk).new_database()
        server = stack.enter_context(local_server(tmp_path, OUTPACE_DATABASE_URL=url, **SETTINGS))
        http = server.http
        dataset = http.post("/datasets?values=returns", content=returns(10)).json()["id"]
        mixes = np.random.default_rng(0).dirichlet(np.ones(10), 20)
        strategies = {
            f"mix{number}": {
                "type": "constant",
                "weights": {f"stock{n}": w for n, w in enumerate(mix)},
            }
            for number, mix in enumerate(mixes.tolist())
        }
        large = {"kind": "backtest", "data": {"dataset": dataset}, "strategies": strategies}
        before = server.client.submit(request_for(0, QUICK)).id
        server.wait(before)

        if kind == "sqlite":  # Or the result might fit in room that the log already has.
            with closing(sqlite3.connect(disk / "outpace.db", timeout=60)) as own:
                eventually(
                    lambda: own.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
                )
        filler = fill(disk, spare_bytes=1_000_000)
        job = http.post("/jobs", json=large, headers={"Prefer": "wait=60"}).json()
        assert (job["status"], job["error"]["type"]) == ("failed", "urn:outpace:disk-full")
        assert "disk that holds the database is full" in job["error"]["detail"]
        refusal = problem(http.post("/datasets?values=returns", content=returns(120)), 507)
        assert refusal["type"] == "urn:outpace:disk-full"
        assert_undisturbed(server, before, 0, QUICK)

        filler.unlink()
        assert server.run(large)["strategies"].keys() == strategies.keys()
        assert_undisturbed(server, server.client.submit(request_for(1, QUICK)).id, 1, QUICK)
    assert starts(tmp_path, job["id"]) == 1


def test_with_no_room_at_all_a_result_is_kept_until_there_is(disk, tmp_path):
    file = disk / "outpace.db"
    with local_server(tmp_path, OUTPACE_DATABASE_URL=f"sqlite:///{file}", **SETTINGS) as server:
        job = start_job(server, request_for(0, SLOW))
        runner = descendant(server.process, "runner")
        runner.suspend()
        with closing(sqlite3.connect(file, timeout=60)) as own:
            own.execute("BEGIN")
            own.execute("SELECT * FROM jobs").fetchall()  # An open reader stops the log's reuse.
            filler = fill(disk, spare_bytes=0)
            with closing(sqlite3.connect(file, timeout=60, isolation_level=None)) as other:
                with suppress(sqlite3.OperationalError):
                    while True:
                        other.execute("UPDATE workers SET lease_ends = lease_ends + 0.001")
                runner.resume()
                waiting = f"Job {job} is waiting for the database: The disk"
                eventually(lambda: waiting in (tmp_path / "serve.log").read_text())
                time.sleep(2 * LEASE)
                assert "disk" in server.http.get(f"/jobs/{job}").json()["stage"]
                filler.unlink()
        assert_undisturbed(server, job, 0, SLOW)
    assert starts(tmp_path, job) == 1
