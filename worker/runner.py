"""The process that computes. It is the only one to load torch, and it never touches the store."""

import logging
import os
import sys
import threading
from multiprocessing.connection import Connection

from app.store.queue import TrainedPolicy
from app.store.tables import new_id
from outpace.data.panel import Panel
from outpace.errors import OutpaceError
from outpace.jobs import Source, execute
from outpace.policies import load_policy
from outpace.progress import Progress
from outpace.specs.kinds import JobRequest
from outpace.specs.parsing import parse
from outpace.warm_up import warm_up
from worker.messages import Failed, Order, Progressed, Succeeded

log = logging.getLogger(__name__)


def serve(descriptor: int) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    supervisor = Connection(descriptor)
    warm_up()
    while True:
        try:
            order = supervisor.recv()
        except EOFError:
            return
        supervisor.send(_carry_out(order, supervisor))


def _carry_out(order: Order, supervisor: Connection) -> Succeeded | Failed:
    try:
        outcome = execute(
            parse(JobRequest, order.request),
            Source(
                lambda _: Panel.from_bytes(order.dataset) if order.dataset else None,
                lambda id: load_policy(order.policies[id]),
            ),
            Progress(lambda share, stage: supervisor.send(Progressed(share, stage))),
            new_id,
        )
    except OutpaceError as error:
        return Failed(error.problem)
    except Exception:
        log.exception("Job %s failed unexpectedly", order.job_id)
        detail = "The job failed unexpectedly; the worker's log has the cause."
        return Failed(OutpaceError(detail).problem)
    policies = [
        TrainedPolicy(id, policy.terms.model_dump(mode="json"), policy.to_bytes())
        for id, policy in outcome.policies.items()
    ]
    return Succeeded(outcome.result.model_dump_json(), policies)


def _exit_with_parent() -> None:
    """Nothing is ever written to standard input; it closes when the supervisor dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
