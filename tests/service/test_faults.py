"""Whatever breaks, every accepted job ends once, with the result of an undisturbed run.

`make faults` runs the full form: 200 jobs, and each fault four times.
"""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache

import httpx2
import psutil
import pytest
import redis

import outpace
from app.local_server import local_server, outpace_process, spare_port
from outpace.data.samples import EXAMPLE_JOB
from tests.service.servers import Cluster, Postgres
from tests.service.waiting import (
    descendant,
    eventually,
    has_ended,
    log_entries,
    start_job,
    without_ids,
)

FULL = bool(os.environ.get("FULL_FAULTS"))
JOBS, ROUNDS, EMBEDDED_KILLS = (200, 4, 20) if FULL else (20, 1, 3)
LEASE = 2
SETTINGS = {"OUTPACE_LEASE_SECONDS": str(LEASE), "OUTPACE_THREADS": "1"}
QUICK, SLOW = 20, 800
"""Training steps. A slow job lasts long enough to be hit."""

# The database itself keeps count of the endings, so that a second one cannot hide the first.
COUNT_ENDINGS = """
CREATE TABLE endings (job text);
CREATE FUNCTION note_ending() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO endings VALUES (NEW.id); RETURN NEW; END';
CREATE TRIGGER ending AFTER UPDATE ON jobs FOR EACH ROW
    WHEN (NEW.status NOT IN ('queued', 'running')) EXECUTE FUNCTION note_ending();
"""

pytestmark = pytest.mark.timeout(1800 if FULL else 400)


def request_for(seed, steps):
    small = {"scenarios": {"train_paths": 1000, "test_paths": 500}, "holdout_fraction": 0}
    return EXAMPLE_JOB | small | {"horizon_years": 2, "training": {"steps": steps}, "seed": seed}


@cache
def undisturbed(seed, steps):
    outcome = outpace.run(request_for(seed, steps))
    return without_ids(outcome.result.model_dump()), outcome.policy.to_bytes()


def assert_undisturbed(server, job, seed, steps):
    result = server.wait(job)
    weights = server.http.get(f"/policies/{result['policy']}/weights").content
    assert (without_ids(result), weights) == undisturbed(seed, steps)


class Storm:
    """A cluster with two workers. Each fault strikes while `job` runs, and mends what it broke."""

    def __init__(self, home, stack):
        self.home, self.postgres = home, Postgres(stack)
        self.cluster = Cluster(home, f"{self.postgres.url}/postgres", stack)
        self.cluster.settings |= SETTINGS
        self.redis, self.workers = self.cluster.start_redis(), {}
        for _ in range(2):
            self.add_worker()
        self.api = self.cluster.start_api()
        self.accepted = {}

    def add_worker(self):
        worker = self.cluster.start_worker()
        self.workers[worker.pid] = worker

    def submit(self, number, steps):
        """As a careful client does: again and again, under one idempotency key."""
        seed = 0 if steps == SLOW else number

        def send():
            key = {"Idempotency-Key": str(number)}
            reply = self.api.http.post("/jobs", json=request_for(seed, steps), headers=key)
            assert reply.status_code in (201, 503)
            return reply.status_code == 201 and reply.json()["id"]

        job = eventually(send, httpx2.TransportError)
        self.accepted[job] = seed, steps
        return job

    def query(self, sql, *values):
        with self.postgres.connect() as connection:
            return connection.execute(sql, values).fetchall()

    def column(self, name, job):
        return self.query(f"SELECT {name} FROM jobs WHERE id = %s", job)[0][0]

    def slot_running(self, job):
        entries = log_entries(self.home / "worker.log")
        started = [each for each in entries if each["message"] == f"Job {job} started"]
        return psutil.Process(started[-1]["process"])

    def kill_runner(self, job):
        descendant(self.slot_running(job), "runner").kill()

    def kill_slot(self, job):
        self.slot_running(job).kill()

    def kill_worker(self, job):
        self._end_worker(job, signal.SIGKILL)

    def stop_worker(self, job):
        assert self._end_worker(job, signal.SIGTERM) == 0
        assert self.column("crashes", job) == 0

    def _end_worker(self, job, how):
        worker = self.workers.pop(self.slot_running(job).ppid())
        family = psutil.Process(worker.pid).children(recursive=True)
        worker.send_signal(how)
        self.add_worker()
        eventually(lambda: all(map(has_ended, family)))
        return worker.wait()

    def pause_worker_past_its_lease(self, job):
        slot = self.slot_running(job)
        family, attempt = [slot.parent(), slot, *slot.children()], self.column("attempt", job)
        for process in family:
            process.suspend()
        try:
            eventually(lambda: self.column("attempt", job) > attempt or self._ended(job))
        finally:
            for process in family:
                process.resume()

    def _ended(self, job):
        return self.column("status", job) == "succeeded"

    def kill_api(self, job):
        self.api.process.kill()
        self.api = self.cluster.start_api()

    def wipe_redis(self, job):
        with redis.Redis.from_url(self.cluster.settings["OUTPACE_BROKER_URL"]) as client:
            for _ in range(10):
                client.flushall()
                time.sleep(0.05)

    def freeze_redis(self, job):
        self.redis.send_signal(signal.SIGSTOP)
        time.sleep(12 if FULL else 3)
        self.redis.send_signal(signal.SIGCONT)

    def restart_redis(self, job):
        self.redis.kill()
        time.sleep(1)
        self.redis = self.cluster.start_redis()

    def restart_postgres(self, job):
        self.postgres.crash()
        time.sleep(LEASE + 0.5)
        assert self.api.http.get("/health").status_code == 200
        assert self.api.http.get("/ready").status_code == 503
        self.postgres.start()


