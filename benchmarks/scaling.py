"""How a job's time and memory grow at 10x, and what a busy neighbour costs.

python -m benchmarks.scaling [PART ...]
"""

import argparse
import multiprocessing
import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import outpace
from benchmarks import made_up
from benchmarks.timing import seconds
from outpace.jobs.warm_up import warm_up


def rcnn(assets=4, **changes):
    history = made_up.market(assets)
    return history, made_up.job_on(history, holdout_fraction=0, device="cpu", **changes)


def deep(stocks=100, years=20):
    history, job = made_up.with_index(made_up.market(stocks, years=years))
    return history, job | {"device": "cpu"}


def backtest(assets=20, paths=5000, years=10):
    history = made_up.market(assets)
    mix = {"type": "constant", "weights": dict.fromkeys(history, 1 / assets)}
    mode = {"type": "bootstrap", "paths": paths, "horizon_years": years}
    return history, {"kind": "backtest", "strategies": {"mix": mix}, "mode": mode, "seed": 1}


GROWTHS = {
    "test-paths": lambda size: rcnn(scenarios={"test_paths": 500_000 * size}),
    "training-steps": lambda size: rcnn(training={"steps": 1000 * size}),
    "dates": lambda size: rcnn(horizon_years=10 * size),
    "assets": lambda size: rcnn(assets=20 * size),
    "deep-stocks": lambda size: deep(stocks=200 * size),
    "deep-rows": lambda size: deep(years=20 * size),
    "backtest-paths": lambda size: backtest(paths=5000 * size),
    "backtest-dates": lambda size: backtest(years=5 * size),
    "backtest-assets": lambda size: backtest(assets=20 * size),
}
"""The history and the job, at a size of 1 or 10."""


def run(history, job):
    return seconds(outpace.run, job, history, periods_per_year=12)


def _time_and_peak(history, job):
    warm_up()
    return run(history, job), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def in_new_process(history, job):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_time_and_peak, history, job).result()


def growth(name):
    (time, peak), (long, high) = (in_new_process(*GROWTHS[name](size)) for size in (1, 10))
    print(
        f"{name}: {time:.2f} s to {long:.2f} s ({long / time:.1f}x), "
        f"{peak:.2f} GB to {high:.2f} GB ({high / peak:.1f}x)",
        flush=True,
    )
    return max(long / time, high / peak) <= 10


def beside_a_busy_process():
    warm_up()
    alone = min(run(*rcnn()) for _ in range(2))
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
        try:
            shared = min(run(*rcnn()) for _ in range(2))
        finally:
            neighbour.kill()
    print(f"busy: {alone:.1f} s alone, {shared:.1f} s beside it ({shared / alone:.1f}x)")
    return shared / alone <= 2


def main():
    parser, parts = argparse.ArgumentParser(description=__doc__), [*GROWTHS, "busy"]
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    chosen = parser.parse_args().parts or parts
    met = [beside_a_busy_process() if part == "busy" else growth(part) for part in chosen]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
