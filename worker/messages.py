"""What a supervisor and its runner say to each other, over a private socket."""

from dataclasses import dataclass

from app.store.queue import Progressed, TrainedPolicy
from app.store.tables import Document
from outpace.specs.problem import Problem


@dataclass(frozen=True)
class Order:
    job_id: str
    request: Document
    dataset: bytes | None
    policies: dict[str, bytes]


@dataclass(frozen=True)
class Ready:
    """The runner has warmed up. `gpu_fault` is why it cannot use a GPU."""

    gpu_fault: str | None


@dataclass(frozen=True)
class Succeeded:
    result: str
    policies: list[TrainedPolicy]


@dataclass(frozen=True)
class Failed:
    problem: Problem


@dataclass(frozen=True)
class Died:
    """Never sent; it stands for a runner that ended without an answer."""


Ending = Succeeded | Failed | Died
Message = Ready | Progressed | Ending