FAULTS = [
    Storm.kill_runner,
    Storm.wipe_redis,
    Storm.kill_api,
    Storm.kill_slot,
    Storm.restart_postgres,
    Storm.pause_worker_past_its_lease,
    Storm.kill_worker,
    Storm.freeze_redis,
    Storm.stop_worker,
    Storm.restart_redis,
]


@pytest.mark.usefixtures("postgres")
def test_the_distributed_mode_loses_no_job(tmp_path):
    faults = FAULTS * ROUNDS
    random.Random(0).shuffle(later := faults[len(FAULTS) :])
    share = JOBS // len(faults)
    with ExitStack() as stack, ThreadPoolExecutor(1) as client:
        storm = Storm(tmp_path, stack)
        with storm.postgres.connect() as connection:
            connection.execute(COUNT_ENDINGS)
        for turn, fault in enumerate(FAULTS + later):
            first, *rest = range(turn * share, (turn + 1) * share)
            target = storm.submit(first, SLOW)
            eventually(lambda job=target: storm.column("progress", job) > 0)
            sending = [client.submit(storm.submit, number, QUICK) for number in rest]
            fault(storm, target)
            for each in sending:
                each.result()

        for job, (seed, steps) in storm.accepted.items():
            assert_undisturbed(storm.api, job, seed, steps)
        once_each = sorted((job,) for job in storm.accepted)
        assert len(once_each) == JOBS
        for rows in "id FROM jobs", "job FROM endings", "job_id FROM policies":
            assert sorted(storm.query(f"SELECT {rows}")) == once_each
        ((crashes,),) = storm.query("SELECT sum(crashes) FROM jobs")
        assert crashes >= 3 * ROUNDS, "The faults missed the jobs"
        print(f"{JOBS} jobs, {len(faults)} faults, {crashes} attempts lost")


def processes_of(home):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("OUTPACE_HOME") == str(home) and not has_ended(process):
                found.append(process)
    return found


def test_the_embedded_mode_survives_sigkill_at_any_point(tmp_path):
    """From the first import, through the migration and the warm-up, to the middle of a job."""
    accepted, chance = [], random.Random(0)
    for turn in range(EMBEDDED_KILLS):
        port = spare_port()
        with (
            outpace_process(tmp_path, ["serve", "--port", str(port)], SETTINGS) as api,
            httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http,
        ):
            kill_at = time.monotonic() + 9 * (turn + chance.random()) / EMBEDDED_KILLS
            while time.monotonic() < kill_at:
                with suppress(httpx2.TransportError):
                    seed = len(accepted) % 3
                    reply = http.post("/jobs", json=request_for(seed, QUICK))
                    accepted.append((reply.json()["id"], seed))
                time.sleep(chance.random() / 2)
            api.kill()
        eventually(lambda: not processes_of(tmp_path))

    with local_server(tmp_path, **SETTINGS) as server:
        for role in "runner", "embedded":
            job = start_job(server, request_for(0, SLOW))
            runner = descendant(server.process, "runner")
            descendant(server.process, role).kill()
            assert_undisturbed(server, job, 0, SLOW)
            assert has_ended(runner)
        last = start_job(server, request_for(0, SLOW))
        for process in processes_of(tmp_path):  # As a power cut would.
            process.kill()
    with local_server(tmp_path, **SETTINGS) as server:
        assert_undisturbed(server, last, 0, SLOW)
        for job, seed in accepted:
            assert_undisturbed(server, job, seed, QUICK)
        assert len(server.http.get("/policies?limit=500").json()["items"]) == len(accepted) + 3
    eventually(lambda: not processes_of(tmp_path))
