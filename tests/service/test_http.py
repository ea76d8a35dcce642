"""The routes, on a real embedded server."""

import io
import json
import re

import pandas as pd
import psutil
import pytest

import outpace
from outpace.data.samples import EXAMPLE_JOB
from tests.service.waiting import descendant, eventually, has_ended, problem, start_job, without_ids


def test_a_data_set_arrives_as_bytes_a_form_or_json(server, history):
    http, text = server.http, history.to_csv()
    table = {"dates": history.index.astype(str).tolist(), "returns": history.to_dict("list")}
    for body in {"content": text}, {"files": {"file": ("my.csv", text)}}, {"json": table}:
        reply = http.post("/datasets?values=returns&name=Mine", **body)
        assert reply.status_code == 201
        assert reply.json() | {"id": None, "created_at": None, "statistics": None} == {
            "id": None,
            "created_at": None,
            "name": "Mine",
            "assets": ["stocks", "bonds", "bills"],
            "benchmarks": [],
            "signals": [],
            "paths": None,
            "periods": 240,
            "start": "2000-01-31",
            "end": "2019-12-31",
            "periods_per_year": 12,
            "frequency": "monthly",
            "notes": [],
            "statistics": None,
        }
        path = reply.headers["location"]
        assert http.get(path).json() == reply.json()
        assert http.get(f"{path}/returns").json() == table
    exported = http.get(f"{path}/returns", headers={"accept": "text/csv"}).text
    assert pd.read_csv(io.StringIO(exported)).equals(pd.read_csv(io.StringIO(text)))
    assert http.delete(path).status_code == 204
    problem(http.get(path), 404)


def test_lists_are_paged_newest_first(server, upload):
    made = [upload(server)["data"]["dataset"] for _ in range(3)]
    seen, query = [], {"limit": 2}
    while query.get("cursor", "first"):
        page = server.http.get("/datasets", params=query).json()
        seen += [item["id"] for item in page["items"]]
        query["cursor"] = page["next_cursor"]
    assert seen[:3] == made[::-1]
    assert seen[-1] == "sample-us-factors"
    assert len(seen) == len(set(seen))


def test_a_job_runs_from_post_to_allocations(server, upload, history):
    http, request = server.http, upload(server)
    reply = http.post("/jobs", json=request)
    job = reply.json()
    assert (reply.status_code, reply.headers["location"]) == (201, f"/jobs/{job['id']}")
    assert (job["status"], job["progress"], job["started_at"]) == ("queued", 0, None)
    assert job["request"]["scenarios"]["block_size"] >= 1

    result, local = server.wait(job["id"]), outpace.run(request, history)
    assert without_ids(result) == without_ids(local.result.model_dump())
    done = http.get(job["links"]["self"]).json()
    assert (done["status"], done["progress"], done["error"]) == ("succeeded", 1, None)
    assert done["created_at"] <= done["started_at"] <= done["finished_at"]

    policy = http.get(f"/policies/{result['policy']}").json()
    assert policy == http.get("/policies").json()["items"][0]
    assert policy["job"] == job["id"]
    assert http.get(policy["links"]["weights"]).content == local.policy.to_bytes()

    states = [
        {"time": 0, "wealth": 100, "benchmark_wealth": 100},
        {"time": 1.5, "wealth": 1, "benchmark_wealth": 110},
    ]
    path = policy["links"]["allocations"]
    answers = http.post(path, json={"states": states}).json()["allocations"]
    assert (answers[0]["weights"], answers[0]["outside_training"]) == (
        result["opening_weights"],
        False,
    )
    assert answers[1]["outside_training"]
    late = http.post(path, json={"states": [states[0], states[0] | {"time": 3}]})
    assert problem(late, 422)["errors"][0]["pointer"] == "/states/1/time"
    (record,) = http.get(path).json()["items"]
    assert [{name: each[name] for name in states[0]} for each in record["states"]] == states
    assert record["allocations"] == answers
    assert record["code_version"] == outpace.__version__

    refusal = problem(http.delete(f"/datasets/{request['data']['dataset']}"), 409)
    assert job["id"] in refusal["detail"]
    problem(http.post(f"/jobs/{job['id']}/cancel"), 409)
    assert not [
        each for each in psutil.Process(server.process.pid).memory_maps() if "torch" in each.path
    ]


def test_every_field_of_the_request_is_accepted(server):
    request = EXAMPLE_JOB | {
        "data": {
            "dataset": "sample-us-factors",
            "assets": ["value", "bills"],
            "start": "1926-07",
            "end": "2000-01",
        },
        "horizon_years": 1,
        "rebalances_per_year": 12,
        "initial_wealth": 100,
        "scenarios": {
            "type": "bootstrap",
            "block_size": 6,
            "train_paths": 20000,
            "test_paths": 20000,
        },
        "network": {"hidden": [10]},
        "costs": {"trading_bps": 0, "borrow_bps": 0},
        "holdout_fraction": 0.3,
        "device": "auto",
    }
    result = server.run(request)
    assert list(result["opening_weights"]) == ["bills", "value"]
    assert result["holdout"]["tested_on"]["end"] == "2000-01-31"


def test_a_running_job_shows_progress_and_can_be_cancelled(server, upload):
    request = upload(server)
    job = start_job(server, request | {"training": {"steps": 100_000}})
    pending, runner = server.http.get(f"/jobs/{job}/results"), descendant(server.process, "runner")
    assert (pending.status_code, pending.headers["retry-after"]) == (202, "1")
    assert (pending.json()["status"], pending.json()["stage"]) == ("running", "training")
    assert [each["id"] for each in server.http.get("/jobs?status=running").json()["items"]] == [job]

    assert server.http.post(f"/jobs/{job}/cancel").json()["status"] == "cancelled"
    eventually(lambda: has_ended(runner))
    assert server.run(request)["kind"] == "rcnn"
    assert "cancelled" in problem(server.http.get(f"/jobs/{job}/results"), 409)["detail"]


