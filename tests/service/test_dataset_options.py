"""Benchmark columns and appending, through HTTP, the client and the command line."""

import json
from dataclasses import replace

from sqlalchemy import make_url, select

from app.store import datasets
from app.store.database import connect, open_database
from app.store.tables import DatasetRow
from outpace.data.samples import SAMPLES
from tests.service.test_cli import command


def test_benchmarks_are_marked_through_every_door(server, history, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTPACE_URL", str(server.http.base_url))
    history.to_csv(path := tmp_path / "returns.csv")
    query = "values=returns&benchmarks=stocks&benchmarks=bonds"
    flags = "--values returns --benchmarks stocks --benchmarks bonds"
    for dataset in (
        server.http.post(f"/datasets?{query}", content=history.to_csv()).json(),
        server.client.upload(history, benchmarks=["stocks", "bonds"]).model_dump(),
        json.loads(command(f"upload {path} {flags} --json").stdout),
    ):
        assert (dataset["assets"], dataset["benchmarks"]) == (["bills"], ["stocks", "bonds"])
    assert "Benchmarks: stocks, bonds" in command(f"show dataset {dataset['id']}").stdout


def test_a_sample_stored_by_an_earlier_version_gets_its_index_marked(tmp_path):
    database = open_database(engine := connect(make_url(f"sqlite:///{tmp_path}/outpace.db")))
    old = replace(SAMPLES["sample-sp500"].panel(), benchmarks=())
    with database.begin() as session:
        datasets.add(session, None, "old", datasets.Packed.of(old), "sample-sp500")
    datasets.install_samples(database)
    with database.begin() as session:
        row = session.scalar(select(DatasetRow).filter_by(id="sample-sp500"))
        panel = datasets.load(session, "me", row.id)
        assert datasets.describe(row).benchmarks == list(panel.benchmarks) == ["SP500"]
    assert (panel.returns == old.returns).all()
    engine.dispose()
