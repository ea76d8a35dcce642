"""PostgreSQL, Redis and the distributed mode, on spare ports so that none is shared."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from app.local_server import local_server, outpace_process, spare_port
from tests.service.waiting import eventually

PROGRAMS = "initdb", "postgres", "redis-server"


def program(name):
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    path = os.pathsep.join([os.environ["PATH"], *debian])
    return shutil.which(name, path=path)


@contextmanager
def running(command, **options):
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(2)  # The fast shutdown of both servers.


@contextmanager
def postgres_server():
    initdb, server, port = program("initdb"), program("postgres"), spare_port()
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder}
        initialise = [initdb, "-D", folder, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initialise, check=True, capture_output=True, **options)
        with running(
            [server, "-D", folder, "-h", "127.0.0.1", "-p", str(port), "-k", ""], **options
        ):
            url = f"postgresql://test@127.0.0.1:{port}"
            eventually(lambda: psycopg.connect(f"{url}/postgres"), psycopg.OperationalError).close()
            yield url


class Cluster:
    """The parts of the distributed mode, each started when a test says so."""

    def __init__(self, home, database_url, stack):
        self._home, self._stack, self._port = home, stack, spare_port()
        self._redis = program("redis-server")
        self.settings = {
            "OUTPACE_DATABASE_URL": database_url,
            "OUTPACE_BROKER_URL": f"redis://127.0.0.1:{self._port}/0",
        }

    def start_redis(self):
        command = [self._redis, "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        return self._stack.enter_context(running(command, cwd=self._home))

    def start_api(self):
        return self._stack.enter_context(local_server(self._home, **self.settings))

    def start_worker(self, **settings):
        worker = outpace_process(self._home, ["worker"], self.settings | settings)
        return self._stack.enter_context(worker)
