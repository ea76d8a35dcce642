"""The compose file, checked by docker-compose and then run as local processes from empty state."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest
import yaml

from app.local_server import LocalServer, spare_port
from outpace.data.samples import EXAMPLE_BACKTEST
from tests.conftest import unavailable
from tests.service.servers import Postgres, program, running
from tests.service.waiting import eventually

ROOT = Path(__file__).parents[2]


def config(folder):
    if not shutil.which("docker-compose"):
        unavailable("Needs the program docker-compose")
    for name in "docker-compose.yml", "Dockerfile", "Makefile":
        shutil.copy(ROOT / name, folder)
    command = ["docker-compose", "--profile", "gpu", "config"]
    environment = {"PATH": os.environ["PATH"]}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def generate_secrets(folder):
    subprocess.run(["make", "-s", "-f", ROOT / "Makefile", ".env"], cwd=folder, check=True)
    return dict(line.split("=") for line in (folder / ".env").read_text().split())


def test_there_is_no_default_secret(tmp_path):
    refusal = config(tmp_path)
    assert refusal.returncode != 0
    assert "make up" in refusal.stderr
    secrets = generate_secrets(tmp_path)
    assert len({each for each in secrets.values() if len(each) == 48}) == 3
    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0
    assert generate_secrets(tmp_path) == secrets


@pytest.mark.usefixtures("postgres")
def test_the_stack_runs_a_job_and_its_backup_restores(tmp_path):
    secrets = generate_secrets(tmp_path)
    services = yaml.safe_load(config(tmp_path).stdout)["services"]
    assert [name for name, each in services.items() if "ports" in each] == ["api"]
    assert services["gpu-worker"]["environment"]["OUTPACE_QUEUES"] == "gpu"

    with ExitStack() as stack:
        given = services["postgres"]["environment"]  # The image's entry point does this.
        postgres = Postgres(stack, given["POSTGRES_USER"], given["POSTGRES_PASSWORD"])
        database = postgres.new_database(given["POSTGRES_DB"])
        ports = {"5432": postgres.port, "6379": spare_port(), "8000": spare_port()}

        def local(text):
            on_loopback = re.sub(r"(?<=@)(postgres|redis)|0\.0\.0\.0", "127.0.0.1", text)
            return re.sub(r"\b(5432|6379|8000)\b", lambda port: str(ports[port[0]]), on_loopback)

        def inside(name):
            folders = [Path(sys.executable).parent, Path(program("initdb")).parent]
            path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
            own = {key: local(each) for key, each in services[name]["environment"].items()}
            return {"env": os.environ | {"PATH": path} | own, "cwd": tmp_path}

        def is_healthy(name):
            check = map(local, services[name]["healthcheck"]["test"][1:])
            return subprocess.run([*check], capture_output=True, **inside(name)).returncode == 0

        assert is_healthy("postgres")
        for name in "redis", "api", "worker":
            assert not is_healthy(name)
            command = [*map(local, services[name]["command"])]
            process = stack.enter_context(running(command, **inside(name)))
            eventually(lambda name=name: is_healthy(name))

        base = f"http://127.0.0.1:{ports['8000']}"
        http = stack.enter_context(httpx2.Client(base_url=base, timeout=120, trust_env=False))
        assert http.get("/jobs").status_code == 401
        http.headers["Authorization"] = f"Bearer {secrets['OUTPACE_API_KEY']}"
        assert LocalServer(http, process).run(EXAMPLE_BACKTEST)["kind"] == "backtest"

        dump = subprocess.check_output([program("pg_dump"), "--format=custom", database])
        (job,) = http.get("/jobs").json()["items"]
        result = http.get(job["links"]["results"]).content
        http.delete(job["links"]["self"]).raise_for_status()
        restore = [
            program("pg_restore"),
            "--clean",
            "--if-exists",
            "--single-transaction",
            "--dbname",
            database,
        ]
        subprocess.run(restore, input=dump, check=True)
        assert http.get(job["links"]["results"]).content == result
