"""The process that computes. It is the only one to load torch, and it never touches the store."""

import logging
import os
import signal
import sys
import threading
from multiprocessing.connection import Connection

from app.store.queue import Progressed, TrainedPolicy
from app.store.tables import new_id
from outpace.data.stored import load_panel
from outpace.devices import gpu_fault
from outpace.jobs.failures import explain, require_finite
from outpace.jobs.running import execute
from outpace.jobs.source import Source
from outpace.jobs.warm_up import warm_up_estimates, warm_up_kernels
from outpace.policies.kinds import load_policy
from outpace.progress import Progress
from outpace.specs.kinds import JobRequest
from outpace.specs.parsing import parse
from worker.messages import Failed, Message, Order, Ready, Succeeded

log = logging.getLogger(__name__)


def serve(descriptor: int) -> None:
    # A service manager signals every process. The supervisor then hands the job back.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    supervisor = Connection(descriptor)
    warm_up_kernels(lambda share, stage: _tell(supervisor, Progressed(share, stage)))
    _tell(supervisor, Ready(gpu_fault()))
    if not supervisor.poll():  # A job that is waiting goes first.
        warm_up_estimates()
    while True:
        try:
            order = supervisor.recv()
        except (EOFError, ConnectionError):
            return
        _tell(supervisor, carry_out(order, _reporting_to(supervisor)))


def carry_out(order: Order, progress: Progress) -> Succeeded | Failed:
    try:
        return _compute(order, progress)
    except Exception as error:
        return Failed(explain(error, order.job_id).problem)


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


def _compute(order: Order, progress: Progress) -> Succeeded:
    source = Source(
        lambda _: load_panel(order.dataset) if order.dataset else None,
        lambda id: load_policy(order.policies[id]),
    )
    outcome = execute(parse(JobRequest, order.request), source, progress, new_id)
    require_finite(outcome.result)
    policies = [
        TrainedPolicy(id, policy.terms.model_dump(mode="json"), policy.to_bytes())
        for id, policy in outcome.policies.items()
    ]
    return Succeeded(outcome.result.model_dump_json(), policies)


def _exit_with_parent() -> None:
    """Nothing is ever written to standard input; it closes when the supervisor dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
