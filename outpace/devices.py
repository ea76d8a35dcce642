"""Whether a job trains on the CPU or the GPU. Only a look at the GPU itself imports torch."""

import logging
from functools import cache
from importlib.util import find_spec

from outpace.errors import InvalidRequestError
from outpace.specs.backtest import BacktestRequest
from outpace.specs.base import Processor
from outpace.specs.deep import DeepRequest
from outpace.specs.kinds import JobRequest
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.sweep import SweepRequest

log = logging.getLogger(__name__)

TEST_PATHS_PER_TRAINING_STEP = 5000
"""From here on, testing is most of an `rcnn` job on the CPU. Only testing fills a card."""
FEWEST_TEST_PATHS = 1_000_000
CALIBRATION_RETURNS = 1_000_000
"""Stocks times rows. From here on, a step of the autoencoders outlasts its launches."""


def gains_from_gpu(request: JobRequest) -> bool:
    """Whether `auto` should take a GPU for a request whose defaults are filled in.

    No card has been timed, so the answer is yes only where wide, parallel work rules the job.
    """
    if isinstance(request, SweepRequest):
        return gains_from_gpu(request.job)
    if isinstance(request, RcnnRequest):
        enough = max(TEST_PATHS_PER_TRAINING_STEP * request.training.steps, FEWEST_TEST_PATHS)
        return request.scenarios.test_paths >= enough
    if isinstance(request, DeepRequest) and request.market_map.type == "autoencoder":
        returns = len(request.data.assets or []) * (request.calibration_periods or 0)
        return returns >= CALIBRATION_RETURNS
    return False


def needs_gpu(request: JobRequest) -> bool:
    """Whether the request, or a job inside it, says `cuda`."""
    if isinstance(request, SweepRequest):
        return needs_gpu(request.job)
    if isinstance(request, BacktestRequest):
        return any(map(needs_gpu, request.refitted_jobs))
    return request.device == "cuda"


def settle_device(request: RcnnRequest | DeepRequest) -> Processor:
    """Where `request` runs in this process."""
    if request.device == "cuda" and (fault := gpu_fault()):
        raise InvalidRequestError(f"{fault} Use the device auto or cpu.", "/device")
    wanted = request.device == "cuda" or (request.device == "auto" and gains_from_gpu(request))
    return "cuda" if wanted and not gpu_fault() else "cpu"


@cache
def gpu_fault() -> str | None:
    """Why this process cannot use a GPU; None if a small rollout there agrees with the CPU's."""
    import torch

    if not torch.backends.cuda.is_built():
        return "No GPU can be used, because this build of torch has no CUDA."
    if not torch.cuda.is_available():
        return "No GPU was found."
    if not find_spec("numba_cuda"):
        return "The GPU needs the package numba-cuda, from Outpace's cuda extra."
    from outpace.rcnn.parity import disagreement

    try:
        fault = disagreement("cuda")
    except Exception as error:  # A driver, a compiler or a card can fail in any way.
        log.exception("The GPU failed its check")
        return f"The GPU failed its check with {type(error).__name__}; the log has the cause."
    return fault and f"The GPU disagrees with the CPU on {fault}."
