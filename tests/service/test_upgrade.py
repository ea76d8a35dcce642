"""Databases written by versions 0.1.0 and 0.2.1 open whole. Never regenerate them."""

import hashlib
import io
import json
import lzma
from pathlib import Path

import pandas as pd
import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, select, text

from app.local_server import local_server
from app.settings import Settings
from tests.service.waiting import eventually, problem

FILES = Path(__file__).parents[1] / "formats" / "files"


def tables_of(engine):
    tables = MetaData()
    tables.reflect(engine)
    return [table for table in tables.sorted_tables if table.name != "alembic_version"]


def create_schema(connection, revision):
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "migrations:.")
    command.upgrade(config, revision)


def copy_to_postgres(rows, url, revision):
    engine = create_engine(Settings(database_url=url).database)
    with engine.begin() as connection:
        create_schema(connection, revision)
        for table in tables_of(connection):
            if rows[table.name]:
                connection.execute(table.insert(), rows[table.name])
            if "number" in table.columns:
                connection.execute(text(f"SELECT setval('{table.name}_number_seq', 100)"))
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def install(request, tmp_path):
    """Makes an SQLite file the database of `tmp_path`. Returns its rows, and the settings."""

    def into(content, revision):
        (tmp_path / "outpace.db").write_bytes(content)
        engine = create_engine(f"sqlite:///{tmp_path}/outpace.db")
        with engine.connect() as old:
            rows = {t.name: old.execute(select(t)).mappings().all() for t in tables_of(old)}
        engine.dispose()
        if request.param == "sqlite":
            return rows, {}
        copy_to_postgres(rows, url := request.getfixturevalue("postgres_url"), revision)
        return rows, {"OUTPACE_DATABASE_URL": url}

    return into


def holds(new, old):
    """Whether everything in `old` is in `new`."""
    if isinstance(old, dict):
        return all(name in new and holds(new[name], old[name]) for name in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_all_that_0_1_0_stored_is_served_and_a_queued_job_runs(install, tmp_path):
    rows, settings = install((FILES / "outpace.db").read_bytes(), "0001")
    with local_server(tmp_path, **settings) as server:
        http = server.http
        for row in rows["datasets"]:
            assert holds(http.get(f"/datasets/{row.id}").json(), row.summary)
        eventually(
            lambda: all(each["statistics"] for each in http.get("/datasets").json()["items"])
        )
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


def test_0_2_1_gives_the_replies_that_it_gave_and_its_queued_jobs_run(install, tmp_path):
    """One data set has a NUL in its notes, which once stopped every start on PostgreSQL."""
    rows, settings = install(lzma.decompress((FILES / "outpace-0.2.1.db.xz").read_bytes()), "0002")
    then = json.loads(lzma.decompress((FILES / "replies-0.2.1.json.xz").read_bytes()))
    assert any("\0" in note for row in rows["datasets"] for note in row.summary["notes"])

    def compare(path, old):
        reply = http.get(path)
        kind = reply.headers["content-type"].partition(";")[0]
        assert (reply.status_code, kind) == (old["status"], old["type"]), path
        if path.endswith("/weights"):
            assert hashlib.sha256(reply.content).hexdigest() == old["body"]
        elif path.endswith("/series"):
            tables = (io.StringIO(each) for each in (reply.text, old["body"]))
            assert pd.DataFrame.equals(*map(pd.read_csv, tables))
        elif path.endswith(("/results", "/returns")):
            assert reply.text == old["body"], path
        elif path not in ("/jobs", "/policies", "/datasets", "/datasets/sample-sp500"):
            assert holds(reply.json(), json.loads(old["body"])), path
        else:  # Queued jobs run, and add policies; the sample's index is now a benchmark.
            ids = [each["id"] for each in json.loads(old["body"]).get("items", [])]
            assert [each["id"] for each in reply.json().get("items", [])][-len(ids) :] == ids

    with local_server(tmp_path, **settings) as server:
        http = server.http
        assert http.get("/jobs").status_code == 401
        http.headers["authorization"] = f"Bearer {then['key']}"
        for path, old in then["replies"].items():
            compare(path, old)

        for row in rows["jobs"]:
            if row.status == "queued":
                assert server.wait(row.id)["kind"] == row.kind
        eventually(lambda: all(each.verdict for each in server.client.jobs(status="succeeded")))
        for path, old in then["replies"].items():  # The results are now in their binary form.
            compare(path, old)
        for job in server.client.jobs():
            assert job.dataset_name in ("made-up", "stocks")
            assert (
                http.get(job.links["request"]).json()
                == http.get(job.links["self"]).json()["request"]
            )
            assert http.get(job.links["report"]).status_code == (200 if job.verdict else 409)
        again = http.post("/jobs", json=then["first_job"], headers={"Idempotency-Key": "first"})
        assert again.json()["id"] == rows["jobs"][0].id
