"""What a quick command is spared: slow imports, and the cycle collector."""

import gc
import os
import re
import subprocess
import sys

import pytest

from outpace.errors import InvalidRequestError
from outpace.specs.parsing import in_bulk, parse
from outpace.specs.policies import AllocationRequest

BACKTEST = """
import numpy, outpace, pandas
mix = {"type": "constant", "weights": {"a": 1}}
mode = {"type": "bootstrap", "paths": 100, "horizon_years": 1, "block_size": 2}
job = {"kind": "backtest", "strategies": {"mix": mix}, "mode": mode}
history = pandas.DataFrame({"a": numpy.linspace(-0.02, 0.03, 36)})
outpace.run(job, history, periods_per_year=12)
"""


@pytest.mark.parametrize(
    ("program", "spared"),
    [
        (BACKTEST, {"torch", "arch"}),
        ("import app.cli.result_tables, outpace.report.backtest", {"pandas", "numba", "torch"}),
        ("import outpace.jobs.warm_up as w; w.warm_up_kernels()", {"arch"}),
    ],
    ids=["a backtest", "printing its result", "the runner's start"],
)
def test_it_loads_no_library_that_it_does_not_use(program, spared):
    listing = f"{program}\nimport sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", listing], text=True)
    assert not spared & set(loaded.split())


def test_idle_threads_are_told_how_long_to_spin_before_openmp_loads():
    environment = {name: each for name, each in os.environ.items() if "OMP_" not in name}
    report = subprocess.check_output(
        [sys.executable, "-c", "import outpace.jobs.warm_up as w; w.warm_up()"],
        env=environment | {"OMP_DISPLAY_ENV": "verbose"},
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert set(re.findall(r"GOMP_SPINCOUNT = '(\d+)'", report)) == {"3000"}


def test_the_collector_is_left_as_it_was_found():
    with in_bulk():
        parse(AllocationRequest, {"states": [{}]})
        assert not gc.isenabled()
    with pytest.raises(InvalidRequestError):
        parse(AllocationRequest, {"states": []})
    assert gc.isenabled()
