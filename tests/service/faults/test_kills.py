"""Whatever breaks, every accepted job ends once, with the result of an undisturbed run.

`make faults` runs the full form: 200 jobs, and each fault four times.
"""

import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle

import httpx2
import psutil
import pytest
import redis

from app.local_server import local_server, outpace_process, spare_port
from tests.service.faults.jobs import (
    FULL,
    LEASE,
    QUICK,
    SETTINGS,
    SLOW,
    assert_undisturbed,
    request_for,
)
from tests.service.servers import Cluster, PgBouncer, Postgres
from tests.service.waiting import (
    descendant,
    eventually,
    has_ended,
    log_entries,
    start_job,
)

JOBS, ROUNDS, EMBEDDED_KILLS = (200, 4, 20) if FULL else (20, 1, 3)

# The database itself keeps count of the endings, so that a second one cannot hide the first.
COUNT_ENDINGS = """
CREATE TABLE endings (job text);
CREATE FUNCTION note_ending() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO endings VALUES (NEW.id); RETURN NEW; END';
CREATE TRIGGER ending AFTER UPDATE OF status ON jobs FOR EACH ROW
    WHEN (NEW.status NOT IN ('queued', 'running')) EXECUTE FUNCTION note_ending();
"""

pytestmark = pytest.mark.timeout(1800 if FULL else 400)


class Storm:
    """A cluster with two workers, in which every other process goes through PgBouncer.

    Each fault strikes while `job` runs, and mends what it broke.
    """

    def __init__(self, home, stack):
        self.home, self.postgres = home, Postgres(stack)
        direct = f"{self.postgres.url}/postgres"
        self.cluster, self.pooler = Cluster(home, direct, stack), PgBouncer(stack, direct)
        self.ways_in = cycle({"OUTPACE_DATABASE_URL": url} for url in (self.pooler.url, direct))
        self.cluster.settings |= SETTINGS
        self.redis, self.workers = self.cluster.start_redis(), {}
        for _ in range(2):
            self.add_worker()
        self.api = self.cluster.start_api(**next(self.ways_in))
        self.accepted = {}

    def add_worker(self):
        worker = self.cluster.start_worker(**next(self.ways_in))
        self.workers[worker.pid] = worker

    def submit(self, seed, steps):
        """As a careful client does: again and again, under one idempotency key."""

        def send():
            key = {"Idempotency-Key": str(seed)}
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

    def worker_running(self, job):
        entries = log_entries(self.home / "worker.log")
        started = [each for each in entries if each["message"] == f"Job {job} started"]
        return psutil.Process(started[-1]["process"])

    def kill_runner(self, job):
        descendant(self.worker_running(job), "runner").kill()

    def kill_worker(self, job):
        self._end_worker(job, signal.SIGKILL)

    def stop_worker(self, job):
        assert self._end_worker(job, signal.SIGTERM) == 0
        assert self.column("crashes", job) == 0

    def _end_worker(self, job, how):
        worker = self.workers.pop(self.worker_running(job).pid)
        family = psutil.Process(worker.pid).children(recursive=True)
        worker.send_signal(how)
        self.add_worker()
        eventually(lambda: all(map(has_ended, family)))
        return worker.wait()

    def pause_worker_past_its_lease(self, job):
        worker = self.worker_running(job)
        family, attempt = [worker, *worker.children()], self.column("attempt", job)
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
        self.api = self.cluster.start_api(**next(self.ways_in))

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

    def restart_pgbouncer(self, job):
        self.pooler.process.kill()
        time.sleep(0.5)
        self.pooler.start()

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
    Storm.restart_pgbouncer,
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
        assert crashes >= 2 * ROUNDS, "The faults missed the jobs"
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
