import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from app.local_server import local_server
from tests.conftest import unavailable
from tests.web.visitor import Visitor

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
PATIENCE_MS = 30_000


# Not for the session: playwright keeps an event loop running, which other tests would trip over.
@pytest.fixture(scope="package")
def browser():
    if not (program := shutil.which("chromium")):
        unavailable("Needs the program chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="package")
def server(browser, home):
    with local_server(home) as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens an address. The test fails on any console error or request to anywhere else."""
    visitors = []

    def open_page(address):
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        page.set_default_timeout(PATIENCE_MS)
        visitors.append(Visitor(page, str(address)))
        return visitors[-1]

    yield open_page
    for each in visitors:
        each.page.context.close()
        assert each.faults == []


@pytest.fixture
def user(visit, server):
    return visit(server.http.base_url)
