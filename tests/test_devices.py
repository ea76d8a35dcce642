"""The choice between the CPU and the GPU."""

import subprocess
import sys

import pytest

import outpace
from outpace import devices
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_DEEP_JOB, EXAMPLE_JOB
from outpace.errors import InvalidRequestError
from outpace.jobs import kinds
from outpace.specs.kinds import JobRequest
from outpace.specs.parsing import parse

MANY_PATHS = EXAMPLE_JOB | {"scenarios": {"test_paths": 10**7}}
WIDE = EXAMPLE_DEEP_JOB | {
    "data": {"assets": [f"s{stock}" for stock in range(2000)]},
    "calibration_periods": 1000,
}


def swept(job):
    return {"kind": "sweep", "job": job, "vary": {"objective.beta": [0.01]}}


def refitted(job):
    strategy = {"type": "walk_forward", "job": job | {"data": {}}}
    return EXAMPLE_BACKTEST | {"strategies": {"refitted": strategy}}


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(devices, "gpu_fault", lambda: "No GPU was found.")


def test_auto_wants_a_gpu_only_for_wide_work():
    brief = EXAMPLE_JOB | {"training": {"steps": 20}}
    small = EXAMPLE_JOB, brief, EXAMPLE_DEEP_JOB, EXAMPLE_BACKTEST, swept(EXAMPLE_JOB)
    assert not any(kinds.gains_from_gpu(parse(JobRequest, job)) for job in small)
    large = MANY_PATHS, WIDE, swept(MANY_PATHS)
    assert all(kinds.gains_from_gpu(parse(JobRequest, job)) for job in large)


@pytest.mark.parametrize("wrap", [dict, swept, refitted])
@pytest.mark.parametrize("device", ["auto", "cpu", "cuda"])
def test_a_job_inside_another_can_need_the_gpu(wrap, device):
    request = parse(JobRequest, wrap(EXAMPLE_JOB | {"device": device}))
    assert kinds.needs_gpu(request) == (device == "cuda")


@pytest.mark.parametrize("job", [EXAMPLE_JOB, EXAMPLE_DEEP_JOB])
def test_cuda_without_a_gpu_is_refused(job, no_gpu):
    with pytest.raises(InvalidRequestError, match="No GPU") as refusal:
        outpace.run(job | {"device": "cuda"})
    assert [error.pointer for error in refusal.value.errors] == ["/device"]


def test_auto_without_a_gpu_takes_the_cpu(no_gpu):
    assert devices.settle_device("auto", gains_from_gpu=True) == "cpu"


def test_what_the_api_calls_does_not_import_torch():
    program = (
        "import sys, outpace.devices, outpace.jobs.warm_up; outpace.jobs.warm_up.warm_up_api(); "
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
