"""The benchmarks take too long to run here, but they must not fall behind the code."""

import ast
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

SCRIPTS = sorted((Path(__file__).parents[1] / "benchmarks").glob("[a-z]*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_what_it_imports_from_the_project_exists(script):
    """Its peers, such as JAX, need not be installed."""
    for node in ast.walk(ast.parse(script.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("outpace", "app", "tests")):
            module = import_module(node.module)
            for name in (each.name for each in node.names):
                assert hasattr(module, name) or resolve_name(f"{node.module}.{name}")
