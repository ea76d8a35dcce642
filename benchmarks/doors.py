"""Each kind of job and each feature through every door. The library call is the peer of the rest.

python -m benchmarks.doors [rcnn|sweep|deep_portfolio|backtest|allocations]
"""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import outpace
from benchmarks.service import fresh_server, peak_gigabytes
from benchmarks.timing import median_seconds, seconds
from outpace.data.samples import EXAMPLE_JOB
from outpace.jobs.warm_up import warm_up
from outpace.report import render
from tests.service.waiting import descendant


def history(assets, periods, frequency):
    """One factor and noise; `index` is the assets' mean."""
    random, scale = np.random.default_rng(assets), {"ME": 1, "W": 0.5, "B": 0.2}[frequency]
    returns = random.normal(0.007, 0.04, (periods, 1)) + random.normal(0, 0.04, (periods, assets))
    dates = pd.date_range("1970-01-01", periods=periods, freq=frequency, name="date")
    frame = pd.DataFrame(scale * returns, dates).add_prefix("a")
    return frame.assign(index=frame.mean(axis=1)).round(6)


def rcnn(assets, **fields):
    data = history(assets, 600, "ME")
    limits = {"data": {"assets": list(data)[:-1]}, "constraints": {"max_long": 1.3}}
    return {"kind": "rcnn", "benchmark": {"index": 1}, "seed": 1} | limits | fields, data


def sweep(runs):
    job, data = rcnn(4, horizon_years=2, training={"steps": 300})
    betas = np.linspace(0.01, 0.05, runs).tolist()
    return {"kind": "sweep", "job": job, "vary": {"objective.beta": betas}}, data


def deep(stocks):
    job = {"kind": "deep_portfolio", "index": "index", "sizes": [5, 10, 15], "seed": 1}
    return job, history(stocks, 260, "W")


def backtest(assets):
    data = history(assets, 2500, "B")
    mix = {"type": "constant", "weights": dict.fromkeys(list(data)[:-1], 1 / assets)}
    return {"kind": "backtest", "strategies": {"mix": mix}, "costs": {"trading_bps": 10}}, data


CASES = {
    "rcnn": (rcnn, "assets", (2, 5, 50)),
    "sweep": (sweep, "runs", (1, 3, 30)),
    "deep_portfolio": (deep, "stocks", (20, 100, 1000)),
    "backtest": (backtest, "assets", (5, 50, 500)),
}


def command(server, *words):
    environment = os.environ | {"OUTPACE_URL": str(server.http.base_url)}
    program = [Path(sys.executable).with_name("outpace"), *map(str, words)]
    subprocess.run(program, env=environment, check=True, capture_output=True)


def by_library(request, file, page):
    outcome = outpace.run(request, outpace.read(file, values="returns"))
    page.write_text(render(outcome.request, outcome.result, outcome.policies), "utf-8")


def by_http(http, request, file, page):
    dataset = http.post("/datasets?values=returns", content=file.read_bytes()).json()["id"]
    body = json.loads(json.dumps(request))
    body.get("job", body).setdefault("data", {})["dataset"] = dataset
    links = http.post("/jobs", json=body).json()["links"]
    while http.get(links["results"], headers={"Prefer": "wait=60"}).status_code == 202:
        pass
    page.write_bytes(http.get(links["report"]).raise_for_status().content)


def by_client(client, request, file, page):
    client.report(client.run(request, client.upload(file, values="returns"), progress=False), page)


def jobs(server, folder, kind):
    """From a CSV file to the result and its report."""
    make, unit, sizes = CASES[kind]
    file, job, page = folder / "data.csv", folder / "job.json", folder / "report.html"
    for size in sizes:
        request, data = make(size)
        data.to_csv(file)
        job.write_text(json.dumps(request))
        Path(f"/proc/{descendant(server.process, 'runner').pid}/clear_refs").write_text("5")
        library = seconds(by_library, request, file, page)
        others = (
            seconds(by_http, server.http, request, file, page),
            seconds(by_client, server.client, request, file, page),
            seconds(command, server, "submit", job, file, "--values", "returns", "--report", page),
        )
        cells = " | ".join(f"{each:.2f} ({each / library:.1f}x)" for each in others)
        row = f"`{kind}`, {size:,} {unit} | {library:.2f} | {cells} | {peak_gigabytes(server):.2f}"
        print(f"| {row} |", flush=True)


def allocations(server, folder):
    policy = server.client.run(EXAMPLE_JOB, progress=False).result.policy
    loaded, random = (
        outpace.load_policy(server.client.policy_file(policy)),
        np.random.default_rng(0),
    )
    for count in 1, 1000, 10_000:
        figures = random.uniform([0, 80, 80], [10, 200, 200], (count, 3))
        states = pd.DataFrame(figures, columns=["time", "wealth", "benchmark_wealth"])
        body, file = {"states": states.to_dict("records")}, folder / "states.json"
        file.write_text(json.dumps(body))
        sent = {"content": file.read_bytes(), "headers": {"Content-Type": "application/json"}}
        times = [
            median_seconds(partial(loaded.allocate, body)),
            median_seconds(partial(server.http.post, f"/policies/{policy}/allocations", **sent)),
            median_seconds(partial(server.client.allocate, policy, states)),
            seconds(command, server, "allocate", policy, file, "--json"),
        ]
        cells = " | ".join(f"{1e3 * each:,.1f} ms" for each in times)
        print(f"| Allocations, {count:,} at once | {cells} | |", flush=True)


def main(parts):
    warm_up()
    print("| Case | Library, s | HTTP | Client | CLI | Runner's peak, GB |\n" + "|---" * 6 + "|")
    with fresh_server() as server, TemporaryDirectory() as folder:
        request, data = backtest(2)
        data.to_csv(file := Path(folder) / "data.csv")
        by_library(request, file, file.with_suffix(".html"))
        by_client(server.client, request, file, file.with_suffix(".html"))
        for part in parts:
            if part in CASES:
                jobs(server, Path(folder), part)
            else:
                allocations(server, Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:] or [*CASES, "allocations"])
