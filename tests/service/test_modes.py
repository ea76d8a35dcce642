"""Both modes give one result, and keep their jobs through restarts and kills."""

import psutil
import pytest

import outpace
from app.local_server import local_server
from tests.service.waiting import descendant, eventually, has_ended, start_job, without_ids

SLOWER = {"training": {"steps": 2000}}
SHORT_LEASE = {"OUTPACE_LEASE_SECONDS": "2"}


@pytest.fixture
def undisturbed(history, quick_job):
    return without_ids(outpace.run(quick_job | SLOWER, history).result.model_dump())


def test_a_celery_worker_gives_the_embedded_workers_result(server, cluster):
    """On the default job, and with another number of threads."""
    request = {
        "kind": "rcnn",
        "data": {"dataset": "sample-us-factors"},
        "benchmark": {"market": 0.7, "bills": 0.3},
        "constraints": {"max_long": 1.3},
        "seed": 11,
    }
    cluster.start_redis()
    cluster.start_worker(OUTPACE_THREADS="3")
    api = cluster.start_api()
    results = [each.run(request) for each in (server, api)]
    assert without_ids(results[0]) == without_ids(results[1])
    weights = [
        each.http.get(f"/policies/{result['policy']}/weights").content
        for each, result in zip((server, api), results, strict=True)
    ]
    assert weights[0] == weights[1]
    assert psutil.Process(api.process.pid).children() == []


def test_everything_survives_a_restart(tmp_path, upload, undisturbed):
    state = {"states": [{"time": 1, "wealth": 99, "benchmark_wealth": 101}]}
    with local_server(tmp_path) as first:
        request = upload(first)
        finished = first.http.post("/jobs", json=request).json()["id"]
        policy = f"/policies/{first.wait(finished)['policy']}"
        answer = first.http.post(f"{policy}/allocations", json=state).json()
        paths = ["/datasets", f"/jobs/{finished}", f"/jobs/{finished}/results"]
        paths += [policy, f"{policy}/weights", f"{policy}/allocations"]
        before = [first.http.get(path).content for path in paths]
        interrupted = start_job(first, request | SLOWER)
    # With a lease that outlasts the test, only a job that was handed back can finish.
    with local_server(tmp_path, OUTPACE_LEASE_SECONDS="9999") as second:
        assert [second.http.get(path).content for path in paths] == before
        assert second.http.post(f"{policy}/allocations", json=state).json() == answer
        assert without_ids(second.wait(interrupted)) == undisturbed


def test_killing_the_api_loses_no_job_and_leaves_no_orphan(tmp_path, upload, undisturbed):
    with local_server(tmp_path) as first:
        job = start_job(first, upload(first) | SLOWER)
        family = psutil.Process(first.process.pid).children(recursive=True)
        first.process.kill()
    eventually(lambda: all(map(has_ended, family)))
    with local_server(tmp_path) as second:
        assert without_ids(second.wait(job)) == undisturbed


@pytest.mark.parametrize("role", ["runner", "embedded"])
def test_killing_part_of_the_worker_loses_no_job(tmp_path, upload, undisturbed, role):
    with local_server(tmp_path, **SHORT_LEASE) as server:
        job = start_job(server, upload(server) | SLOWER)
        runner = descendant(server.process, "runner")
        descendant(server.process, role).kill()
        assert without_ids(server.wait(job)) == undisturbed
        assert has_ended(runner)
        assert len(server.http.get("/policies").json()["items"]) == 1


def test_a_job_outlives_an_absent_broker_and_a_killed_runner(cluster, upload, undisturbed):
    api = cluster.start_api()
    reply = api.http.post("/jobs", json=upload(api) | SLOWER)
    assert reply.status_code == 201
    cluster.start_redis()
    worker = cluster.start_worker()
    eventually(lambda: api.http.get(reply.headers["location"]).json()["progress"] > 0)
    descendant(worker, "runner").kill()
    assert without_ids(api.wait(reply.json()["id"])) == undisturbed
