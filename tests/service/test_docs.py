"""Every code block of the README and the docs, page by page and in order, against a real server.

A block that cannot run here follows a comment, `<!-- not run: why -->`.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from outpace.data.samples import EXAMPLE_JOB

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
BRIEFLY = {"training": {"steps": 20}, "scenarios": {"train_paths": 1000, "test_paths": 500}}


class Reader:
    """Someone who tries a page's blocks in one shell and one notebook."""

    def __init__(self, server):
        self._server, self._names, self._shell = server, {}, dict(os.environ)
        # The policy that a page may take for granted: the README's.
        self._policy = server.run(EXAMPLE_JOB | BRIEFLY)["policy"]

    def sh(self, text):
        script = f"set -aeo pipefail\n{text}\nenv -0 > .shell"
        done = subprocess.run(
            ["bash", "-c", script], env=self._shell, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert "urn:outpace" not in done.stdout
        self._shell = dict(
            each.split("=", 1) for each in Path(".shell").read_text().split("\0")[:-1]
        )

    def python(self, text):
        exec(text, self._names)

    def json(self, text):
        if text.startswith('"'):  # Some fields of an rcnn job.
            self._server.run(EXAMPLE_JOB | BRIEFLY | self._fields(json.loads(f"{{{text}}}")))
        elif "kind" in (body := json.loads(text)):
            self._server.run(body)
        elif "states" in body:
            self._post(f"/policies/{self._policy}/allocations", json=body)
        else:
            self._post("/datasets/derived", json=body)

    def _fields(self, given):
        return given | {"data": {}, "benchmark": {"stock": 1}} if "scenarios" in given else given

    def _post(self, path, **body):
        reply = self._server.http.post(path, **body)
        assert reply.is_success, reply.text


def save_downloads(history):
    """The files that the pages take their reader to have. They start on different dates."""
    history.to_csv("returns.csv")
    for late, (ticker, column) in enumerate(zip(["SPY", "AGG", "IBB"], history, strict=True)):
        prices = (100 * (1 + history[column]).cumprod()).round(6).iloc[6 * late :]
        columns = dict.fromkeys(["Open", "High", "Low", "Close", "Adj Close"], prices)
        pd.DataFrame(columns).assign(Volume=1000).to_csv(f"{ticker}.csv", index_label="Date")


def blocks_of(page):
    return [(kind, text) for skip, kind, text in BLOCK.findall(page.read_text()) if not skip]


@pytest.mark.parametrize("page", [*filter(blocks_of, PAGES)], ids=lambda page: page.name)
def test_a_pages_examples_run(page, server, server_home, history, tmp_path, monkeypatch):
    address = server.http.base_url.netloc.decode()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OUTPACE_URL", f"http://{address}")
    monkeypatch.setenv("OUTPACE_HOME", str(server_home))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    save_downloads(history)
    reader = Reader(server)
    for kind, text in blocks_of(page):
        getattr(reader, kind)(text.replace("localhost:8000", address))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]

    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
