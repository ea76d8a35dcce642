import pytest


def test_the_api_docs_work_offline(visit, server):
    reader = visit(server.http.base_url.join("/docs"))
    reader.sees("Get Report")


@pytest.mark.parametrize("path", ["/", "/docs", "/static/index.html"])
def test_no_page_may_run_inline_scripts_or_reach_another_site(server, path):
    header = server.http.get(path).headers["content-security-policy"]
    policy = {name: sources for name, *sources in map(str.split, header.split(";"))}
    assert policy["default-src"] == policy["frame-ancestors"] == ["'none'"]
    assert policy["connect-src"] == ["'self'"]
    assert all(each == "'self'" or each.startswith("'sha256-") for each in policy["script-src"])
