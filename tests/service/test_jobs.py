"""Following a job, retrying it, limiting it and deleting it."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
from prometheus_client.parser import text_string_to_metric_families

from app.local_server import local_server
from app.store.queue import Attempt
from outpace.errors import DivergedError
from outpace.jobs.running import run
from outpace.progress import Progress
from outpace.specs.service import Job
from tests.service.waiting import (
    descendant,
    eventually,
    log_entries,
    problem,
    start_job,
)
from worker import runner
from worker.messages import Task

ENDLESS = {"training": {"steps": 100_000}}
PATIENT = {"Prefer": "wait=60"}


def test_an_idempotency_key_returns_its_job_and_refuses_another_body(server, upload):
    request, key = upload(server), {"Idempotency-Key": "order 66"}
    del request["seed"]
    first = server.http.post("/jobs", json=request, headers=key)
    again = server.http.post("/jobs", json=dict(reversed(request.items())), headers=key)
    assert (again.status_code, again.headers["location"]) == (201, first.headers["location"])
    assert again.json()["request"] == first.json()["request"]
    other = server.http.post("/jobs", json=request | {"seed": 1}, headers=key)
    assert first.json()["id"] in problem(other, 422)["detail"]


def test_prefer_wait_returns_at_the_end_or_at_the_deadline(server, upload):
    http, request = server.http, upload(server)
    reply = http.post("/jobs", json=request, headers={"Prefer": "respond-async, wait=9999"})
    assert (reply.status_code, reply.json()["status"]) == (201, "succeeded")
    assert Job.model_validate(reply.json()).model_dump(mode="json") == reply.json()
    assert http.get("/jobs?limit=1").json()["items"] == [reply.json()]

    job = start_job(server, request | ENDLESS)
    pending = http.get(f"/jobs/{job}/results", headers={"Prefer": "wait=1"})
    assert pending.status_code == 202
    assert pending.elapsed.total_seconds() >= 1
    assert http.get(f"/jobs/{job}", headers={"Prefer": "wait=soon"}).json()["status"] == "running"
    http.post(f"/jobs/{job}/cancel")


def test_waiting_clients_hold_no_thread_and_no_connection(server, upload):
    """There are more of them than the server has of either, and it still answers."""
    http, api = server.http, psutil.Process(server.process.pid)
    job = start_job(server, upload(server) | ENDLESS)
    threads = api.num_threads()
    with ThreadPoolExecutor(80) as pool:
        path = f"/jobs/{job}/results"
        waits = [pool.submit(http.get, path, headers=PATIENT) for _ in range(80)]
        eventually(lambda: len(api.net_connections("tcp")) > 80)
        assert http.get("/ready").status_code == 200
        assert api.num_threads() <= threads + 3
        assert not any(each.done() for each in waits)
        http.post(f"/jobs/{job}/cancel")
    assert {each.result().status_code for each in waits} == {409}


def test_events_carry_progress_and_the_loss_and_then_end(server, upload):
    job = server.http.post("/jobs", json=upload(server) | {"training": {"steps": 2000}}).json()
    reply = server.http.get(job["links"]["events"])
    assert reply.headers["content-type"].startswith("text/event-stream")
    events = [json.loads(line[5:]) for line in reply.text.splitlines() if line.startswith("data:")]
    shares = [each["progress"] for each in events]
    assert shares == sorted(shares)
    assert (events[-1]["status"], shares[-1]) == ("succeeded", 1)
    assert len({each["loss"] for each in events if each["status"] == "running"} - {None}) >= 2
    problem(server.http.get("/jobs/none/events"), 404)


def test_lists_are_filtered(server, upload):
    request = upload(server)
    dataset = request["data"]["dataset"]
    mix = {"type": "constant", "weights": {"stocks": 1}}
    backtest = {"kind": "backtest", "data": {"dataset": dataset}, "strategies": {"mix": mix}}
    made = [server.http.post("/jobs", json=each).json()["id"] for each in (request, backtest)]

    def listed(**query):
        page = server.http.get("/jobs", params={"dataset": dataset} | query).json()
        return [each["id"] for each in page["items"]]

    assert listed() == made[::-1]
    assert listed(kind="rcnn") == made[:1]
    assert listed(status="failed") == []


def test_deleting_is_refused_while_something_needs_it(server, upload):
    http, request = server.http, upload(server)
    dataset = f"/datasets/{request['data']['dataset']}"
    sweep = http.post("/jobs", json={"kind": "sweep", "job": request, "vary": {"seed": [1, 2]}})
    parent = sweep.json()["id"]
    assert "cancel it first" in problem(http.delete(f"/jobs/{parent}"), 409)["detail"]
    first, _ = server.wait(parent)["runs"]
    assert parent in problem(http.delete(f"/jobs/{first['job']}"), 409)["detail"]

    strategies = {"trained": {"type": "policy", "policy": first["policy"]}}
    backtest = {"kind": "backtest", "data": request["data"], "strategies": strategies}
    user = http.post("/jobs", json=backtest, headers=PATIENT).json()["id"]
    assert user in problem(http.delete(f"/jobs/{parent}"), 409)["detail"]
    assert http.delete(f"/jobs/{user}").status_code == 204

    policy = f"/policies/{first['policy']}"
    state = {"time": 0, "wealth": 100, "benchmark_wealth": 100}
    http.post(f"{policy}/allocations", json={"states": [state]}).raise_for_status()
    assert first["policy"] in problem(http.delete(f"/jobs/{parent}"), 409)["detail"]
    assert len(http.get(f"{policy}/allocations").json()["items"]) == 1
    problem(http.delete(dataset), 409)

    assert http.delete(f"/jobs/{parent}?with_allocations=true").status_code == 204
    for path in policy, f"/jobs/{parent}", f"/jobs/{first['job']}/results":
        problem(http.get(path), 404)
    assert http.delete(dataset).status_code == 204


def test_metrics_count_jobs_workers_and_requests(server, upload):
    def samples():
        families = text_string_to_metric_families(server.http.get("/metrics").text)
        return {
            (each.name, *each.labels.values()): each.value
            for family in families
            for each in family.samples
        }

    server.run(upload(server))
    before = samples()
    server.run(upload(server))
    after = samples()
    for counted in (
        ("outpace_jobs", "succeeded"),
        ("outpace_request_seconds_count", "POST", "/jobs", "201"),
    ):
        assert after[counted] == before[counted] + 1
    assert (after["outpace_workers", "cpu"], after["outpace_workers", "gpu"]) == (1, 0)
    assert after["outpace_oldest_queued_job_seconds", "cpu"] == 0


def test_a_job_past_a_limit_fails_and_the_next_one_runs(tmp_path, server, upload):
    server.run(upload(server))
    usual = descendant(server.process, "runner").memory_info().rss
    limits = {"OUTPACE_JOB_SECONDS": "2", "OUTPACE_JOB_MEMORY_BYTES": str(2 * usual)}
    with local_server(tmp_path, **limits) as limited:
        request = upload(limited)
        job = limited.http.post("/jobs", json=request | ENDLESS, headers=PATIENT).json()
        assert (job["status"], job["error"]["type"]) == ("failed", "urn:outpace:time-limit")
        assert limited.run(request)["kind"] == "rcnn"
    story = [each for each in log_entries(tmp_path / "serve.log") if each.get("job") == job["id"]]
    assert {each["message"].split()[2] for each in story} == {"was", "started", "failed:"}

    with local_server(tmp_path, OUTPACE_JOB_MEMORY_BYTES=str(usual // 4)) as limited:
        job = limited.http.post("/jobs", json=request | ENDLESS, headers=PATIENT).json()
        assert job["error"]["type"] == "urn:outpace:memory-limit"


def test_a_result_with_a_nan_in_it_is_a_failure(monkeypatch, history, quick_job):
    outcome = run(quick_job, history)
    spoilt = outcome.result.resampled.model_copy(update={"information_ratio": float("nan")})
    result = outcome.result.model_copy(update={"resampled": spoilt})
    monkeypatch.setattr(runner, "execute", lambda *_: replace(outcome, result=result))
    ending = runner.carry_out(Task(Attempt("job", 1, None), quick_job, None, {}), Progress())
    assert ending.outcome.problem == DivergedError().problem
