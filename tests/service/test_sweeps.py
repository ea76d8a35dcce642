import pytest

import outpace
from tests.service.waiting import eventually, start_job, without_ids

VARY = {"objective.beta": [0.01, 0.03], "constraints.max_long": [1, 1.3]}


def sweep_of(job, vary=VARY):
    return {"kind": "sweep", "job": job, "vary": vary}


def figures(result):
    return [run | {"job": None, "policy": None} for run in result["runs"]]


def test_one_worker_runs_a_sweep_as_the_library_does(server, upload, history):
    job = upload(server)
    del job["seed"]
    parent = server.http.post("/jobs", json=sweep_of(job)).json()
    result = server.wait(parent["id"])
    assert [list(run["values"].values()) for run in result["runs"]] == [
        [0.01, 1],
        [0.01, 1.3],
        [0.03, 1],
        [0.03, 1.3],
    ]
    assert len({run["resampled"]["benchmark_median_annual_return"] for run in result["runs"]}) == 1
    assert "uses up the holdout" in result["warnings"][0]
    assert figures(result) == figures(outpace.run(parent["request"], history).result.model_dump())

    children = server.http.get("/jobs", params={"parent": parent["id"]}).json()["items"]
    assert [child["id"] for child in children[::-1]] == [run["job"] for run in result["runs"]]
    alone = server.run(children[0]["request"])
    assert without_ids(alone) == without_ids(server.wait(children[0]["id"]))
    assert alone["holdout"]["objective"] == result["runs"][-1]["holdout"]["objective"]


def test_a_failed_or_cancelled_run_loses_no_other(server, upload, history):
    job = upload(server)
    absurd = server.http.post(
        "/datasets?values=returns&unit=decimal", content=(history + 1e3).to_csv()
    ).json()["id"]
    vary = {"training.steps": [100_000, 20], "data.dataset": [job["data"]["dataset"], absurd]}
    parent = server.http.post("/jobs", json=sweep_of(job, vary)).json()["id"]
    first = server.http.get("/jobs", params={"parent": parent}).json()["items"][-1]
    server.http.post(f"/jobs/{first['id']}/cancel")
    result = server.wait(parent)
    assert [run["status"] for run in result["runs"]] == [
        "cancelled",
        "failed",
        "succeeded",
        "failed",
    ]
    assert result["runs"][1]["error"]["type"] == "urn:outpace:diverged"
    assert result["warnings"][0].startswith("3 of the 4")


def test_cancelling_a_sweep_cancels_its_runs(server, upload):
    parent = start_job(server, sweep_of(upload(server) | {"training": {"steps": 100_000}}))
    assert server.http.get(f"/jobs/{parent}").json()["status"] == "running"
    assert server.http.post(f"/jobs/{parent}/cancel").json()["status"] == "cancelled"
    children = server.http.get("/jobs", params={"parent": parent}).json()["items"]
    assert [child["status"] for child in children] == ["cancelled"] * 4
    assert server.http.get(f"/jobs/{parent}/results").status_code == 409


@pytest.mark.parametrize(
    ("vary", "pointer", "cause"),
    [
        ({"objective.beta": [0.01, 3]}, "/vary/objective.beta", 'run with {"objective.beta": 3}'),
        ({"objective.bet": [0.01]}, "/vary/objective.bet", "Unknown field"),
        ({"constraints.min_weight": [0.5]}, "/job/constraints", "minima total 150%"),
        ({"seed": list(range(201))}, "/vary", "the limit is 200"),
    ],
)
def test_a_bad_run_refuses_the_whole_sweep(server, upload, vary, pointer, cause):
    before = server.http.get("/jobs?limit=1").json()["items"]
    refusal = server.http.post("/jobs", json=sweep_of(upload(server), vary)).json()
    assert (refusal["status"], refusal["errors"][0]["pointer"]) == (422, pointer)
    assert cause in refusal["detail"]
    assert server.http.get("/jobs?limit=1").json()["items"] == before


def test_celery_workers_share_a_sweep_with_no_data_set(cluster):
    scenarios = {"type": "gbm", "assets": {"a": {"mu": 0.08, "sigma": 0.2}, "b": {"mu": 0.02}}}
    request = sweep_of(
        {"kind": "rcnn", "benchmark": {"a": 0.5, "b": 0.5}, "scenarios": scenarios, "seed": 1}
        | {"horizon_years": 2}
    )
    cluster.start_redis()
    cluster.start_worker(OUTPACE_WORKER_SLOTS="2")
    api = cluster.start_api()
    parent = api.http.post("/jobs", json=request).json()["id"]
    running = {"parent": parent, "status": "running"}
    eventually(lambda: len(api.http.get("/jobs", params=running).json()["items"]) == 2)
    assert [run["status"] for run in api.wait(parent)["runs"]] == ["succeeded"] * 4
