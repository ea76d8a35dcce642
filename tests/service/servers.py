"""PostgreSQL, Redis and the distributed mode, on spare ports so that none is shared."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
from sqlalchemy import make_url

from app.local_server import local_server, outpace_process, spare_port
from tests.service.waiting import eventually

PROGRAMS = "initdb", "postgres", "pgbouncer", "redis-server"


def program(name):
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    path = os.pathsep.join([os.environ["PATH"], *debian, "/usr/sbin"])
    return shutil.which(name, path=path)


@contextmanager
def running(command, **options):
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)  # The fast shutdown of both servers.


class Postgres:
    """An empty server with the superuser `user`, who has a password if one is given."""

    def __init__(self, stack, user="test", password=None, within=None):
        self._stack, self.port = stack, spare_port()
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=within)))
        self._options = {"user": "postgres" if os.geteuid() == 0 else None, "cwd": self._folder}
        if self._options["user"]:  # It refuses to run as root.
            shutil.chown(self._folder, "postgres")
        (self._folder / "password").write_text(password or "unused")
        command = [program("initdb"), "-D", "data", "-U", user, "-E", "UTF8", "--no-sync"]
        command += ["--pwfile", "password", "-A", "scram-sha-256" if password else "trust"]
        subprocess.run(command, check=True, capture_output=True, **self._options)
        self.url = f"postgresql://{user}:{password or 'unused'}@127.0.0.1:{self.port}"
        self.start()

    def start(self):
        command = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port)]
        self._process = self._stack.enter_context(running([*command, "-k", ""], **self._options))
        eventually(self.connect, psycopg.OperationalError).close()

    def crash(self):
        """With no checkpoint, so that the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def connect(self, database="postgres"):
        return psycopg.connect(f"{self.url}/{database}", autocommit=True)

    def new_database(self, name=None):
        name = name or f"test_{uuid.uuid4().hex}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"


class PgBouncer:
    """In transaction mode, with so few sessions that its clients keep swapping them."""

    def __init__(self, stack, database_url):
        self._stack, target, port = stack, make_url(database_url), spare_port()
        self.url = target.set(port=port).render_as_string(hide_password=False)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        self._options = {"user": "postgres" if os.geteuid() == 0 else None, "cwd": folder}
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={target.port} user={target.username}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n"
            "server_round_robin = 1\nserver_login_retry = 1\nquery_wait_timeout = 10\n"
        )
        self.start()

    def start(self):
        command = [program("pgbouncer"), "pgbouncer.ini"]
        self.process = self._stack.enter_context(running(command, **self._options))
        self._stack.callback(self.process.kill)  # It would wait for its clients.
        eventually(lambda: psycopg.connect(self.url), psycopg.OperationalError).close()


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

    def start_api(self, **settings):
        return self._stack.enter_context(local_server(self._home, **self.settings | settings))

    def start_worker(self, **settings):
        worker = outpace_process(self._home, ["worker"], self.settings | settings)
        return self._stack.enter_context(worker)
