"""What a supervisor and its runner say to each other, over a private socket."""

from dataclasses import dataclass, field

from app.store.policies import TrainedPolicy
from app.store.queue import Attempt, Progressed
from app.store.results import PackedResult
from app.store.tables import Document
from outpace.errors import Problem


@dataclass(frozen=True)
class Task:
    """A job for the runner to compute, with all that it needs from the store."""

    attempt: Attempt
    request: Document
    dataset: bytes | bytearray | None
    policies: dict[str, bytes]
    scenario_sets: dict[str, bytearray] = field(default_factory=dict)


@dataclass(frozen=True)
class Ready:
    """The runner has warmed up. `gpu_fault` is why it cannot use a GPU."""

    gpu_fault: str | None


@dataclass(frozen=True)
class Succeeded:
    result: PackedResult
    policies: list[TrainedPolicy]


@dataclass(frozen=True)
class Failed:
    problem: Problem


@dataclass(frozen=True)
class Died:
    """The runner ended without an answer."""


@dataclass(frozen=True)
class Interrupted:
    """The job was cancelled or taken back, or the worker is stopping."""


@dataclass(frozen=True)
class Ending:
    """How one attempt ended. It is stored under that attempt, and can be stored under no other."""

    attempt: Attempt
    outcome: Succeeded | Failed | Died | Interrupted
    runner_is_reusable: bool = False


Message = Ready | Progressed | Ending
