from importlib.util import find_spec

import pytest
import torch

from outpace import devices
from tests.conftest import unavailable
from tests.gpu.tensors import pretend_cuda

HAS_CARD = torch.cuda.is_available()


def pytest_report_header():
    return f"GPU: {torch.cuda.get_device_name() if HAS_CARD else 'none, so it is simulated'}"


@pytest.fixture(scope="session")
def driver():
    if not find_spec("numba_cuda"):
        unavailable("Needs numba-cuda, from the dev or the cuda extra")
    from tests.gpu.driver import Driver

    return Driver()


@pytest.fixture
def simulator(driver, monkeypatch):
    """Makes the device `cuda` usable without a card."""
    if HAS_CARD:
        pytest.skip("The real GPU is in use")
    driver.install(monkeypatch)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    devices.gpu_fault.cache_clear()
    with pretend_cuda():
        yield driver
    devices.gpu_fault.cache_clear()


@pytest.fixture
def gpu(request):
    """The card if there is one, or else the simulator."""
    if not HAS_CARD:
        request.getfixturevalue("simulator")
