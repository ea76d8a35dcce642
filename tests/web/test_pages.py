import pytest

from app.local_server import local_server

KEY = "a-key-for-this-test-alone-0123456789"


def test_with_keys_the_page_asks_for_one_and_never_puts_it_in_an_address(visit, tmp_path):
    with local_server(tmp_path, OUTPACE_FIRST_KEY=KEY) as server:
        user, addresses = visit(server.http.base_url), []
        user.page.on("request", lambda request: addresses.append(request.url))
        user.field("API key").fill("wrong")
        user.press("Sign in")
        user.is_told("API key", "unknown or revoked")
        user.field("API key").fill(KEY)
        user.press("Sign in")
        user.follow("US market")
        user.follow("Run a backtest")
        user.press("Start")
        user.report()
        assert any(each.endswith("/events") for each in addresses)
        assert not any(KEY in each for each in addresses)
        assert user.page.frames[1].evaluate("origin") == "null"
        user.fits_a_phone()
        user.press("Sign out")
        user.sees("This service needs an API key")
        user.was_refused(401, 401, 401)


def test_the_api_docs_work_offline(visit, server):
    reader = visit(server.http.base_url.join("/docs"))
    reader.page.get_by_text("Submit Job").click()
    reader.sees("sample-us-factors")


@pytest.mark.parametrize("path", ["/", "/docs", "/static/index.html"])
def test_no_page_may_run_inline_scripts_or_reach_another_site(server, path):
    header = server.http.get(path).headers["content-security-policy"]
    policy = {name: sources for name, *sources in map(str.split, header.split(";"))}
    assert policy["default-src"] == policy["frame-ancestors"] == ["'none'"]
    assert policy["connect-src"] == ["'self'"]
    assert all(each == "'self'" or each.startswith("'sha256-") for each in policy["script-src"])
