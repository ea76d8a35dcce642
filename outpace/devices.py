"""Whether a job trains on the CPU or the GPU. Only a look at the GPU itself imports torch."""

import logging
from functools import cache
from importlib.util import find_spec

from outpace.errors import InvalidRequestError
from outpace.specs.base import Device, Processor

log = logging.getLogger(__name__)


def settle_device(asked: Device, gains_from_gpu: bool) -> Processor:
    """Where a job runs in this process, given its request's `device`."""
    if asked == "cuda" and (fault := gpu_fault()):
        raise InvalidRequestError(f"{fault} Use the device auto or cpu.", "/device")
    wanted = asked == "cuda" or (asked == "auto" and gains_from_gpu)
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
