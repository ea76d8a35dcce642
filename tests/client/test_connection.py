import subprocess
import sys
from types import SimpleNamespace

import httpx2
import pytest

from outpace.client import Client, JobFailedError, ServiceError, UnreachableError, connection
from outpace.client import client as client_module
from outpace.data.samples import EXAMPLE_JOB
from outpace.errors import InvalidRequestError, NotFoundError, OutpaceError, QueueFullError

JOB = dict.fromkeys(["stage", "parent", "error", "started_at", "finished_at"]) | {
    "id": "a1",
    "kind": "rcnn",
    "status": "queued",
    "progress": 0,
    "request": EXAMPLE_JOB,
    "created_at": "2020-01-01T00:00:00Z",
    "links": {},
}
CALLS = {
    "upload": lambda client: client.upload(b"a,b", values="returns"),
    "derive": lambda client: client.derive("a1", periods_per_year=1),
    "allocate": lambda client: client.allocate("a1", {"states": [{}]}),
}


def problem(status, slug, **headers):
    body = {"type": f"urn:outpace:{slug}", "title": "", "status": status, "detail": slug}
    return httpx2.Response(status, json=body, headers=headers)


def job(**fields):
    return httpx2.Response(200, json=JOB | fields)


@pytest.fixture
def clock(monkeypatch):
    """Time passes only in sleeps."""
    fake = SimpleNamespace(now=0, monotonic=lambda: fake.now)
    fake.sleep = lambda seconds: setattr(fake, "now", fake.now + seconds)
    for module in connection, client_module:
        monkeypatch.setattr(module, "time", fake)
    return fake


@pytest.fixture
def scripted(clock):
    """A client that gets these replies or errors in turn, and the last for ever."""

    def make(*script):
        sent = []

        def answer(request):
            sent.append(request)
            outcome = script[min(len(sent), len(script)) - 1]
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

        transport = httpx2.MockTransport(answer)
        return Client(http=httpx2.Client(base_url="http://mock", transport=transport)), sent

    return make


def test_a_submission_is_retried_under_one_key_after_the_asked_pause(scripted, clock):
    busy = problem(429, "too-many-requests", **{"Retry-After": "7"})
    client, sent = scripted(busy, httpx2.ReadError(""), httpx2.Response(502), job())
    assert client.submit(EXAMPLE_JOB).id == "a1"
    assert len({(each.headers["idempotency-key"], each.content) for each in sent}) == 1
    assert 7 < clock.now < 8
    client.submit(EXAMPLE_JOB)
    assert sent[-1].headers["idempotency-key"] != sent[0].headers["idempotency-key"]


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    "doubt", [httpx2.ReadTimeout(""), problem(503, "unavailable"), httpx2.Response(504)]
)
def test_a_write_with_no_key_is_retried_only_while_it_was_surely_not_done(scripted, call, doubt):
    client, sent = scripted(problem(429, "too-many-requests"), httpx2.ConnectError(""), doubt)
    with pytest.raises(UnreachableError, match="may have been stored"):
        call(client)
    assert len(sent) == 3


def test_a_full_queue_is_the_callers_to_decide(scripted):
    client, sent = scripted(problem(429, "queue-full", **{"Retry-After": "5"}))
    with pytest.raises(QueueFullError):
        client.submit(EXAMPLE_JOB)
    assert len(sent) == 1


def test_only_a_service_that_has_answered_is_waited_for(scripted, clock):
    down = httpx2.ConnectError("[Errno 111] Connection refused")
    with pytest.raises(ConnectionError, match=r"at http://mock \(Connection refused\)"):
        scripted(down)[0].job("a1")
    assert clock.now <= 2
    with pytest.raises(UnreachableError):
        scripted(job(), down)[0].wait("a1")
    assert 118 <= clock.now <= 122


def test_a_timeout_holds_while_the_service_is_down(scripted, clock):
    with pytest.raises(UnreachableError):
        scripted(job(), httpx2.ConnectError(""))[0].wait("a1", timeout=5)
    assert clock.now <= 5


def test_a_wait_is_paced_where_the_preference_is_ignored(scripted, clock):
    client, sent = scripted(job())
    with pytest.raises(TimeoutError, match="still queued"):
        client.wait("a1", timeout=10, progress=False)
    assert (clock.now, len(sent), sent[1].headers["prefer"]) == (10, 41, "wait=10")


def test_a_failed_job_raises_its_cause(scripted):
    client, _ = scripted(job(), job(status="failed", error=problem(422, "time-limit").json()))
    with pytest.raises(JobFailedError, match=r"a1 failed\. time-limit") as failure:
        client.wait("a1")
    assert failure.value.job.error.type == "urn:outpace:time-limit"


def test_lists_fetch_only_the_pages_that_are_needed(scripted):
    def page(cursor):
        return httpx2.Response(200, json={"items": [JOB] * 500, "next_cursor": cursor})

    client, sent = scripted(page("9"), page(None))
    assert len(list(client.jobs(status="queued"))) == 1000
    assert dict(sent[1].url.params) == {"status": "queued", "cursor": "9", "limit": "500"}
    client, sent = scripted(page("9"))
    assert (len(list(client.jobs(limit=500))), len(sent)) == (500, 1)


def test_new_fields_pass_and_a_strangers_reply_is_explained(scripted):
    assert scripted(job(novelty=1, request=EXAMPLE_JOB | {"novelty": 1}))[0].job("a1").id == "a1"
    with pytest.raises(OutpaceError, match="is Outpace"):
        scripted(httpx2.Response(200, text="<html>"))[0].job("a1")
    with pytest.raises(ServiceError, match="pointing to https://mock"):
        scripted(httpx2.Response(301, headers={"Location": "https://mock"}))[0].job("a1")


@pytest.mark.parametrize("id", ["", "..", "a1/cancel", "a1?with_allocations=true"])
def test_an_id_cannot_name_another_route(scripted, id):
    client, sent = scripted(job())
    with pytest.raises(NotFoundError):
        client.delete_job(id)
    assert not sent


def test_settings_come_from_the_environment_and_secrets_are_never_shown(monkeypatch):
    monkeypatch.setenv("OUTPACE_URL", "https://me:secret@mock.invalid/api/")
    monkeypatch.setenv("OUTPACE_API_KEY", "secret\r\n")
    assert repr(Client()) == "Client('https://mock.invalid/api')"
    assert connection.open_http(None, None).headers["authorization"] == "Bearer secret"
    for arguments in {"api_key": "sec\nret"}, {"url": "me:secret@mock.invalid"}:
        with pytest.raises(InvalidRequestError) as refusal:
            Client(**arguments)
        assert "sec" not in str(refusal.value)


def test_the_client_loads_no_numerics():
    code = (
        "import sys; from outpace import Client;"
        "print({'torch', 'numba', 'pandas'} & {*sys.modules});"
        "import outpace.client.frames; print({'torch', 'numba'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"set()"] * 2
