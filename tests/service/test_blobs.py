"""Large values in the store, on SQLite and PostgreSQL."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_core import to_json
from sqlalchemy import event, func, select, update

import outpace
from app.settings import Settings
from app.store import blobs, datasets, space, submission
from app.store.database import connect, open_database
from app.store.outlines import Outlined
from app.store.tables import ChunkRow, DatasetRow, DiscardRow
from outpace.data.samples import EXAMPLE_BACKTEST
from outpace.errors import NotFoundError, OutpaceError
from outpace.specs.backtest import BacktestRequest
from outpace.specs.kinds import JobResult

CONTENT = random.Random(0).randbytes(1000)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    engine = connect(Settings(home=tmp_path, database_url=url).database)
    yield open_database(engine)
    engine.dispose()


@pytest.fixture
def _tiny_chunks(monkeypatch):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 64)
    monkeypatch.setattr(blobs, "CHUNKS_PER_TRANSACTION", 3)


def count(database, table):
    with database() as session:
        return session.scalar(select(func.count()).select_from(table))


def store(database, id, content=CONTENT):
    with blobs.writing(database, [content[:100], b"", content[100:]]) as (session, blob):
        session.add(DatasetRow(id=id, owner="ann", summary={}, blob=blob))
    return blob


@pytest.mark.usefixtures("_tiny_chunks")
def test_a_value_comes_back_whole_until_it_is_deleted_and_then_leaves_nothing(database):
    kept, deleted = store(database, "kept"), store(database, "deleted", CONTENT[::-1])
    both = count(database, ChunkRow)
    with database.begin() as session:
        datasets.remove(session, "ann", "deleted")
        assert blobs.delete_discarded(session)
        with pytest.raises(NotFoundError, match="deleted while"):
            blobs.read(session, deleted)
    space.free_space(database)
    assert (count(database, ChunkRow), count(database, DiscardRow)) == (both / 2, 0)
    with database() as session:
        assert blobs.read(session, kept) == CONTENT


@pytest.mark.usefixtures("_tiny_chunks")
@pytest.mark.parametrize("failure", [ValueError, SystemExit], ids=["an error", "a crash"])
def test_an_unfinished_value_is_deleted_but_not_while_it_may_go_on(database, failure):
    with pytest.raises(failure), blobs.writing(database, [CONTENT]):
        raise failure
    space.free_space(database)
    assert bool(count(database, ChunkRow)) == (failure is SystemExit)
    with database.begin() as session:
        session.execute(update(DiscardRow).values(due=DiscardRow.due - 3601))
    space.free_space(database)
    assert count(database, ChunkRow) == count(database, DiscardRow) == 0


@pytest.mark.usefixtures("_tiny_chunks")
def test_a_value_that_came_due_half_way_is_not_stored(database):
    def sleep_for_an_hour(session):
        with database.begin() as other:
            other.execute(update(DiscardRow).values(due=0))
        space.free_space(database)

    event.listen(database, "after_commit", sleep_for_an_hour, once=True)
    with pytest.raises(OutpaceError, match="stood still"):
        store(database, "late")
    assert count(database, DatasetRow) == count(database, ChunkRow) == 0


def test_an_sqlite_file_and_its_log_shrink(tmp_path):
    database = open_database(engine := connect(Settings(home=tmp_path).database))
    store(database, "before", bytes(2**25))
    space.enable_shrinking(database)
    store(database, "after", bytes(2**26))
    with database.begin() as session:
        for id in "before", "after":
            datasets.remove(session, "ann", id)
    space.free_space(database)
    store(database, "next")
    assert (tmp_path / "outpace.db").stat().st_size < 2**20
    assert (tmp_path / "outpace.db-wal").stat().st_size <= 2**24
    engine.dispose()


def test_planning_holds_no_connection_and_a_retry_does_not_plan(database, monkeypatch):
    datasets.install_samples(database)
    held, prepare = [], submission.prepare

    def watched(request, source):
        prepared = prepare(request, source)
        held.append(database.kw["bind"].pool.checkedout())
        return prepared

    monkeypatch.setattr(submission, "prepare", watched)
    request = BacktestRequest(**EXAMPLE_BACKTEST)
    made = {submission.submit(database, "ann", request, Settings(), "key").id for _ in range(2)}
    assert (len(made), held) == (1, [0])


NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
NAMES = st.text().filter(lambda name: name != "\0")
DOCUMENTS = st.recursive(
    st.none()
    | st.text()
    | st.just('{"\\u0000":8}')
    | st.lists(NUMBERS, min_size=7, max_size=12)
    | st.lists(NUMBERS | st.integers() | st.none() | st.booleans(), min_size=8, max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


@given(DOCUMENTS)
def test_any_document_gives_the_same_json_from_its_outline(document):
    assert b"".join(Outlined.of(document).json()) == to_json(document)


def test_a_result_is_parsed_from_its_outline_with_every_number_in_place():
    result = outpace.run(EXAMPLE_BACKTEST | {"mode": {"type": "rolling"}}).result
    stored = Outlined.of(result.model_dump(mode="json"))
    assert len(stored.outline) < len(result.model_dump_json()) / 4
    parsed = stored.parse(JobResult).model_dump(warnings=False)
    assert json.loads(json.dumps(parsed, default=list)) == result.model_dump(mode="json")