def test_a_failed_job_says_why(server, history, quick_job):
    reply = server.http.post(
        "/datasets?values=returns&unit=decimal", content=(history + 1e3).to_csv()
    )
    job = server.http.post(
        "/jobs", json=quick_job | {"data": {"dataset": reply.json()["id"]}}
    ).json()
    error = eventually(lambda: server.http.get(job["links"]["self"]).json()["error"])
    assert error["type"] == "urn:outpace:diverged"
    assert "overflowed" in problem(server.http.get(job["links"]["results"]), 409)["detail"]


def sweep_over(seed):
    return {"kind": "sweep", "job": EXAMPLE_JOB, "vary": {"seed": [seed]}}


JSON = {"content-type": "application/json"}
MONTHS_OF_WORK = {
    "network": {"hidden": [256, 256]},
    "horizon_years": 100,
    "training": {"steps": 100_000},
}


@pytest.mark.parametrize(
    ("call", "options", "status", "cause"),
    [
        ("POST /jobs", {"json": {"kind": "deep_portfolio"}}, 422, "/index: Field required"),
        ("POST /jobs", {"json": EXAMPLE_JOB | {"data": {}}}, 422, "Name a data set"),
        ("POST /jobs", {"json": EXAMPLE_JOB | {"data": {"dataset": "x"}}}, 422, "the id 'x'"),
        ("POST /jobs", {"json": EXAMPLE_JOB | {"benchmark": {"gold": 1}}}, 422, "no column 'gold'"),
        ("POST /jobs", {"content": '{"kind": ', "headers": JSON}, 422, "not valid JSON"),
        ("POST /jobs", {"content": '{"kind": "rcnn", "seed": NaN}', "headers": JSON}, 422, "/seed"),
        (
            "POST /jobs",
            {"content": '{"kind": "rcnn", "\\ud800": 1}', "headers": JSON},
            422,
            "unicode",
        ),
        ("POST /jobs", {"content": "[" * 100_000, "headers": JSON}, 422, "nested"),
        ("POST /jobs", {"json": sweep_over(json.loads("[" * 99 + "]" * 99))}, 422, "valid integer"),
        ("POST /jobs", {"json": sweep_over(json.loads("[" * 400 + "]" * 400))}, 422, "depth"),
        ("POST /jobs", {"json": EXAMPLE_JOB | {"device": "cuda"}}, 422, "No worker has a GPU"),
        ("POST /jobs", {"json": EXAMPLE_JOB | MONTHS_OF_WORK}, 422, "core-hours"),
        ("POST /jobs", {"data": {"kind": "rcnn"}}, 422, "Content-Type: application/json"),
        ("POST /jobs", {"json": {"kind": "x" * 2_000_000}}, 413, "1,000,000 bytes"),
        ("POST /datasets", {"content": "a\n0.1"}, 422, "values=returns"),
        ("POST /datasets?value=prices", {"content": "a\n0.1"}, 422, "Unknown field"),
        ("POST /datasets", {"files": {"a": "1", "b": "2"}}, 422, "values=returns"),
        ("POST /datasets", {"content": [b"0" * 600_000] * 2}, 413, "over the limit"),
        (
            "POST /datasets",
            {"content": '{"returns": {"\\ud800": [0]}}'},
            422,
            "half of a character",
        ),
        ("DELETE /datasets/sample-us-factors", {}, 409, "sample"),
        ("GET /jobs/nothing/results", {}, 404, "see GET /jobs"),
        ("GET /policies/%00", {}, 404, "see GET /policies"),
        ("GET /jobs?cursor=x", {}, 422, "cursor"),
        ("GET /datasets", {"headers": {"host": "site.example"}}, 403, "only at localhost"),
        ("POST /datasets", {"headers": {"origin": "http://site.example"}}, 403, "other sites"),
        ("GET /nowhere", {}, 404, "no GET /nowhere"),
        ("PUT /jobs", {}, 405, "no PUT /jobs"),
    ],
)
def test_errors_are_problems_that_name_the_cause(server, call, options, status, cause):
    assert cause in problem(server.http.request(*call.split(), **options), status)["detail"]


def test_the_openapi_document_is_whole(server):
    reply = server.http.get("/openapi.json")
    named = set(re.findall(r"#/components/schemas/([^\"]+)", reply.text))
    assert {"Problem", "RcnnResult"} <= named <= set(reply.json()["components"]["schemas"])


def test_the_document_describes_every_route_and_field(server):
    document = server.http.get("/openapi.json").json()
    routes = [each for path in document["paths"].values() for each in path.values()]
    queries = [
        each for route in routes for each in route.get("parameters", []) if each["in"] == "query"
    ]
    bare = [each for each in routes + queries if not each.get("description")]
    for owner, schema in document["components"]["schemas"].items():
        fields = schema.get("properties", {}).items()
        bare += [f"{owner}.{name}" for name, field in fields if not field.get("description")]
    assert bare == []


def test_the_document_has_an_example_of_each_kind_that_runs(server):
    body = server.http.get("/openapi.json").json()["paths"]["/jobs"]["post"]["requestBody"]
    content = body["content"]["application/json"]
    kinds = [server.run(example["value"])["kind"] for example in content["examples"].values()]
    assert sorted(kinds) == sorted(content["schema"]["discriminator"]["mapping"])
