"""Names, tags, verdicts and the request as it was sent, through HTTP, the client and the CLI."""

import re

import pytest

import outpace
from outpace.data.samples import EXAMPLE_BACKTEST
from tests.service.test_cli import command
from tests.service.waiting import problem, start_job

RESAMPLED = EXAMPLE_BACKTEST | {"mode": {"type": "bootstrap", "paths": 100, "horizon_years": 1}}


@pytest.fixture(autouse=True)
def _point_the_commands_at_it(server, monkeypatch):
    monkeypatch.setenv("OUTPACE_URL", str(server.http.base_url))


def ids(found):
    return [each.id for each in found]


def test_jobs_are_found_by_name_and_tags_which_change_no_result(server):
    client, job = server.client, RESAMPLED | {"seed": 1}
    first = client.run(job | {"name": "Öl & 100%", "tags": ["a_b", "EU"]}, progress=False)
    second = client.run(job | {"tags": ["a_b", "a%", "eu"]}, progress=False)
    assert first.result == second.result == outpace.run(job | {"name": "x", "tags": ["y"]}).result
    assert ids(client.jobs(name="Öl & 100%")) == ids(client.jobs(tag=["EU", "a_b"])) == [first.id]
    assert ids(client.jobs(tag="a_b")) == [second.id, first.id]
    assert ids(client.jobs(tag="a%")) == [second.id]
    assert ids(client.jobs(tag="a")) == ids(client.jobs(name="Öl")) == []

    assert client.rename_job(first, "Gas").tags == ["a_b", "EU"]
    changed = client.tag_job(first, [])
    assert (changed.name, changed.tags, changed.request) == ("Gas", [], first.job.request)
    assert client.rename_job(first, None).name is None
    for body in {"status": "failed"}, {"tags": ["a", "a"]}, {"name": "a\0"}, {"tags": None}:
        problem(server.http.patch(f"/jobs/{first.id}", json=body), 422)
    problem(server.http.patch("/jobs/none", json={}), 404)


def test_a_data_set_is_found_by_name_and_renamed(server, history):
    client = server.client
    dataset = client.upload(history, name="Monday's")
    assert ids(client.datasets(name="Monday's")) == [dataset.id]
    assert client.rename_dataset(dataset, "Tuesday's") == client.dataset(dataset)
    assert server.http.patch(f"/datasets/{dataset.id}", json={}).json()["name"] == "Tuesday's"
    assert ids(client.datasets(name="Monday's")) == []
    problem(server.http.patch("/datasets/sample-sp500", json={"name": "Mine"}), 409)


def test_a_sweep_shows_its_data_verdict_and_policies_and_keeps_each_run_as_sent(server, upload):
    client, job = server.client, upload(server)
    job["scenarios"] = job["scenarios"] | {"type": "bootstrap"}
    client.rename_dataset(job["data"]["dataset"], "Funds")
    sweep = {"kind": "sweep", "name": "Both", "job": job, "vary": {"horizon_years": [1, 2]}}
    done = client.run(sweep, progress=False)
    (listed,) = client.jobs(name="Both")
    assert (listed.dataset, listed.dataset_name) == (job["data"]["dataset"], "Funds")
    assert listed.verdict.headline in server.http.get(listed.links["report"]).text
    assert ids(client.policies(job=done)) == [run.policy for run in done.result.runs][::-1]
    run = done.result.runs[0]
    assert ids(client.policies(job=run.job)) == [run.policy]
    assert client.job(run.job).verdict.status == run.verdict
    assert client.sent_request(done) == sweep
    assert client.sent_request(run.job) == job | {"horizon_years": 1}


def test_a_rerun_on_other_dates_estimates_its_own_block_size(server, tmp_path):
    client = server.client
    first = client.submit(RESAMPLED)
    assert client.sent_request(first) == RESAMPLED
    edited = command(f"show request {first.id}").stdout.replace("data:\n", "data:\n  start: 1990\n")
    (path := tmp_path / "job.yaml").write_text(edited)
    again = client.job(command(f"submit {path}").stdout.strip())
    alone = client.submit(RESAMPLED | {"data": RESAMPLED["data"] | {"start": 1990}})
    sizes = [each.request.mode.block_size for each in (first, again, alone)]
    assert sizes[0] != sizes[1] == sizes[2]


def test_the_commands_label_find_and_place_jobs(server, upload, tmp_path):
    (path := tmp_path / "job.json").write_text(str(EXAMPLE_BACKTEST).replace("'", '"'))
    running = start_job(server, upload(server) | {"training": {"steps": 100_000}})
    try:
        job = command(f"submit {path} --name night --tag one --tag two").stdout.strip()
        assert "queued, number 1" in command("list --name night").stdout
    finally:
        server.client.cancel(running)
    verdict = server.client.wait(job, progress=False).job.verdict.headline
    command(f"rename job {job} day")
    command(f"tag {job} three")
    command(f"tag {job} one --remove")
    row = rf"{job} +day +backtest +succeeded +US market.* +{re.escape(verdict)} +two, three"
    assert re.search(row, command("list --tag three --tag two").stdout)
    assert "for jobs and datasets" in command("list policies --name day", code=2).stderr
