"""Builds the CPU image without a Docker engine, and runs an API and a worker from it.

It takes minutes and about 15 GB of disk, so only `make image-test` runs it. All that it builds lies
in a temporary folder.
"""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import pytest

from app.local_server import LocalServer, spare_port
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_DEEP_JOB, EXAMPLE_JOB
from tests.service.waiting import eventually

ROOT = Path(__file__).parents[2]
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
USER = 10001

pytestmark = pytest.mark.timeout(3600)


class Container:
    """Built on a new Debian system, which stands in for the Python image of a registry."""

    def __init__(self, folder):
        self._buildah = ["buildah", "--storage-driver", "vfs"]
        self._buildah += ["--root", folder / "images", "--runroot", folder / "run"]
        base = folder / "base.tar"
        bootstrap = ["mmdebstrap", "--variant=minbase"]
        bootstrap += ["--include=python3-venv,python-is-python3,ca-certificates"]
        # So that pip trusts what this host trusts, such as a company's proxy.
        bootstrap += [f"--customize-hook=upload {CERTIFICATES} {CERTIFICATES}"]
        subprocess.run([*bootstrap, "bookworm", base], check=True)
        self._do("from", "--name", "empty", "scratch")
        self._do("add", "empty", base, "/")
        self._do("config", "--env", "PATH=/usr/sbin:/usr/bin", "empty")
        self._do("commit", "--rm", "empty", "localhost/base")

        build = ["build", "--isolation", "chroot", "--build-arg", "BASE=localhost/base"]
        if wheels := os.environ.get("TORCH_WHEELS"):
            build += ["--volume", f"{Path(wheels).resolve()}:/wheels:ro"]
            build += ["--build-arg", "TORCH_SOURCE=--no-index --find-links /wheels"]
        self._do(*build, "--tag", "localhost/outpace", ROOT)
        self._do("images")
        self._do("from", "--name", "outpace", "localhost/outpace")

    def _do(self, *arguments):
        subprocess.run([*self._buildah, *arguments], check=True)

    def command(self, words, settings=()):
        environment = [f"--env={name}={text}" for name, text in dict(settings).items()]
        return [
            *self._buildah,
            "run",
            "--isolation",
            "chroot",
            *environment,
            "outpace",
            "--",
            *words,
        ]


@pytest.fixture(scope="module")
def container():
    if os.geteuid() or not all(map(shutil.which, ["buildah", "mmdebstrap"])):
        pytest.fail("Needs root, and the programs buildah and mmdebstrap")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Container(Path(folder))


@contextmanager
def serving(command):
    """Stops it as an engine would, by a signal to the command and not to buildah's helpers."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as outer:
        try:
            yield outer
        finally:
            with suppress(psutil.NoSuchProcess):
                family = psutil.Process(outer.pid).children(recursive=True)
                inside = (each for each in family if "/opt/outpace/" in each.cmdline()[0])
                next(inside, outer).terminate()


def test_an_api_and_a_worker_run_each_kind_of_job(container, cluster):
    def output(*words):
        return subprocess.check_output(container.command(words), text=True)

    kernels = "find", "/var/cache/outpace", "-name", "*.nbc", "-printf", "%p %T@\\n"
    compiled = sorted(output(*kernels).splitlines())
    assert compiled
    assert output("id", "-u") == f"{USER}\n"

    cluster.start_redis()
    port, key = spare_port(), os.urandom(24).hex()
    settings = cluster.settings | {"OUTPACE_FIRST_KEY": key}
    serve = ["outpace", "serve", "--port", str(port)]
    with ExitStack() as stack:
        api = stack.enter_context(serving(container.command(serve, settings)))
        http = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
        eventually(lambda: http.get("/ready").is_success, httpx2.TransportError, seconds=600)
        stack.callback(http.close)
        worker = stack.enter_context(serving(container.command(["outpace", "worker"], settings)))
        assert http.get("/jobs").status_code == 401
        http.headers["Authorization"] = f"Bearer {key}"
        server = LocalServer(http, api)

        trained = server.run(EXAMPLE_JOB)
        assert trained["resampled"]["objective"] < trained["resampled"]["constant_mix_objective"]
        state = {"time": 1, "wealth": 99, "benchmark_wealth": 101}
        reply = http.post(f"/policies/{trained['policy']}/allocations", json={"states": [state]})
        assert sum(reply.json()["allocations"][0]["weights"].values()) == pytest.approx(1)
        sweep = {"kind": "sweep", "job": EXAMPLE_JOB, "vary": {"seed": [1]}}
        for request in EXAMPLE_BACKTEST, EXAMPLE_DEEP_JOB, sweep:
            assert server.run(request)["kind"] == request["kind"]
        for job in http.get("/jobs").json()["items"]:
            assert "<html" in http.get(job["links"]["report"]).raise_for_status().text
        subprocess.run(container.command(["outpace", "worker", "--check"], settings), check=True)
    assert worker.returncode == 0
    assert sorted(output(*kernels).splitlines()) == compiled, "The image's kernels were not used"
