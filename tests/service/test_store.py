"""The schema and the job state changes, on SQLite and PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.background.housekeeping import Housekeeper
from app.settings import Settings
from app.store import downloads, jobs, queue, results, submission, workers
from app.store.database import UNAVAILABLE, connect, migrate, open_database
from app.store.datasets import install_samples
from app.store.lookup import find
from app.store.outlines import Outlined
from app.store.policies import TrainedPolicy
from app.store.tables import BaseRow, JobRow, PolicyRow, ResultRow
from outpace.data.samples import EXAMPLE_JOB
from outpace.errors import InvalidRequestError, NotFoundError, QueueFullError
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.sweep import SweepRequest
from tests.service.waiting import eventually

POLICY = TrainedPolicy("policy", {}, b"weights")


def encoded(document):
    return results.PackedResult(Outlined.of(document), None)


@pytest.fixture(params=["sqlite", "postgresql"])
def engine(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    engine = connect(Settings(home=tmp_path, database_url=url).database)
    yield engine
    engine.dispose()


@pytest.fixture
def do(engine):
    """Calls a function of the store in a transaction of its own."""
    database = open_database(engine)
    install_samples(database)

    def call(function, *arguments):
        with database() as session:
            answer = function(session, *arguments)
            session.commit()
            return answer

    call.submit = partial(submission.submit, database)
    return call


def submit(do):
    return do.submit("ann", RcnnRequest(**EXAMPLE_JOB), Settings()).id


def stored(do, table):
    return do(lambda session: session.scalars(select(table)).all())


def test_migrations_run_at_once_and_build_the_tables(engine):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(migrate, [engine] * 4))
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), BaseRow.metadata) == []


def test_each_job_is_claimed_once_and_oldest_first(do):
    made = [submit(do) for _ in range(20)]
    assert do(queue.claim, "gpu", 60) is None
    assert do(queue.claim, "cpu", 60).attempt.job_id == made[0]
    with ThreadPoolExecutor(4) as pool:
        claims = list(pool.map(lambda _: do(queue.claim, "cpu", 60), range(30)))
    assert sorted(claim.attempt.job_id for claim in claims if claim) == sorted(made[1:])
    assert do(queue.expire_leases) == []


def test_a_worker_that_lost_its_lease_changes_nothing(do):
    job = submit(do)
    stale = do(queue.claim, "cpu", -1).attempt
    assert do(queue.expire_leases) == [job]
    current = do(queue.claim, "cpu", 60).attempt
    assert not do(queue.heartbeat, stale, 60, queue.Progressed())
    do(queue.succeed, stale, encoded("stale"), [POLICY])
    do(queue.crash, stale)
    assert stored(do, PolicyRow) == []
    do(queue.succeed, current, encoded("current"), [POLICY])
    assert list(do(downloads.result_json, "ann", job)) == [b'"current"']


def test_a_cancelled_job_stays_cancelled(do):
    job = submit(do)
    claim = do(queue.claim, "cpu", 60).attempt
    do(jobs.cancel, "ann", job)
    do(queue.succeed, claim, encoded({}), [POLICY])
    do(queue.release, claim)
    assert do(find, JobRow, "ann", job).status == "cancelled"
    assert stored(do, ResultRow) == []


def test_three_crashes_fail_a_job_and_shutdowns_do_not_count(do):
    job = submit(do)
    for ending in [queue.release] * 4 + [queue.crash] * 3:
        assert do(find, JobRow, "ann", job).status == "queued"
        do(ending, do(queue.claim, "cpu", 60).attempt)
    failed = do(find, JobRow, "ann", job)
    assert (failed.status, failed.error["type"]) == ("failed", "urn:outpace:crashed")


def test_a_job_is_its_owners(do):
    with pytest.raises(NotFoundError):
        do(find, JobRow, "bob", submit(do))


def test_one_idempotency_key_sent_at_once_makes_one_job(do):
    def send(owner):
        return do.submit(owner, RcnnRequest(**EXAMPLE_JOB), Settings(), "key").id

    with ThreadPoolExecutor(6) as pool:
        made = list(pool.map(send, ["ann"] * 5 + ["bob"]))
    assert len(set(made[:5])) == 1
    assert len(stored(do, JobRow)) == len(set(made)) == 2


def test_each_owner_has_a_limit_on_queued_jobs(do):
    limits = Settings(max_queued_jobs=3)
    sweep = SweepRequest(kind="sweep", job=EXAMPLE_JOB, vary={"seed": [1, 2]})
    do.submit("ann", sweep, limits)
    with pytest.raises(QueueFullError, match="2 jobs queued"):
        do.submit("ann", sweep, limits)
    do.submit("bob", sweep, limits)
    do(queue.claim, "cpu", 60)
    do.submit("ann", sweep, limits)
    assert len(stored(do, JobRow)) == 9


def test_jobs_go_to_a_gpu_only_while_a_worker_has_one(do):
    def send(**fields):
        return do.submit("ann", RcnnRequest(**EXAMPLE_JOB | fields), Settings()).id

    def place(job):
        row = do(find, JobRow, "ann", job)
        return row.queue, row.stage

    wide = {"scenarios": {"test_paths": 10_000_000}}
    do(workers.announce, "plain", ["cpu"], 60)
    with pytest.raises(InvalidRequestError, match="No worker has a GPU"):
        send(device="cuda")
    assert place(send(**wide)) == ("cpu", None)

    do(workers.announce, "card", ["gpu"], 60)
    made = send(device="cuda"), send(**wide), send(), send(device="cpu", **wide)
    assert [place(job)[0] for job in made] == ["gpu", "gpu", "cpu", "cpu"]

    do(workers.announce, "card", ["gpu"], -1)
    during_restart = send(device="cuda")
    do(workers.explain_waits)
    assert place(made[0]) == place(during_restart)
    assert place(made[0]) == ("gpu", "waiting: no worker with a GPU is running")
    assert place(made[1]) == ("cpu", None)

    do(workers.announce, "card", ["gpu"], 60)
    do(workers.explain_waits)
    assert place(made[0]) == ("gpu", None)


def test_a_worker_frozen_in_a_transaction_holds_up_no_other_job(postgres_url):
    url = Settings(database_url=postgres_url).database
    database, frozen_engine = open_database(connect(url)), connect(url, idle_seconds=1)
    install_samples(database)
    for _ in range(2):
        submission.submit(database, "ann", RcnnRequest(**EXAMPLE_JOB), Settings())
    with database.begin() as session:
        held, other = (queue.claim(session, "cpu", -1).attempt for _ in range(2))

    def expire():
        with database.begin() as session:
            return queue.expire_leases(session)

    frozen = Session(frozen_engine)
    queue.heartbeat(frozen, held, 60, queue.Progressed())
    assert expire() == [other.job_id]
    assert eventually(expire) == [held.job_id]
    with pytest.raises(UNAVAILABLE):
        frozen.commit()


def test_leases_do_not_expire_over_an_outage_or_a_sleep(do, engine, monkeypatch):
    job, housekeeper = submit(do), Housekeeper(open_database(engine), lease_seconds=15)
    do(queue.claim, "cpu", -1)

    def status_after(times):
        for moment in times:
            monkeypatch.setattr(
                "app.background.housekeeping.time", SimpleNamespace(time=lambda at=moment: at)
            )
            housekeeper.tidy()
        return do(find, JobRow, "ann", job).status

    assert status_after([*range(100, 115), *range(5000, 5015)]) == "running"
    assert status_after([5015, 5016]) == "queued"
