"""The main job on sample data, through HTTP, with its result printed for a person."""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from app.local_server import local_server
from outpace.data.samples import EXAMPLE_JOB
from outpace.specs.rcnn_result import RcnnResult

_ROWS = (
    ("Objective (lower is better)", "objective", ",.1f"),
    ("  holding the benchmark", "benchmark_objective", ",.1f"),
    ("  the best constant mix", "constant_mix_objective", ",.1f"),
    ("Median annual return", "median_annual_return", ".2%"),
    ("  the benchmark's", "benchmark_median_annual_return", ".2%"),
    ("Ends above the benchmark", "outperformance_probability", ".1%"),
    ("Worst 1% of terminal wealth", "terminal_wealth_cvar_1pct", ",.1f"),
    ("  the benchmark's", "benchmark_terminal_wealth_cvar_1pct", ",.1f"),
)


def run_demo() -> None:
    console = Console(markup=False, highlight=False)
    console.print(f"POST /jobs {json.dumps(EXAMPLE_JOB)}\n", soft_wrap=True)
    started = time.monotonic()
    with TemporaryDirectory() as home, Progress(console=console, transient=True) as bar:
        task = bar.add_task("starting a server", total=1)
        with local_server(Path(home)) as server:
            answer = server.run(
                EXAMPLE_JOB,
                lambda job: bar.update(
                    task, completed=job["progress"], description=job["stage"] or job["status"]
                ),
            )
    result = RcnnResult.model_validate(answer)
    console.print(result.verdict.summary, end="\n\n", style="bold")
    console.print(_table(result))
    weights = ", ".join(f"{name} {weight:.0%}" for name, weight in result.opening_weights.items())
    console.print(f"Opening weights: {weights}")
    console.print(f"Took {time.monotonic() - started:.0f} s, with start-up and any compiling.")


def _table(result: RcnnResult) -> Table:
    tests = {"Holdout": result.holdout, "Resampled": result.resampled}
    shown = {name: test for name, test in tests.items() if test}
    table = Table("130/30 policy, 10 years, from 100")
    for name, test in shown.items():
        span = test.tested_on
        table.add_column(f"{name}\n{span.start} to\n{span.end}" if span else name, justify="right")
    for label, field, form in _ROWS:
        table.add_row(label, *(format(getattr(test, field), form) for test in shown.values()))
    return table
