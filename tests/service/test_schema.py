"""schemathesis against the OpenAPI document. `FUZZ_EXAMPLES=300` makes it a long search."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from outpace.data.samples import EXAMPLE_BACKTEST

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "10"))
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)

# Random ids would only ever meet 404, so all but the deletions are given real ones.
CONFIG = """
[[operations]]
include-path-regex = "^/jobs/"
exclude-method = "DELETE"
parameters = {{ "path.id" = "{job}" }}

[[operations]]
include-path-regex = "^/policies/"
parameters = {{ "path.id" = "{policy}" }}

[[operations]]
include-path-regex = "^/datasets/"
exclude-method = "DELETE"
parameters = {{ "path.id" = "sample-us-factors" }}
"""


@pytest.mark.timeout(300 + 5 * EXAMPLES)
def test_no_request_gives_a_server_error_or_a_reply_outside_the_document(server, tmp_path, upload):
    policy = server.run(upload(server))["policy"]
    job = server.http.post("/jobs", json=EXAMPLE_BACKTEST).json()["id"]
    server.wait(job)
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(job=job, policy=policy))
    command = [Path(sys.executable).with_name("schemathesis"), "run"]
    command += [f"{server.http.base_url}/openapi.json", "--checks", CHECKS, "--seed", "1"]
    command += ["--max-examples", str(EXAMPLES), "--request-timeout", "90"]
    command += ["--phases", "examples,fuzzing" + ",coverage" * (EXAMPLES > 10)]
    command += ["--suppress-health-check", "all"]
    search = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    for status in "queued", "running":
        for each in server.http.get("/jobs", params={"status": status, "limit": 500}).json()[
            "items"
        ]:
            server.http.post(f"/jobs/{each['id']}/cancel")
    print(search.stdout)
    assert search.returncode == 0, search.stderr
