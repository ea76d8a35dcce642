"""The runner, with the test as its supervisor."""

import errno
import pickle
import subprocess
import sys
from multiprocessing import Pipe

import pytest
import torch

from app.settings import Settings
from app.store.queue import Attempt
from outpace.data.samples import EXAMPLE_JOB, SAMPLES
from outpace.data.stored import stored_parts
from outpace.errors import DivergedError
from outpace.progress import Progress
from worker import runner
from worker.messages import Died, Ending, Failed, Ready, Task
from worker.runner_process import RunnerProcess


def test_it_ends_in_silence_when_nobody_hears_of_its_progress():
    dataset = b"".join(stored_parts(SAMPLES["sample-us-factors"].panel()))
    ours, theirs = Pipe()
    command = [sys.executable, "-P", "-m", "worker", "runner", str(theirs.fileno())]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, pass_fds=[theirs.fileno()], **pipes) as process:
        theirs.close()
        with ours:
            while not isinstance(ours.recv(), Ready):
                pass
            ours.send(Task(Attempt("job", 1, None), EXAMPLE_JOB, dataset, {}))
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def raising(error):
    def execute(*_):
        raise error

    return execute


@pytest.mark.parametrize(
    ("execute", "kind", "words", "reusable"),
    [
        (lambda *_: torch.empty(2**55), "memory-limit", "could not get the memory", False),
        (raising(torch.OutOfMemoryError("CUDA out of memory.")), "memory-limit", "GPU", False),
        (raising(RuntimeError("CUDA error: out of memory")), "memory-limit", "GPU", False),
        (
            raising(RuntimeError("CUDA error: illegal memory access")),
            "internal-error",
            "log",
            False,
        ),
        (raising(OSError(errno.ENOSPC, "No space", "/cache/a")), "disk-full", "disk", False),
        (raising(DivergedError()), "diverged", "overflowed", True),
    ],
)
def test_a_failure_is_named_and_a_foreign_error_retires_the_runner(
    monkeypatch, execute, kind, words, reusable
):
    monkeypatch.setattr(runner, "execute", execute)
    ending = runner.carry_out(Task(Attempt("job", 1, None), EXAMPLE_JOB, None, {}), Progress())
    assert ending.outcome.problem.type == f"urn:outpace:{kind}"
    assert words in ending.outcome.problem.detail
    assert ending.runner_is_reusable == reusable


@pytest.mark.parametrize("job", ["own", "another"])
def test_a_runner_is_not_reused_once_retired_and_cannot_end_another_job(job, monkeypatch):
    """The runner is a stand-in, which gives one fixed answer."""
    own, answered = Attempt("own", 1, None), Attempt(job, 1, None)
    ending = Ending(answered, Failed(DivergedError().problem), runner_is_reusable=job != "own")
    script = (
        "import sys, multiprocessing.connection as c; s = c.Connection(int(sys.argv[1]));"
        f"s.recv_bytes(); s.send_bytes({pickle.dumps(ending)!r}); sys.stdin.read()"
    )
    start = subprocess.Popen
    monkeypatch.setattr(
        subprocess,
        "Popen",
        lambda command, **options: start([sys.executable, "-c", script, command[-1]], **options),
    )
    process = RunnerProcess(Settings(threads=1), False, print)
    try:
        process.start(Task(own, {}, None, {}))
        assert process.ending(60) == (ending if job == "own" else Ending(own, Died()))
        assert not process.is_free
    finally:
        process.kill()
