"""The Celery worker's slots, and Redis over TLS."""

import socket
import subprocess
from contextlib import closing

import pytest
from kombu.exceptions import OperationalError
from pydantic import ValidationError
from redis.exceptions import ConnectionError as RedisConnectionError

from app.background.wakers import Broker
from app.local_server import spare_port
from app.settings import Settings
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_JOB
from tests.service.servers import program, running
from tests.service.waiting import eventually, log_entries, start_job

SPAWN = """
import billiard, multiprocessing
for module in billiard, multiprocessing:
    module.set_start_method("spawn", force=True)
"""


def certificate(folder, name):
    """Self-signed, so that it is its own authority."""
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", f"{name}.key", "-out", name]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / name


@pytest.fixture
def secure_redis(tmp_path, postgres):
    """Its port, and its certificate."""
    port, own = spare_port(), certificate(tmp_path, "own")
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", "0", "--save", ""]
    command += ["--tls-port", str(port), "--tls-auth-clients", "no"]
    with running([*command, "--tls-cert-file", own, "--tls-key-file", f"{own}.key"], cwd=tmp_path):
        eventually(lambda: socket.create_connection(("127.0.0.1", port)), OSError).close()
        yield port, own


def wake(url):
    with closing(Broker(url)) as broker:
        broker.wake({"cpu": 1})


def test_rediss_verifies_the_certificate_and_the_name(secure_redis, tmp_path):
    port, own = secure_redis
    url, other = f"rediss://127.0.0.1:{port}", certificate(tmp_path, "other")
    # Each has its own database, or Celery would share one connection among them.
    wake(f"{url}/0?ssl_ca_certs={own}")
    wake(f"{url}/1?ssl_cert_reqs=none")
    misnamed = f"rediss://localhost:{port}/2?ssl_ca_certs={own}"
    for refused in f"{url}/3", f"{url}/4?ssl_ca_certs={other}", misnamed:
        with pytest.raises((OperationalError, RedisConnectionError), match="VERIFY_FAILED"):
            wake(refused)
    with pytest.raises(ValidationError, match="required or none"):
        Settings(broker_url=f"{url}?ssl_cert_reqs=Required")


def test_two_slots_run_two_jobs_over_tls_under_spawn(secure_redis, cluster, tmp_path, monkeypatch):
    port, own = secure_redis
    cluster.settings["OUTPACE_BROKER_URL"] = f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={own}"
    (tmp_path / "sitecustomize.py").write_text(SPAWN)
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
        worker = cluster.start_worker(OUTPACE_WORKER_SLOTS="2")
    api = cluster.start_api()
    endless = start_job(api, EXAMPLE_JOB | {"training": {"steps": 100_000}})
    for _ in range(3):
        assert api.run(EXAMPLE_BACKTEST)["kind"] == "backtest"
    assert 'outpace_workers{queue="cpu"} 2.0' in api.http.get("/metrics").text
    worker.terminate()
    assert worker.wait() == 0
    said = [each["message"] for each in log_entries(tmp_path / "worker.log")]
    assert f"Job {endless} was handed back" in said
