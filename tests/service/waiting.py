import json
import time
from contextlib import suppress

import psutil


def eventually(check, *ignored, seconds=120):
    """The first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(*ignored):
            if value := check():
                return value
        time.sleep(0.03)
    raise AssertionError("Timed out")


def start_job(server, request):
    """Submits a job, and returns its id once it is under way."""
    job = server.http.post("/jobs", json=request).json()["id"]
    eventually(lambda: server.http.get(f"/jobs/{job}").json()["progress"] > 0)
    return job


def descendant(process, role):
    """The `embedded` or `runner` process under one that the test started."""
    children = psutil.Process(process.pid).children(recursive=True)
    return next(
        child for child in children if child.status() != "zombie" and role in child.cmdline()
    )


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def without_ids(result):
    return result | {"policy": None}


def problem(reply, status):
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == status
    return reply.json()


def log_entries(path):
    """Every line must be JSON, but for what Celery prints to standard output as it stops."""
    lines = path.read_text().split("\n")[:-1]
    return [json.loads(line) for line in lines if line and not line.startswith("worker: ")]
