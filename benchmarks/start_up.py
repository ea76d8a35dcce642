"""What the first job waits for, after an install and after a restart, and a new shape after that.

python -m benchmarks.start_up
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from app.local_server import local_server
from benchmarks.timing import seconds
from outpace.compute.compiling import COMPILING
from outpace.data.samples import EXAMPLE_BACKTEST, EXAMPLE_DEEP_JOB, EXAMPLE_JOB

NEW_SHAPES = [
    EXAMPLE_JOB
    | {
        "horizon_years": 1,
        "network": {"hidden": [7, 3]},
        "costs": {"trading_bps": 20},
        "constraints": {"max_weight": 0.6},
        "signals": ["bills"],
    },
    EXAMPLE_DEEP_JOB,
    EXAMPLE_BACKTEST | {"mode": {"type": "bootstrap"}},
]


def first_and_warm(server, request, listener=False):
    def run(progress):
        server.client.wait(server.client.submit(request), progress=progress)

    return seconds(run, listener), seconds(run, False)


def main():
    stages = set()
    with TemporaryDirectory() as home:
        empty_cache = {"NUMBA_CACHE_DIR": str(Path(home, "kernels"))}
        with local_server(Path(home), **empty_cache) as server:
            cold, warm = first_and_warm(server, EXAMPLE_JOB, lambda _, stage: stages.add(stage))
        with local_server(Path(home), **empty_cache) as server:
            restarted, again = first_and_warm(server, EXAMPLE_JOB)
            pairs = [first_and_warm(server, request) for request in NEW_SHAPES]
    install, restart = cold - warm, restarted - again
    shape, announced = max(first - later for first, later in pairs), COMPILING in stages
    print(f"The example job, warm: {again:.1f} s. Sent as soon as the server is ready:")
    print(f"After an install: {install:.1f} s more (target: 45). Says it is compiling: {announced}")
    print(f"After a restart: {restart:.1f} s more (target: 5).")
    print(f"A new shape or kind of job: at most {shape:.1f} s more (target: 2).")
    met = install <= 45 and announced and restart <= 5 and shape <= 2
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
