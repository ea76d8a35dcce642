"""Takes a job, watches its runner and records the ending. Both modes run jobs through this."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy.orm import Session

from app.settings import Settings
from app.store import queue, sweeps
from app.store.database import UNAVAILABLE, connect, open_database
from app.store.queue import CPU_QUEUE, GPU_QUEUE, Claim
from worker.job_limits import overrun
from worker.messages import Died, Ending, Failed, Order, Ready, Succeeded
from worker.presence import Presence
from worker.runner_process import RunnerProcess

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 0.25


class Supervisor:
    def __init__(
        self, settings: Settings, queues: Sequence[str], stopping: threading.Event
    ) -> None:
        """Set `stopping`, from any thread, to have the running job handed back."""
        self._settings, self._queues, self._stopping = settings, queues, stopping
        self._gpu_fault: str | None = ""
        """None only once a runner has passed its check."""
        self._database = open_database(connect(settings.database, settings.lease_seconds))
        self._presence = Presence(self._database, self._served, settings.lease_seconds)
        self._runner = self._start_runner()

    def run_next(self) -> bool:
        """Runs the oldest queued job to its end. False if there was none to be had."""
        taken = None if self._stopping.is_set() else self._take()
        if taken is None:
            return False
        claim, order = taken
        _log(claim, "started")
        if not self._runner.alive:
            self._replace_runner()
        self._runner.start(order)
        try:
            answer, verdict = self._watch(claim)
        except (SystemExit, KeyboardInterrupt):  # Celery's children meet a signal this way.
            self._stopping.set()
            answer = verdict = None
        if not isinstance(answer, Succeeded | Failed):
            self._replace_runner()
        self._record(claim, answer or verdict)
        return True

    def close(self) -> None:
        self._runner.kill()
        self._presence.close()

    def _served(self) -> list[str]:
        """The GPU's queue comes first, because fewer workers can take from it."""
        able = [GPU_QUEUE, CPU_QUEUE] if self._gpu_fault is None else [CPU_QUEUE]
        return [each for each in able if each in self._queues]

    def _take(self) -> tuple[Claim, Order] | None:
        lease = self._settings.lease_seconds
        try:
            with self._database.begin() as session:
                claims = (queue.claim(session, each, lease) for each in self._served())
                if (claim := next(filter(None, claims), None)) is None:
                    return None
                inputs = queue.dataset_of(session, claim), queue.policies_of(session, claim)
                # Loading a large data set may have used up the first lease.
                queue.heartbeat(session, claim, lease, self._runner.latest)
        except UNAVAILABLE as error:
            log.warning("Cannot take a job, because the database is unavailable: %s", error.orig)
            return None
        return claim, Order(claim.job_id, claim.request, *inputs)

    def _watch(self, claim: Claim) -> tuple[Ending | None, Ending | None]:
        """The runner's own ending, or one that a limit imposes.

        Neither if the job was cancelled or lost, or the worker is stopping.
        """
        claimed_at = time.monotonic()
        while not (answer := self._runner.ending(HEARTBEAT_SECONDS)):
            if verdict := overrun(self._settings, self._runner, claimed_at):
                return None, verdict
            if self._stopping.is_set() or not self._still_held(claim):
                break
        return answer, None

    def _still_held(self, claim: Claim) -> bool:
        try:
            with self._database.begin() as session:
                lease = self._settings.lease_seconds
                return queue.heartbeat(session, claim, lease, self._runner.latest)
        except UNAVAILABLE:
            return True  # Work on through an outage; the attempt number makes that safe.

    def _record(self, claim: Claim, ending: Ending | None) -> None:
        """Waits out a database outage, so that finished work is not thrown away."""
        while True:
            try:
                with self._database.begin() as session:
                    held, outcome = _write_ending(session, claim, ending)
                break
            except UNAVAILABLE as error:
                _log(claim, f"cannot be recorded yet: {error.orig}", logging.WARNING)
                if self._stopping.wait(1):
                    return
        _log(claim, outcome if held else "was cancelled or taken back")
        with suppress(*UNAVAILABLE), self._database.begin() as session:
            sweeps.follow_children(session)  # The API does this too, but up to a second later.

    def _start_runner(self) -> RunnerProcess:
        return RunnerProcess(self._settings, GPU_QUEUE in self._queues, self._note_gpu)

    def _replace_runner(self) -> None:
        self._runner.kill()
        if not self._stopping.is_set():
            self._runner = self._start_runner()

    def _note_gpu(self, ready: Ready) -> None:
        if GPU_QUEUE in self._queues and ready.gpu_fault != self._gpu_fault:
            level = logging.WARNING if self._settings.queues and ready.gpu_fault else logging.INFO
            said = f"no GPU jobs. {ready.gpu_fault}" if ready.gpu_fault else "GPU jobs."
            log.log(level, "This worker takes %s", said)
        self._gpu_fault = ready.gpu_fault
        self._presence.refresh()


def _write_ending(session: Session, claim: Claim, ending: Ending | None) -> tuple[bool, str]:
    """Whether the job was still this worker's, and what to log if so."""
    match ending:
        case Succeeded(result, policies):
            return queue.succeed(session, claim, result, policies), "succeeded"
        case Failed(problem):
            return queue.fail(session, claim, problem), f"failed: {problem.detail}"
        case Died():
            return queue.crash(session, claim), "lost its runner"
        case None:
            return queue.release(session, claim), "was handed back"


def _log(claim: Claim, what: str, level: int = logging.INFO) -> None:
    fields = {"job": claim.job_id, "attempt": claim.attempt}
    log.log(level, "Job %s %s", claim.job_id, what, extra=fields)
