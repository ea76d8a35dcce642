"""Benchmark columns and appending, through HTTP, the client and the command line."""

import json
from dataclasses import replace

import pandas as pd
from sqlalchemy import make_url, select

from app.store import datasets
from app.store.database import connect, open_database
from app.store.tables import DatasetRow
from outpace.data.samples import SAMPLES
from tests.data.test_closures import HOLIDAY_FILES
from tests.data.test_scenario_sets import generated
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


def test_rows_are_appended_through_every_door(server, history, monkeypatch):
    monkeypatch.setenv("OUTPACE_URL", str(server.http.base_url))
    client = server.client
    ids = [client.upload(part).id for part in (history[:200], history[197:])]
    body = {"datasets": ids, "combine": "append"}
    for id in (
        server.http.post("/datasets/derived", json=body).json()["id"],
        client.derive(ids, combine="append").id,
        command(f"derive {ids[0]} {ids[1]} --combine append -q").stdout.strip(),
    ):
        pd.testing.assert_frame_equal(
            client.returns(id), history, check_freq=False, check_index_type=False
        )
    body["datasets"][1] = client.upload(history[197:] + 0.01).id
    reply = server.http.post("/datasets/derived", json=body)
    assert (reply.status_code, "stocks at 2016-06-30" in reply.json()["detail"]) == (422, True)


def test_a_download_keeps_the_move_across_a_closed_day(server):
    dataset = server.client.upload(HOLIDAY_FILES, values="prices")
    returns = server.client.returns(dataset)["holiday_home"]
    assert returns["2023-05-09":"2023-05-10"].round(12).tolist() == [0, 0.1]


def test_a_sample_stored_by_an_earlier_version_gets_its_index_marked(tmp_path):
    database = open_database(engine := connect(make_url(f"sqlite:///{tmp_path}/outpace.db")))
    old = replace(SAMPLES["sample-sp500"].panel(), benchmarks=())
    datasets.add(database, None, "old", old, "sample-sp500")
    with database.begin() as session:
        summary = old.summary().model_dump(exclude={"benchmarks"})
        session.scalar(select(DatasetRow)).summary = summary
    datasets.install_samples(database)
    with database.begin() as session:
        row = session.scalar(select(DatasetRow).filter_by(id="sample-sp500"))
        panel = datasets.load(database, "me", row.id)
        assert datasets.describe(row).benchmarks == list(panel.benchmarks) == ["SP500"]
    assert (panel.returns == old.returns).all()
    engine.dispose()


def test_a_scenario_set_is_stored_and_trained_on_through_every_door(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTPACE_URL", str(server.http.base_url))
    (table := generated(120, 12)).to_csv(path := tmp_path / "paths.csv", index=False)
    flags, query = "--values returns --path-column scenario", "values=returns&path_column=scenario"
    for dataset in (
        server.http.post(f"/datasets?{query}", content=path.read_bytes()).json(),
        server.client.upload(table, path_column="scenario").model_dump(),
        json.loads(command(f"upload {path} {flags} --json").stdout),
    ):
        assert (dataset["paths"], dataset["periods"], dataset["frequency"]) == (120, 12, "monthly")
    id = dataset["id"]
    assert "120 paths of 12 periods" in command(f"show dataset {id}").stdout
    assert server.client.returns(id).loc[(2, 3), "stocks"] == table["stocks"][14]
    job = {
        "kind": "rcnn",
        "scenarios": {"type": "paths"},
        "assumptions": {"annual_returns": {"stocks": 0.045}},
        "benchmark": {"stocks": 0.5, "bills": 0.5},
        "horizon_years": 1,
        "training": {"steps": 20},
        "seed": 1,
    }
    result = server.run(job | {"data": {"dataset": id}})
    assert result["scenario_set"] == {"training_paths": 84, "test_paths": 36}
    shown = command(f"run - {path} {flags}", job).stdout
    assert "What is assumed" in shown
    assert result["verdict"]["summary"].partition(". ")[0] in shown
    refused = server.http.post("/datasets/derived", json={"datasets": [id], "periods_per_year": 1})
    assert (refused.status_code, "scenario set" in refused.json()["detail"]) == (422, True)
