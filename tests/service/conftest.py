from contextlib import ExitStack

import pytest

from app.local_server import local_server
from tests.conftest import unavailable
from tests.service.servers import PROGRAMS, Cluster, Postgres, program


@pytest.fixture(scope="session")
def postgres():
    if not all(map(program, PROGRAMS)):
        unavailable(f"Needs the programs {', '.join(PROGRAMS)}")
    with ExitStack() as stack:
        yield Postgres(stack)


@pytest.fixture
def postgres_url(postgres):
    """An empty database."""
    return postgres.new_database()


@pytest.fixture
def cluster(tmp_path, postgres_url):
    with ExitStack() as stack:
        yield Cluster(tmp_path, postgres_url, stack)


@pytest.fixture(scope="session")
def server_home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="session")
def server(server_home):
    """The embedded mode, shared by the tests that do it no harm."""
    with local_server(server_home, OUTPACE_MAX_BODY_BYTES="1000000") as started:
        yield started


@pytest.fixture
def upload(history, quick_job):
    """Uploads `history` to a server, and returns `quick_job` pointed at it."""

    def to(server):
        reply = server.http.post("/datasets?values=returns", content=history.to_csv())
        return quick_job | {"data": {"dataset": reply.json()["id"]}}

    return to
