"""The runner, with the test as its supervisor."""

import subprocess
import sys
from multiprocessing import Pipe

from app.store.queue import Attempt
from outpace.data.samples import EXAMPLE_JOB, SAMPLES
from outpace.data.stored import stored_parts
from worker.messages import Ready, Task


def test_it_ends_in_silence_when_nobody_hears_of_its_progress():
    dataset = b"".join(stored_parts(SAMPLES["sample-us-factors"].panel()))
    ours, theirs = Pipe()
    command = [sys.executable, "-P", "-m", "worker", "runner", str(theirs.fileno())]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, pass_fds=[theirs.fileno()], **pipes) as runner:
        theirs.close()
        with ours:
            while not isinstance(ours.recv(), Ready):
                pass
            ours.send(Task(Attempt("job", 1, None), EXAMPLE_JOB, dataset, {}))
        assert (runner.stderr.read(), runner.wait()) == (b"", 0)
