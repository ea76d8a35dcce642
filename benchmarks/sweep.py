"""The paper's Tables 5.2 to 5.4 from one request, and how a sweep scales over Celery workers.

python -m benchmarks.sweep
"""

import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.service import on_data
from outpace.data.samples import EXAMPLE_JOB
from tests.market_data import PAPER_JOB, paper_history
from tests.service.servers import Cluster, Postgres

BETAS = [step / 200 for step in range(1, 11)]
VARY = {"constraints.max_long": [1.3, 1], "objective.beta": BETAS}
TABLES = {"objective": ",.0f", "median_annual_return": ".1%", "terminal_wealth_cvar_1pct": ".0f"}


def timed(action):
    start = time.perf_counter()
    return action(), time.perf_counter() - start


def print_tables(runs):
    print("| beta | " + " | ".join(f"{beta:.1%}" for beta in BETAS) + " |")
    for field, form in TABLES.items():
        for name, row in ("130/30", runs[:10]), ("long-only", runs[10:]):
            cells = " | ".join(format(run["resampled"][field], form) for run in row)
            print(f"| {field}, {name} | {cells} |")


def main():
    with TemporaryDirectory() as home, ExitStack() as stack:
        cluster = Cluster(Path(home), Postgres(stack).new_database(), stack)
        cluster.start_redis()
        api = cluster.start_api()
        job = on_data(
            api, PAPER_JOB | {"holdout_fraction": 0, "regularisation": "none"}, paper_history()
        )
        sweep = {"kind": "sweep", "job": job, "vary": VARY}

        def add_warm_worker():
            cluster.start_worker(OUTPACE_THREADS="1")
            api.run({"kind": "sweep", "job": EXAMPLE_JOB, "vary": {"seed": [1, 2, 3]}})

        add_warm_worker()
        result, one = timed(lambda: api.run(sweep))
        requests = [api.http.get(f"/jobs/{run['job']}").json()["request"] for run in result["runs"]]
        _, alone = timed(lambda: [api.run(request) for request in requests])
        add_warm_worker()
        _, two = timed(lambda: api.run(sweep))
    print_tables(result["runs"])
    print(f"On one single-thread worker: {one:.1f} s; its runs one by one: {alone:.1f} s.")
    print(f"On two: {two:.1f} s, {one / two:.2f}x sooner (target: 1.7x).")


if __name__ == "__main__":
    main()
