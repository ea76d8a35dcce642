"""Both modes give one result, and keep their jobs through a restart."""

import re

import psutil
import pytest

import outpace
from app.local_server import local_server
from tests.service.waiting import eventually, start_job, without_ids

SLOWER = {"training": {"steps": 2000}}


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
    family = psutil.Process(api.process.pid).children(recursive=True)
    assert not [each for each in family if "worker" in each.cmdline()]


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


def test_a_job_waits_for_an_absent_worker_and_says_so(cluster, upload):
    api = cluster.start_api()
    job = api.http.post("/jobs", json=upload(api)).headers["location"]
    assert "no worker" in eventually(lambda: api.http.get(job).json()["stage"])
    assert 'outpace_workers{queue="cpu"} 0.0' in api.http.get("/metrics").text
    age = re.search(r'oldest_queued_job_seconds{queue="cpu"} (.*)', api.http.get("/metrics").text)
    assert 0 < float(age[1]) < 300
