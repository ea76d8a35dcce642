"""The wheel, installed where nothing of the checkout can be imported."""

import ast
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import httpx2
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from app.local_server import spare_port
from outpace.client import Client, UnreachableError
from outpace.data.samples import EXAMPLE_JOB
from tests.service.waiting import eventually

CHECKOUT = Path(__file__).parent.parent
PACKAGES = "outpace", "app", "worker", "migrations"


def install(folder, environment):
    """Into an environment that borrows this one's libraries, but not its link to the checkout."""

    def run(*command):
        return subprocess.check_output(command, cwd=folder, env=environment, text=True)

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", CHECKOUT)
    (wheel,) = folder.glob("*.whl")
    venv.create(folder / "venv", symlinks=True)
    python = folder / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel)
    (site,) = folder.glob("venv/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    modules = ", ".join(PACKAGES)
    code = (
        f"import sys, {modules}; print(*(m.__path__[0] for m in ({modules})), *sys.path, sep='\\n')"
    )
    places = [Path(each) for each in run(python, "-P", "-c", code).splitlines()]
    assert places[: len(PACKAGES)] == [site / name for name in PACKAGES]
    assert CHECKOUT not in places
    # Compiling would take most of a minute. numba uses these only for the very same source.
    for kernel in (CHECKOUT / "outpace").rglob("*.nb[ic]"):
        shutil.copy(kernel, site / kernel.parent.relative_to(CHECKOUT))
    return wheel, folder / "venv/bin/outpace"


def test_the_installed_wheel_serves_the_main_job(tmp_path):
    environment = {
        name: text
        for name, text in os.environ.items()
        if not name.startswith(("OUTPACE", "PYTHON"))
    }
    wheel, outpace = install(tmp_path, environment)
    sources = {
        path.relative_to(CHECKOUT).as_posix()
        for name in PACKAGES
        for path in (CHECKOUT / name).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert sources <= set(zipfile.ZipFile(wheel).namelist())

    port = spare_port()
    url = f"http://127.0.0.1:{port}"
    environment |= {"OUTPACE_HOME": str(tmp_path / "home"), "OUTPACE_URL": url}
    here = {"cwd": tmp_path, "env": environment}
    (tmp_path / "job.json").write_text(json.dumps(EXAMPLE_JOB))
    with subprocess.Popen([outpace, "serve", "--port", str(port)], **here) as server:
        try:
            eventually(lambda: Client(url, "").dataset("sample-sp500"), UnreachableError)
            submit = [outpace, "submit", "job.json", "--json", "--report", "report.html"]
            result = json.loads(subprocess.check_output(submit, **here))
            page = httpx2.get(url, trust_env=False)
        finally:
            server.terminate()
    assert result["resampled"]["objective"] < result["resampled"]["constant_mix_objective"]
    assert "130/30" in (tmp_path / "report.html").read_text("utf-8")
    assert "<html" in page.text


def test_every_imported_package_is_declared():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    declared = {canonicalize_name(Requirement(each).name) for each in project["dependencies"]}
    imported = set()
    for path in (path for name in PACKAGES for path in (CHECKOUT / name).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {each.name.partition(".")[0] for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    homes = packages_distributions()
    foreign = imported - sys.stdlib_module_names - set(PACKAGES)
    assert [
        each for each in foreign if declared.isdisjoint(map(canonicalize_name, homes[each]))
    ] == []
