"""The order in which queued jobs start, and the place that each shows, on both databases."""

import random

import pytest
from sqlalchemy import func, select

from app.local_server import local_server, spare_port
from app.settings import Settings
from app.store import keys, queue, turns
from app.store.database import connect, open_database, open_for_command
from app.store.tables import JobRow, RequestRow, TurnRow, new_id
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_JOB


class Desk:
    def __init__(self, session):
        self.session = session

    def add(self, owner, queue="cpu", kind="rcnn", **columns):
        row = JobRow(id=new_id(), owner=owner, kind=kind, queue=queue, status="queued", **columns)
        self.session.add(row)
        self.session.flush()
        self.session.add(RequestRow(job_id=row.id, filled="{}"))
        self.session.flush()
        return row.id

    def add_sweep(self, owner, runs):
        sweep = self.add(owner, "none", "sweep")
        return sweep, [self.add(owner, parent_id=sweep) for _ in range(runs)]

    def take(self, count, name="cpu"):
        return [queue.claim(self.session, name, 60).attempt.job_id for _ in range(count)]


@pytest.fixture(params=["sqlite", "postgresql"])
def desk(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    engine = connect(Settings(home=tmp_path, database_url=url).database)
    with open_database(engine).begin() as session:
        yield Desk(session)
    engine.dispose()


def test_keys_take_turns_and_so_do_a_keys_jobs_and_its_sweeps(desk):
    _, big = desk.add_sweep("ann", 6)
    assert desk.take(1) == big[:1]
    sweep, small = desk.add_sweep("ann", 2)
    ann = [desk.add("ann") for _ in range(3)]
    bob = [desk.add("bob") for _ in range(2)]
    assert turns.positions(desk.session, [bob[0], sweep, big[0]]) == {bob[0]: 1, sweep: 4}
    expected = [bob[0], ann[0], bob[1], small[0], ann[1], big[1], ann[2], small[1], *big[2:]]
    assert desk.take(12) == expected
    assert desk.session.scalar(select(func.count()).select_from(TurnRow)) == 3


def test_turns_on_the_gpu_cost_a_key_none_on_the_cpu(desk):
    made = [desk.add(owner) for owner in ("ann", "bob", "ann", "bob")]
    desk.add("ann", "gpu")
    assert desk.take(2) == made[:2]
    desk.take(1, "gpu")
    assert desk.take(2) == made[2:]


@pytest.mark.parametrize("seed", range(3))
def test_a_jobs_place_is_the_turn_at_which_it_starts(desk, seed):
    chance, waiting = random.Random(seed), []
    for _ in range(30):
        owner, move = chance.choice(["ann", "ann", "bob", "cy"]), chance.random()
        if move < 0.3:
            waiting += desk.add_sweep(owner, chance.randint(1, 6))[1]
        elif move < 0.7 or not waiting:
            waiting.append(desk.add(owner))
        else:
            waiting.remove(*desk.take(1))
    places = turns.positions(desk.session, waiting)
    few = chance.sample(waiting, 5)
    assert turns.positions(desk.session, few) == {job: places[job] for job in few}
    assert places == {job: place for place, job in enumerate(desk.take(len(waiting)), 1)}


def test_another_keys_job_shows_its_place_ahead_of_a_sweep(tmp_path):
    """The broker is absent, so no worker takes anything."""
    database = open_for_command(Settings(home=tmp_path, database_url=None).database)
    with database.begin() as session:
        ann, bob = ({"Authorization": f"Bearer {keys.create(session, name)}"} for name in "ab")
    with local_server(tmp_path, OUTPACE_BROKER_URL=f"redis://127.0.0.1:{spare_port()}") as server:
        http = server.http
        sweep = {"kind": "sweep", "job": EXAMPLE_JOB, "vary": {"seed": [1, 2, 3]}}
        sweep = http.post("/jobs", json=sweep, headers=ann).json()
        small = http.post("/jobs", json=EXAMPLE_BACKTEST, headers=bob).json()
        assert (sweep["queue_position"], small["queue_position"]) == (1, 2)
        runs = http.get("/jobs", params={"parent": sweep["id"]}, headers=ann).json()["items"]
        assert [each["queue_position"] for each in runs] == [4, 3, 1]
        assert (
            http.post(f"/jobs/{sweep['id']}/cancel", headers=ann).json()["queue_position"] is None
        )
        assert http.get(f"/jobs/{small['id']}", headers=bob).json()["queue_position"] == 1
