"""The process that computes. It is the only one to load torch, and it never touches the store."""

import logging
import os
import signal
import sys
import threading
from multiprocessing.connection import Connection

from app.store.policies import TrainedPolicy
from app.store.queue import Progressed
from app.store.results import encode
from app.store.tables import new_id
from outpace.data.panel import Panel
from outpace.data.stored import load_panel
from outpace.devices import gpu_fault
from outpace.errors import OutpaceError
from outpace.jobs.failures import explain, require_finite
from outpace.jobs.running import execute
from outpace.jobs.source import Source
from outpace.jobs.warm_up import warm_up_estimates, warm_up_kernels
from outpace.policies.kinds import load_policy
from outpace.progress import Progress
from outpace.specs.kinds import JobRequest
from outpace.specs.parsing import parse
from worker.messages import Ending, Failed, Message, Ready, Succeeded, Task

log = logging.getLogger(__name__)


def serve(descriptor: int) -> None:
    """Warms up, and then computes each task that comes over the socket `descriptor`."""
    # A service manager signals every process. The supervisor then hands the job back.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    supervisor = Connection(descriptor)
    try:
        warm_up_kernels(lambda share, stage: _tell(supervisor, Progressed(share, stage)))
    except OSError as error:  # Such as a full disk under the kernels' cache. A job will name it.
        log.warning("Cannot warm up: %s", error)
    _tell(supervisor, Ready(gpu_fault()))
    if not supervisor.poll():  # A job that is waiting goes first.
        warm_up_estimates()
    while True:
        try:
            task = supervisor.recv()
        except (EOFError, ConnectionError):
            return
        _tell(supervisor, carry_out(task, _reporting_to(supervisor)))


def carry_out(task: Task, progress: Progress) -> Ending:
    """Computes a task. After an error that Outpace did not raise, the runner is not used again.

    One CUDA error spoils every later call in its process, and such errors come in many types.
    """
    try:
        return Ending(task.attempt, _compute(task, progress), runner_is_reusable=True)
    except Exception as error:
        failure = Failed(explain(error, task.attempt.job_id).problem)
        return Ending(task.attempt, failure, runner_is_reusable=isinstance(error, OutpaceError))


def _tell(supervisor: Connection, message: Message) -> None:
    try:
        supervisor.send(message)
    except ConnectionError:  # It has died, a moment before `_exit_with_parent` would notice.
        os._exit(0)


def _reporting_to(supervisor: Connection) -> Progress:
    loss = None

    def note(latest: float) -> None:
        nonlocal loss
        loss = latest

    return Progress(
        lambda share, stage: _tell(supervisor, Progressed(share, stage, loss)), on_loss=note
    )


def _compute(task: Task, progress: Progress) -> Succeeded:
    def dataset(id: str | None) -> Panel | None:
        file = task.scenario_sets.get(id or "", task.dataset)
        return load_panel(file) if file else None

    source = Source(dataset, lambda id: load_policy(task.policies[id]))
    outcome = execute(parse(JobRequest, task.request), source, progress, new_id)
    require_finite(outcome.result)
    policies = [
        TrainedPolicy(id, policy.terms.model_dump(mode="json"), policy.to_bytes())
        for id, policy in outcome.policies.items()
    ]
    return Succeeded(encode(outcome.request, outcome.result), policies)


def _exit_with_parent() -> None:
    """Nothing is ever written to standard input; it closes when the supervisor dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
