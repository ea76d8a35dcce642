"""The schema and the job state changes, on SQLite and PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select

from app.settings import Settings
from app.store import jobs, queue, submission
from app.store.database import connect, migrate, open_database
from app.store.datasets import install_samples
from app.store.lookup import find
from app.store.tables import JobRow, PolicyRow, ResultRow, Table
from outpace.data.samples import EXAMPLE_JOB
from outpace.errors import NotFoundError
from outpace.specs.rcnn import RcnnRequest

POLICY = queue.TrainedPolicy("policy", {}, b"weights")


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
        with database.begin() as session:
            return function(session, *arguments)

    return call


def submit(do):
    return do(submission.submit, "ann", RcnnRequest(**EXAMPLE_JOB), Settings()).id


def stored(do, table):
    return do(lambda session: session.scalars(select(table)).all())


def test_migrations_run_at_once_and_build_the_tables(engine):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(migrate, [engine] * 4))
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


def test_each_job_is_claimed_once_and_oldest_first(do):
    made = [submit(do) for _ in range(20)]
    assert do(queue.claim, "gpu", 60) is None
    assert do(queue.claim, "cpu", 60).job_id == made[0]
    with ThreadPoolExecutor(4) as pool:
        claims = list(pool.map(lambda _: do(queue.claim, "cpu", 60), range(30)))
    assert sorted(claim.job_id for claim in claims if claim) == sorted(made[1:])
    assert do(queue.expire_leases) == []


def test_a_worker_that_lost_its_lease_changes_nothing(do):
    job = submit(do)
    stale = do(queue.claim, "cpu", -1)
    assert do(queue.expire_leases) == [job]
    current = do(queue.claim, "cpu", 60)
    assert not do(queue.heartbeat, stale, 60, queue.Progressed())
    do(queue.succeed, stale, "stale", [POLICY])
    do(queue.crash, stale)
    assert stored(do, PolicyRow) == []
    do(queue.succeed, current, "current", [POLICY])
    assert do(jobs.result, "ann", job) == "current"


def test_a_cancelled_job_stays_cancelled(do):
    job = submit(do)
    claim = do(queue.claim, "cpu", 60)
    do(jobs.cancel, "ann", job)
    do(queue.succeed, claim, "{}", [POLICY])
    do(queue.release, claim)
    assert do(find, JobRow, "ann", job).status == "cancelled"
    assert stored(do, ResultRow) == []


def test_three_crashes_fail_a_job_and_shutdowns_do_not_count(do):
    job = submit(do)
    for ending in [queue.release] * 4 + [queue.crash] * 3:
        assert do(find, JobRow, "ann", job).status == "queued"
        do(ending, do(queue.claim, "cpu", 60))
    failed = jobs.describe(do(find, JobRow, "ann", job))
    assert (failed.status, failed.error.type) == ("failed", "urn:outpace:crashed")


def test_a_job_is_its_owners(do):
    with pytest.raises(NotFoundError):
        do(find, JobRow, "bob", submit(do))
