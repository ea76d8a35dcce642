"""What assumptions add to a job's time, and what a scenario set of ordinary size takes.

python -m benchmarks.own_future [--paths 10000]
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import outpace
from outpace.data.samples import EXAMPLE_JOB
from outpace.data.stored import load_panel, stored_parts
from outpace.jobs.warm_up import warm_up

MONTHS, NAMES = 360, [f"asset {number}" for number in range(12)]
JOB = {
    "kind": "rcnn",
    "benchmark": dict.fromkeys(NAMES, 1 / len(NAMES)),
    "horizon_years": MONTHS / 12,
    "objective": {"beta": 0.005},
    "device": "cpu",
    "seed": 1,
}
VIEW = {"annual_returns": {"market": 0.065, "bills": 0.03}, "volatilities": {"market": 0.17}}


def cpu_seconds(action, *arguments, **options):
    start = time.process_time()
    action(*arguments, **options)
    return time.process_time() - start


def made_up(random, rows):
    risks = np.linspace(0.005, 0.05, len(NAMES))
    shocks = 0.7 * random.standard_normal((rows, 1)) + 0.7 * random.standard_normal((rows, 12))
    return 0.001 + 0.1 * risks + risks * shocks


def write_paths(file, paths):
    """As CSV with every digit, which is the largest form."""
    random = np.random.default_rng(0)
    with file.open("wb") as out:
        for first in range(0, paths, 100):
            path, month = np.divmod(np.arange(100 * MONTHS), MONTHS)
            columns = [first + path, month + 1, *made_up(random, len(path)).T]
            table = pa.table(columns, ["path", "month", *NAMES])
            pyarrow.csv.write_csv(table, out, pyarrow.csv.WriteOptions(include_header=not first))


def reading(file):
    start = time.process_time()
    panel = outpace.read(file, values="returns", path_column="path")
    panel.summary()
    with file.with_suffix(".stored").open("wb") as out:
        out.writelines(stored_parts(panel))
    return time.process_time() - start


def on_paths(file):
    warm_up()
    panel = load_panel(file.with_suffix(".stored").read_bytes())
    return cpu_seconds(outpace.run, JOB | {"scenarios": {"type": "paths"}}, panel)


def on_a_history(_):
    warm_up()
    history = pd.DataFrame(made_up(np.random.default_rng(1), 720), columns=NAMES)
    return cpu_seconds(outpace.run, JOB, history, periods_per_year=12)


def with_peak(action, file):
    seconds = action(file)
    (peak,) = [line for line in Path("/proc/self/status").read_text().splitlines() if "HWM" in line]
    return seconds, int(peak.split()[1]) * 1024 / 1e9


def in_a_process(action, file):
    """Its CPU seconds, and the process's peak memory in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(with_peak, action, file).result()


def added_by_assumptions():
    warm_up()
    jobs = EXAMPLE_JOB, EXAMPLE_JOB | {"assumptions": VIEW}
    plain, assumed = np.min([[cpu_seconds(outpace.run, j) for j in jobs] for _ in range(3)], axis=0)
    print(f"The README's job: {plain:.2f} s, and {assumed:.2f} s with assumptions", flush=True)
    return assumed / plain - 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paths", type=int, default=10_000)
    paths, added = parser.parse_args().paths, added_by_assumptions()
    with tempfile.TemporaryDirectory() as folder:
        write_paths(file := Path(folder, "paths.csv"), paths)
        steps = {
            f"Reading {paths:,} paths from {file.stat().st_size / 1e6:,.0f} MB of CSV": reading,
            "A job on them": on_paths,
            "A bootstrap job of that shape": on_a_history,
        }
        print("\n| | CPU seconds | Peak GB |\n|---|---|---|")
        found = []
        for title, action in steps.items():
            found.append(in_a_process(action, file))
            print(f"| {title} | {found[-1][0]:.1f} | {found[-1][1]:.2f} |", flush=True)
    ratio = found[1][0] / found[2][0]
    print(f"\nAssumptions add {added:.1%}. The scenario set takes {ratio:.2f}x the bootstrap.")
    met = added < 0.1 and ratio < 3 and max(peak for _, peak in found) < 2
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
