"""A supervisor in this process, with a real runner, meets errors that nobody foresaw."""

import itertools
import threading
import traceback
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import psycopg
import pytest
from sqlalchemy import event

from app.local_server import local_server, spare_port
from app.settings import Settings
from app.store import queue
from app.store.database import open_for_command
from tests.service.faults.jobs import (
    FULL,
    LEASE,
    QUICK,
    SETTINGS,
    SLOW,
    assert_undisturbed,
    request_for,
)
from tests.service.servers import PgBouncer
from tests.service.waiting import eventually, has_ended
from worker import supervisor as supervising

ROOT = Path(supervising.__file__).parents[1]
SOURCES = f"{ROOT}/app/", f"{ROOT}/worker/"


class InjectedError(Exception):
    pass


class Rig:
    """An API that starts no worker, and a supervisor that runs a job when the test says so."""

    def __init__(self, home, stack, url=None):
        own = {"OUTPACE_BROKER_URL": f"redis://127.0.0.1:{spare_port()}"}
        own |= {"OUTPACE_DATABASE_URL": url} if url else {}
        settings = Settings(home=home, database_url=url, lease_seconds=LEASE, threads=1)
        self.url, self.database = url, open_for_command(settings.database, LEASE)
        self.engine = self.database.kw["bind"]
        stack.callback(self.engine.dispose)
        supervisor = supervising.Supervisor(settings, self.database, ["cpu"], threading.Event())
        self.supervisor = stack.enter_context(closing(supervisor))
        self.api = stack.enter_context(local_server(home, **SETTINGS, **own))

    def submit(self, request):
        return self.api.http.post("/jobs", json=request).raise_for_status().json()["id"]

    def finish(self, *jobs):
        def ended():
            self.supervisor.run_next()
            return all(self.api.http.get(f"/jobs/{job}").json()["finished_at"] for job in jobs)

        eventually(ended)


@pytest.fixture
def rig(request, tmp_path, monkeypatch):
    monkeypatch.setattr(supervising, "HEARTBEAT_SECONDS", 0.02)
    kind = getattr(request, "param", "sqlite")
    url = None if kind == "sqlite" else request.getfixturevalue("postgres_url")
    with ExitStack() as stack:
        yield Rig(tmp_path, stack, PgBouncer(stack, url).url if kind == "pgbouncer" else url)


class Saboteur:
    """Raises once at each place that uses the database, while it has errors left to spend.

    A place is a stack of calls and a moment: taking a connection, a statement, before a commit,
    or after a commit that went through.
    """

    def __init__(self, rig):
        self.struck, self.errors_left = set(), 0
        for moment in "checkout", "before_cursor_execute", "commit":
            event.listen(rig.engine, moment, self._at(moment))
        event.listen(rig.database, "after_commit", self._at("after_commit"))

    def _at(self, moment):
        def strike(*arguments):
            frames = [
                each for each in traceback.extract_stack() if each.filename.startswith(SOURCES)
            ]
            statement = arguments[2] if moment == "before_cursor_execute" else None
            place = moment, statement, *((each.name, each.lineno) for each in frames)
            if self.errors_left > 0 and place not in self.struck:
                self.errors_left -= 1
                self.struck.add(place)
                raise InjectedError("injected")

        return strike


@pytest.mark.parametrize("rig", ["pgbouncer"] + ["sqlite", "postgresql"] * FULL, indirect=True)
def test_an_error_at_any_database_call_loses_doubles_and_crosses_nothing(rig, caplog):
    saboteur, accepted = Saboteur(rig), {}
    for seed in itertools.count(0, 2):
        single = rig.submit(request_for(seed, QUICK))
        vary = {"job": request_for(0, QUICK), "vary": {"seed": [seed + 1]}}
        sweep = rig.submit({"kind": "sweep", **vary})
        saboteur.errors_left = 2  # A third in a row would fail the job, as the next test shows.
        rig.finish(single, sweep)
        errors_left, saboteur.errors_left = saboteur.errors_left, 0
        (run,) = rig.api.wait(sweep)["runs"]
        accepted |= {single: seed, run["job"]: seed + 1}
        if errors_left == 2:
            break

    for job, seed in accepted.items():
        assert_undisturbed(rig.api, job, seed, QUICK)
    policies = rig.api.http.get("/policies?limit=500").json()["items"]
    assert sorted(each["job"] for each in policies) == sorted(accepted)
    reached = {name for place in saboteur.struck for name, _ in place[2:]}
    assert {"_claim", "_load", "_watch", "succeed", "_await_database", "_update_sweeps"} <= reached
    assert all("injected" in each.message for each in caplog.records if each.levelname != "INFO")
    if rig.url:
        with psycopg.connect(rig.url) as other:  # PgBouncer hands it a session that was in use.
            assert other.execute("SHOW idle_in_transaction_session_timeout").fetchone() == ("0",)
    print(f"{len(saboteur.struck)} errors, {len(accepted)} jobs")


def test_a_job_that_cannot_be_handled_fails_and_leaves_no_runner_computing(rig, monkeypatch):
    def broken(error):
        def function(*_):
            raise error

        return function

    for seed, step in enumerate(["dataset_of", "succeed"]):
        with monkeypatch.context() as patch:
            patch.setattr(queue, step, broken(InjectedError))
            rig.finish(job := rig.submit(request_for(seed, QUICK)))
        assert "log has the cause" in rig.api.http.get(f"/jobs/{job}").json()["error"]["detail"]

    (runner,) = (each for each in psutil.Process().children() if "runner" in each.cmdline())
    left, following = rig.submit(request_for(0, SLOW)), rig.submit(request_for(1, QUICK))
    with monkeypatch.context() as patch:
        patch.setattr(supervising, "overrun", broken(SystemExit))
        with pytest.raises(SystemExit):
            rig.supervisor.run_next()
    assert has_ended(runner)
    rig.finish(left, following)
    assert_undisturbed(rig.api, following, 1, QUICK)
    assert_undisturbed(rig.api, left, 0, SLOW)
