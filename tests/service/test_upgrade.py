"""A database written by version 0.1.0, at revision 0001, opens whole. Never regenerate it."""

import json
import shutil
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, select, text

from app.local_server import local_server
from app.settings import Settings
from tests.service.waiting import problem

STORED = Path(__file__).parents[1] / "formats" / "files" / "outpace.db"


def tables_of(engine):
    tables = MetaData()
    tables.reflect(engine)
    return [table for table in tables.sorted_tables if table.name != "alembic_version"]


def copy_to_postgres(rows, url):
    engine = create_engine(Settings(database_url=url).database)
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "migrations:.")
        command.upgrade(config, "0001")
        for table in tables_of(connection):
            connection.execute(table.insert(), rows[table.name])
            if "number" in table.columns:
                connection.execute(text(f"SELECT setval('{table.name}_number_seq', 100)"))
    engine.dispose()


def holds(new, old):
    """Whether everything in `old` is in `new`."""
    if isinstance(old, dict):
        return all(name in new and holds(new[name], old[name]) for name in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
def test_everything_stored_is_served_and_a_queued_job_runs(store, tmp_path, request):
    engine = create_engine(f"sqlite:///{shutil.copy(STORED, tmp_path)}")
    with engine.connect() as old:
        rows = {each.name: old.execute(select(each)).mappings().all() for each in tables_of(old)}
    engine.dispose()
    settings = {}
    if store == "postgresql":
        settings["OUTPACE_DATABASE_URL"] = request.getfixturevalue("postgres_url")
        copy_to_postgres(rows, settings["OUTPACE_DATABASE_URL"])

    with local_server(tmp_path, **settings) as server:
        http = server.http
        for row in rows["datasets"]:
            assert holds(http.get(f"/datasets/{row.id}").json(), row.summary)
        listed = {job["id"]: job for job in http.get("/jobs").json()["items"]}
        assert all(holds(listed[row.id]["request"], row.request) for row in rows["jobs"])
        for row in rows["results"]:
            assert http.get(f"/jobs/{row.job_id}/results").json() == json.loads(row.content)
            assert http.get(f"/jobs/{row.job_id}/report").status_code == 200
        for row in rows["policies"]:
            assert holds(http.get(f"/policies/{row.id}").json(), row.terms)
            assert http.get(f"/policies/{row.id}/weights").content == row.weights
        (asked,) = rows["allocations"]
        path = f"/policies/{asked.policy_id}/allocations"
        assert holds(http.get(path).json()["items"], [asked.request | asked.answer])

        trained, finished, *_, queued = rows["jobs"]
        wealth = [
            server.wait(job.id)["strategies"]["trained"]["wealth"] for job in (finished, queued)
        ]
        assert wealth[1] == pytest.approx(wealth[0], rel=1e-10)
        assert finished.id in problem(http.delete(f"/jobs/{trained.id}"), 409)["detail"]
