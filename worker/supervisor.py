"""Takes a job, watches its runner and records the ending. Both modes run jobs through this."""

import logging
import threading
import time

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.settings import Settings
from app.store import queue, sweeps
from app.store.database import connect, open_database
from worker.messages import Died, Ending, Failed, Order, Progressed, Succeeded
from worker.runner_process import RunnerProcess

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 0.25


class Supervisor:
    def __init__(self, settings: Settings) -> None:
        self.stopping = threading.Event()
        """Set it, from any thread, to have the running job handed back."""
        self._settings = settings
        self._database = open_database(connect(settings.database))
        self._runner = RunnerProcess(settings)

    def run_next(self) -> bool:
        """Runs the oldest queued job to its end. False if there was none to be had."""
        if self.stopping.is_set():
            return False
        try:
            with self._database.begin() as session:
                claim = queue.claim(session, queue.CPU_QUEUE, self._settings.lease_seconds)
                if claim is None:
                    return False
                inputs = queue.dataset_of(session, claim), queue.policies_of(session, claim)
                order = Order(claim.job_id, claim.request, *inputs)
        except OperationalError as error:
            log.warning("Cannot take a job, because the database is unavailable: %s", error.orig)
            return False
        log.info("Job %s started", claim.job_id)
        if not self._runner.alive:
            self._replace_runner()
        self._runner.start(order)
        ending: Ending | None = None
        try:
            ending = self._watch(claim)
            self._record(claim, ending)
        finally:
            if not isinstance(ending, Succeeded | Failed):
                self._replace_runner()
        return True

    def close(self) -> None:
        self._runner.kill()

    def _watch(self, claim: queue.Claim) -> Ending | None:
        """None if the job was cancelled or lost, or the worker is stopping."""
        latest, next_beat = Progressed(0, "starting"), time.monotonic() + HEARTBEAT_SECONDS
        while not self.stopping.is_set():
            message = self._runner.receive(max(next_beat - time.monotonic(), 0))
            if isinstance(message, Ending):
                return message
            latest = message or latest
            if time.monotonic() >= next_beat:
                if not self._still_held(claim, latest):
                    return None
                next_beat = time.monotonic() + HEARTBEAT_SECONDS
        return None

    def _still_held(self, claim: queue.Claim, latest: Progressed) -> bool:
        lease = self._settings.lease_seconds
        try:
            with self._database.begin() as session:
                return queue.heartbeat(session, claim, lease, latest.share, latest.stage)
        except OperationalError:
            return True  # Work on through an outage; the attempt number makes that safe.

    def _record(self, claim: queue.Claim, ending: Ending | None) -> None:
        """Waits out a database outage, so that finished work is not thrown away."""
        while True:
            try:
                with self._database.begin() as session:
                    outcome = _write_ending(session, claim, ending)
                with self._database.begin() as session:
                    sweeps.follow_children(session)
                log.info("Job %s %s", claim.job_id, outcome)
                return
            except OperationalError as error:
                log.warning("Cannot record job %s yet: %s", claim.job_id, error.orig)
                if self.stopping.wait(1):
                    return

    def _replace_runner(self) -> None:
        self._runner.kill()
        if not self.stopping.is_set():
            self._runner = RunnerProcess(self._settings)


def _write_ending(session: Session, claim: queue.Claim, ending: Ending | None) -> str:
    match ending:
        case Succeeded(result, policies):
            queue.succeed(session, claim, result, policies)
            return "finished"
        case Failed(problem):
            queue.fail(session, claim, problem)
            return f"failed: {problem.detail}"
        case Died():
            queue.crash(session, claim)
            return "lost its runner"
        case None:
            queue.release(session, claim)
            return "was stopped"
