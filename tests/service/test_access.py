"""API keys: who sees what."""

import re
import subprocess
import sys

import httpx2
import pytest

from app.local_server import local_server, spare_port
from tests.service.waiting import log_entries, problem

PUBLIC = {"/health", "/ready"}
STATE = {"states": [{"time": 1, "wealth": 99, "benchmark_wealth": 101}]}
FIRST_KEY = "a-first-key-of-thirty-two-letters"


def command(home, *arguments, **settings):
    environment = {"OUTPACE_HOME": str(home)} | settings
    words = [sys.executable, "-m", "app", *arguments]
    return subprocess.run(words, capture_output=True, text=True, env=environment, timeout=120)


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def new_key(home, *arguments):
    return command(home, "keys", "create", *arguments).stdout.strip()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("keys")


@pytest.fixture(scope="module")
def closed(home):
    """Its client has the first key."""
    settings = {"OUTPACE_FIRST_KEY": FIRST_KEY, "OUTPACE_REQUESTS_PER_SECOND": "30"}
    with local_server(home, **settings) as server:
        server.http.headers.update(bearer(FIRST_KEY))
        yield server


@pytest.fixture
def stranger(closed):
    with httpx2.Client(base_url=closed.http.base_url, trust_env=False) as http:
        yield http


def test_every_route_refuses_no_key_and_hides_another_keys_ids(closed, stranger, home, upload):
    request = upload(closed)
    job = closed.http.post("/jobs", json=request).json()["id"]
    policy, dataset = closed.wait(job)["policy"], request["data"]["dataset"]
    closed.http.post(f"/policies/{policy}/allocations", json=STATE).raise_for_status()
    ids, bob = {"jobs": job, "datasets": dataset, "policies": policy}, bearer(new_key(home, "bob"))

    routes = stranger.get("/openapi.json").json()["paths"]
    calls = [(method, path) for path in routes.keys() - PUBLIC for method in routes[path]]
    assert len(calls) >= 20
    for method, template in calls:
        path = template.replace("{id}", ids.get(template.split("/")[1], ""))
        for headers in {}, bearer("wrong"), {"Authorization": FIRST_KEY}:
            refusal = stranger.request(method, path, headers=headers)
            problem(refusal, 401)
            assert refusal.headers["www-authenticate"] == "Bearer"
        body = {"name": "Bob's now"} if method == "patch" else STATE
        reply = stranger.request(method, path, headers=bob, json=body)
        if path != template:
            problem(reply, 404)
        else:
            assert not [each for each in ids.values() if each in reply.text]

    assert stranger.get(f"/policies?job={job}", headers=bob).json()["items"] == []
    backtest = {
        "kind": "backtest",
        "data": {"dataset": "sample-us-factors"},
        "strategies": {"theirs": {"type": "policy", "policy": policy}},
    }
    sweep = {"kind": "sweep", "job": request, "vary": {"seed": [1]}}
    for body in request, backtest, sweep:
        assert (
            "None of your" in problem(stranger.post("/jobs", json=body, headers=bob), 422)["detail"]
        )
    derived = stranger.post("/datasets/derived", json={"datasets": [dataset]}, headers=bob)
    assert "None of your" in derived.json()["detail"]
    assert stranger.get(f"/jobs?dataset={dataset}", headers=bob).json()["items"] == []
    assert closed.http.get(f"/jobs/{job}/results").status_code == 200
    assert all(stranger.get(path).status_code == 200 for path in [*PUBLIC, "/docs"])


def test_a_key_ends_at_once_and_its_successor_sees_its_data(closed, stranger, home):
    old = new_key(home, "ann")
    made = stranger.post(
        "/datasets?periods_per_year=12", json={"returns": {"a": [0.01, 0.02]}}, headers=bearer(old)
    )
    path = made.headers["location"]
    assert "has a key already" in command(home, "keys", "create", "ann").stderr
    assert command(home, "keys", "revoke", "ann").returncode == 0
    problem(stranger.get(path, headers=bearer(old)), 401)
    assert re.search(r"ann\t.*\trevoked", command(home, "keys", "list").stdout)
    new = new_key(home, "ann")
    assert stranger.get(path, headers=bearer(new)).status_code == 200

    written = b"".join(file.read_bytes() for file in home.iterdir() if file.is_file())
    assert not [key for key in (old, new, FIRST_KEY) if key.encode() in written]
    assert log_entries(home / "serve.log")


def test_a_key_past_its_rate_is_told_to_wait_and_slows_no_other(closed, stranger, home):
    eager = bearer(new_key(home, "eager"))
    replies = (stranger.get("/jobs/none", headers=eager) for _ in range(20_000))
    served, refusal = next(each for each in enumerate(replies) if each[1].status_code != 404)
    assert served >= 300
    assert "30 requests a second" in problem(refusal, 429)["detail"]
    assert refusal.headers["retry-after"] == "1"
    assert closed.http.get("/jobs").status_code == 200


def test_a_first_key_closes_a_running_service_for_good(tmp_path, upload):
    with local_server(tmp_path) as server:
        path = f"/datasets/{upload(server)['data']['dataset']}"
        key = new_key(tmp_path, "local")
        problem(server.http.get(path), 401)
        proxied = bearer(key) | {"Host": "outpace.example"}
        assert server.http.get(path, headers=proxied).status_code == 200
        command(tmp_path, "keys", "revoke", "local")
        problem(server.http.get(path), 401)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "there is no API key"),
        ({"OUTPACE_FIRST_KEY": "hunter2"}, "OUTPACE_FIRST_KEY"),
        ({"OUTPACE_DATABASE_URL": "postgresql://me:x@y:hunter2/db"}, "OUTPACE_DATABASE_URL"),
        ({"OUTPACE_DATABASE_URL": "postgresql://me:hunter2@127.0.0.1:{}/db"}, "Cannot use the"),
    ],
)
def test_a_refused_start_gives_the_cause_and_no_secret(tmp_path, settings, cause):
    filled = {name: text.format(spare_port()) for name, text in settings.items()}
    refusal = command(tmp_path, "serve", "--host", "0.0.0.0", **filled)
    assert refusal.returncode == 1
    assert cause in refusal.stderr
    assert "hunter2" not in refusal.stderr
    assert "Traceback" not in refusal.stderr
