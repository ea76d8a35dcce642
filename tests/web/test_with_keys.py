"""A key closes the shared server for good, so this file comes last."""

import json
import time

import pytest
from playwright.sync_api import expect

from app.settings import Settings
from app.store import keys
from app.store.database import open_for_command
from tests.web.visitor import JOB_MS


@pytest.fixture(scope="module")
def key(server, home):
    database = open_for_command(Settings(home=home, database_url=None).database)
    with database.begin() as session:
        key = keys.create(session, "ann")
    time.sleep(keys.REREAD_SECONDS)
    server.http.headers["Authorization"] = f"Bearer {key}"
    return key


def sign_in(user, key):
    user.field("API key").fill(key)
    user.press("Sign in")


def test_the_page_asks_for_a_key_and_never_puts_it_in_an_address(key, user):
    addresses = []
    user.page.on("request", lambda request: addresses.append(request.url))
    sign_in(user, "wrong")
    user.is_told("API key", "unknown or revoked")
    sign_in(user, key)
    user.follow("US market")
    user.follow("Run a backtest")
    user.press("Start")
    user.report()
    assert any(each.endswith("/report") for each in addresses)
    assert not any(key in each for each in addresses)
    assert user.page.frames[1].evaluate("origin") == "null"
    user.press("Sign out")
    user.sees("This service needs an API key")
    user.was_refused(401, 401, 401)


def test_a_running_job_shows_its_progress_and_can_be_cancelled(key, user, server):
    sign_in(user, key)
    user.follow("US market")
    user.follow("Train a policy")
    user.press("Edit as JSON")
    request = json.loads(user.field("Request").input_value())
    user.field("Request").fill(json.dumps(request | {"training": {"step": 5}}))
    user.press("Start")
    user.is_told("Request", "/training/step: Unknown field")
    user.was_refused(401, 422)
    user.field("Request").fill(json.dumps(request | {"training": {"steps": 100_000}}))
    user.press("Start")
    user.sees("Training loss", JOB_MS)
    job = user.job(server)
    assert server.http.get(job["links"]["report"]).status_code == 202
    user.press("Cancel")
    user.sees("The job was cancelled")
    assert server.http.get(job["links"]["report"]).status_code == 409
    user.follow("Change and run again")
    assert json.loads(user.field("Request").input_value())["seed"] == job["request"]["seed"]
    user.follow("Jobs")
    expect(user.page.locator(".listing tbody tr").first).to_contain_text("Cancelled")
    user.fits_a_phone()
