"""Large bodies and replies, and the request processes that deal with them."""

import asyncio
import io
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import psutil
import pytest

import outpace
from app.api import bodies
from app.api.offloading import Work, WorkLimits
from app.local_server import local_server
from app.store.lookup import PAGE_BYTES
from outpace.client import frames
from tests.service.waiting import eventually, has_ended, log_entries, problem

WIDE = pd.DataFrame(np.random.default_rng(0).normal(0.005, 0.03, (600, 250))).add_prefix("stock ")
EQUAL = dict.fromkeys(WIDE, 1 / 250)
STATE = {"time": 0, "wealth": 100, "benchmark_wealth": 100}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def server(home):
    """With the default limit on bodies."""
    with local_server(home) as started:
        yield started


@pytest.fixture(scope="module")
def data(server):
    return {"dataset": server.client.upload(WIDE, periods_per_year=12).id}


def request_processes(server):
    children = psutil.Process(server.process.pid).children()
    (fork_server,) = (each for each in children if "forkserver" in " ".join(each.cmdline()))
    return fork_server.children()


def test_a_large_request_and_its_result_come_back_whole(server, data):
    schedule = {"type": "schedule", "weights": {str(row): EQUAL for row in range(1, 200)}}
    request = {"kind": "backtest", "data": data | {"start": 2}, "strategies": {"all": schedule}}
    reply = server.http.post("/jobs", json=request, headers={"Prefer": "wait=60"})
    job, local = reply.json(), outpace.run(request, WIDE, periods_per_year=12).result
    assert (reply.status_code, job["status"]) == (201, "succeeded")
    assert job["request"]["strategies"]["all"] == schedule | {"rebalances_per_year": None}
    assert server.http.get(reply.headers["location"]).json() == job
    assert server.http.get("/jobs?limit=1").json()["items"] == [job]
    assert server.http.get(job["links"]["results"]).text == local.model_dump_json()
    series = server.http.get(f"/jobs/{job['id']}/series?format=parquet").content
    np.testing.assert_array_equal(
        pd.read_parquet(io.BytesIO(series)).drop(columns="date"), frames.series(local)
    )
    pd.testing.assert_frame_equal(
        server.client.returns(data["dataset"]).reset_index(drop=True), WIDE
    )


def test_allocations_are_limited_by_weights_and_their_pages_end_by_bytes(server, data):
    job = {"kind": "rcnn", "data": data, "benchmark": EQUAL, "horizon_years": 1}
    job |= {"training": {"steps": 20}, "scenarios": {"train_paths": 100, "test_paths": 100}}
    policy = server.run(job | {"holdout_fraction": 0})["policy"]
    path = f"/policies/{policy}/allocations"
    refusal = problem(server.http.post(path, json={"states": [STATE] * 8001}), 422)
    assert "at most 8,000 states" in refusal["detail"]

    answers = [server.client.allocate(policy, {"states": [STATE] * n}) for n in (1, 400, 401, 402)]
    first = server.http.get(path)
    assert len(first.json()["items"]) == 2
    assert PAGE_BYTES < len(first.content) < 2 * PAGE_BYTES
    records = server.client.allocations(policy)
    assert [each.allocations for each in records] == [each.allocations for each in answers[::-1]]


def test_a_body_of_too_many_values_is_refused_unparsed(server):
    body = b'{"states":[%b{}]}' % (b"{}," * (bodies.MOST_JSON_VALUES // 2))
    headers = {"Content-Type": "application/json"}
    reply = server.http.post("/policies/any/allocations", content=body, headers=headers)
    assert "4,000,000" in problem(reply, 413)["detail"]
    problem(server.http.patch("/jobs/any", json={"name": "x" * 200_000}), 413)


def test_an_abandoned_upload_is_one_line_in_the_log_and_holds_up_no_other(server, home, history):
    with socket.create_connection((server.http.base_url.host, server.http.base_url.port)) as slow:
        head = "POST /datasets?values=returns HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999"
        slow.sendall(f"{head}\r\n\r\ndate,a\n".encode())
        server.client.upload(history)
    log = home / "serve.log"
    (entry,) = eventually(lambda: [each for each in log_entries(log) if "left" in each["message"]])
    assert entry["level"] == "info"
    assert "Traceback" not in log.read_text()


def test_a_frozen_request_stops_no_poll_and_a_killed_one_says_why(server, data):
    job = server.http.get("/jobs").json()["items"][0]
    for each in (frozen := eventually(lambda: request_processes(server))):
        each.suspend()
    with ThreadPoolExecutor(1) as pool:
        try:
            stuck = pool.submit(server.http.get, "/datasets")
            for _ in range(20):
                assert server.http.get(job["links"]["self"]).json() == job
                assert server.http.get("/ready").status_code == 200
            assert not stuck.done()
        finally:
            for each in frozen:
                each.kill()
    assert "lack of memory" in problem(stuck.result(), 500)["detail"]
    eventually(lambda: all(map(has_ended, frozen)))
    assert server.http.get("/datasets").status_code == 200


def test_one_key_leaves_room_for_another_and_keys_take_turns():
    limits, started = WorkLimits(), []

    async def request(owner, work=Work.UPLOAD):
        async with limits.turn(work, owner):
            started.append((owner, work))
            await asyncio.sleep(0)

    async def crowd():
        uploads = map(request, ["ann"] * 3 + ["bob", "cyd"])
        await asyncio.gather(*uploads, request("ann", Work.LOOKUP))

    asyncio.run(crowd())
    assert started[:3] == [("ann", Work.UPLOAD), ("bob", Work.UPLOAD), ("ann", Work.LOOKUP)]
    assert [owner for owner, _ in started[3:]] == ["cyd", "ann", "ann"]
