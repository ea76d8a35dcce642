"""Takes a job, watches its runner and records the ending. Both modes run jobs through this."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from sqlalchemy.orm import Session

from app.settings import Settings
from app.store import queue, sweeps
from app.store.database import UNAVAILABLE, Database, cause_of
from app.store.queue import CPU_QUEUE, GPU_QUEUE, Attempt, Claim, Progressed
from outpace.errors import OutpaceError
from worker.job_limits import overrun
from worker.messages import Died, Ending, Failed, Interrupted, Ready, Succeeded, Task
from worker.presence import Presence
from worker.runner_process import RunnerProcess

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")

HEARTBEAT_SECONDS = 0.25
_MOST_TRIES = 3
_WAITING = Progressed(stage="waiting for the database")


class _JobLostError(Exception):
    """The job is no longer this worker's, or the worker is stopping and cannot say so."""


class Supervisor:
    """One slot of a worker: it runs one job at a time, in a runner process of its own."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        queues: Sequence[str],
        stopping: threading.Event,
        slot: int = 0,
    ) -> None:
        """Set `stopping`, from any thread, to have the running job handed back."""
        self._settings, self._database = settings, database
        self._queues, self._stopping = queues, stopping
        self._last_complaint = ""
        self._gpu_fault: str | None = ""
        """None only once a runner has passed its check."""
        self._presence = Presence(database, slot, self._served, settings.lease_seconds)
        self._runner = self._start_runner()

    def run_next(self) -> bool:
        """Runs the next queued job to its end. False if there was none, or none could be taken."""
        try:
            claim = None if self._stopping.is_set() else self._claim()
        except Exception as error:
            self._complain("Cannot take a job", error)
            return False
        self._last_complaint = ""
        if claim is None:
            return False
        _log(claim.attempt, "started")
        try:
            self._record(self._compute(claim))
        except _JobLostError:
            _log(claim.attempt, "is no longer this worker's")
        self._update_sweeps()
        return True

    def close(self) -> None:
        self._runner.kill()
        self._presence.close()

    def _served(self) -> list[str]:
        """The GPU's queue comes first, because fewer workers can take from it."""
        able = [GPU_QUEUE, CPU_QUEUE] if self._gpu_fault is None else [CPU_QUEUE]
        return [each for each in able if each in self._queues]

    def _claim(self) -> Claim | None:
        self._free_the_runner()
        # A new runner must pass its own check of the GPU, whatever the last one found.
        names = [each for each in self._served() if each == CPU_QUEUE or self._runner.ready_at]
        with self._database.begin() as session:
            claims = (queue.claim(session, each, self._settings.lease_seconds) for each in names)
            return next(filter(None, claims), None)

    def _compute(self, claim: Claim) -> Ending:
        """However this ends, no runner is left computing."""
        try:
            self._runner.start(self._insist(claim.attempt, lambda each: self._load(each, claim)))
            return self._watch(claim.attempt)
        except _JobLostError:
            raise
        except Exception as error:
            self._complain(f"Cannot run job {claim.attempt.job_id}", error)
            return _failure(claim.attempt, "The worker could not load or run the job", error)
        finally:
            with suppress(OSError):  # If no process can be started now, the next claim says so.
                self._free_the_runner()

    def _load(self, session: Session, claim: Claim) -> Task:
        queue.lock(session, claim.attempt)
        inputs = queue.dataset_of(session, claim), queue.policies_of(session, claim)
        scenario_sets = queue.scenario_sets_of(session, claim)
        # Loading a large data set may have used up the first lease.
        queue.heartbeat(session, claim.attempt, self._settings.lease_seconds, self._runner.latest)
        return Task(claim.attempt, claim.request, *inputs, scenario_sets)

    def _watch(self, attempt: Attempt) -> Ending:
        claimed_at = time.monotonic()
        while not (ending := self._runner.ending(HEARTBEAT_SECONDS)):
            if outcome := overrun(self._settings, self._runner, claimed_at):
                return Ending(attempt, outcome)
            # The work goes on while the database is silent; the attempt's number makes that safe.
            if self._stopping.is_set() or self._heartbeat(attempt, self._runner.latest) is False:
                return Ending(attempt, Interrupted())
        return ending

    def _heartbeat(self, attempt: Attempt, latest: Progressed) -> bool | None:
        """Whether the job is still this worker's; None if the database does not say."""
        try:
            with self._database.begin() as session:
                return queue.heartbeat(session, attempt, self._settings.lease_seconds, latest)
        except Exception as error:
            self._complain(f"Cannot renew the lease of job {attempt.job_id}", error)
            return None

    def _record(self, ending: Ending) -> None:
        """An ending that the database keeps refusing is replaced by a failure that says so."""
        while True:
            try:
                _log(ending.attempt, self._insist(ending.attempt, _write_ending, ending))
                return
            except _JobLostError:
                raise
            except Exception as error:
                if self._stopping.is_set():
                    raise _JobLostError from error
                ending = _failure(ending.attempt, "The job's result could not be stored", error)

    def _insist(self, attempt: Attempt, work: Callable[..., Answer], *arguments: object) -> Answer:
        """Commits `work(session, *arguments)`, and waits out any outage to do so.

        It raises the error only if the database takes heartbeats but refuses this several times.
        """
        tries = 0
        while True:
            try:
                with self._database.begin() as session:
                    return work(session, *arguments)
            except Exception as error:
                self._complain(f"Job {attempt.job_id} is waiting for the database", error)
                self._await_database(attempt)
                if (tries := tries + 1) == _MOST_TRIES:
                    raise
                self._stopping.wait(HEARTBEAT_SECONDS)

    def _await_database(self, attempt: Attempt) -> None:
        while not (held := self._heartbeat(attempt, _WAITING)):
            if held is False or self._stopping.wait(HEARTBEAT_SECONDS):
                raise _JobLostError

    def _update_sweeps(self) -> None:
        """The API does this too, but up to a second later."""
        try:
            with self._database.begin() as session:
                sweeps.follow_children(session)
        except Exception as error:
            self._complain("Cannot update the sweeps", error)

    def _complain(self, what: str, error: Exception) -> None:
        """Logs a failure once, however often it repeats; with a traceback if it is unforeseen."""
        complaint = f"{what}: {cause_of(error)}"
        if complaint != self._last_complaint:
            foreseen = isinstance(error, (*UNAVAILABLE, OutpaceError))
            log.warning("%s", complaint, exc_info=None if foreseen else error)
        self._last_complaint = complaint

    def _start_runner(self) -> RunnerProcess:
        return RunnerProcess(self._settings, GPU_QUEUE in self._queues, self._note_gpu)

    def _free_the_runner(self) -> None:
        """Replaces a runner that has died, is still computing, or must not be used again."""
        if not self._runner.is_free:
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


def _failure(attempt: Attempt, what: str, error: Exception) -> Ending:
    if isinstance(error, OutpaceError):
        problem = error.problem.model_copy(update={"detail": f"{what}. {error.detail}"})
    else:
        problem = OutpaceError(f"{what}; the worker's log has the cause.").problem
    return Ending(attempt, Failed(problem))


def _write_ending(session: Session, ending: Ending) -> str:
    """Returns what became of the job, for the log."""
    match ending.outcome:
        case Succeeded(result, policies):
            held, said = queue.succeed(session, ending.attempt, result, policies), "succeeded"
        case Failed(problem):
            held, said = queue.fail(session, ending.attempt, problem), f"failed: {problem.detail}"
        case Died():
            held, said = queue.crash(session, ending.attempt), "lost its runner"
        case Interrupted():
            held, said = queue.release(session, ending.attempt), "was handed back"
    return said if held else "was cancelled or taken back"


def _log(attempt: Attempt, what: str) -> None:
    fields = {"job": attempt.job_id, "attempt": attempt.number}
    log.info("Job %s %s", attempt.job_id, what, extra=fields)
