"""How long a report takes, from the stored result to HTML, against plotly's own Python API.

python -m benchmarks.reports
"""

import sys
import time

import numpy as np
import pandas as pd
from plotly import graph_objects

import outpace
from app.store.results import encode
from benchmarks.service import fresh_server, on_data
from benchmarks.timing import median_seconds
from outpace.jobs import sweep
from outpace.report import compose, render
from outpace.report.charts import Chart
from outpace.specs.kinds import JobResult
from outpace.specs.sweep import SweepRequest
from tests import market_data

TARGET_SECONDS = 1
QUICK = {"training": {"steps": 50}, "scenarios": {"test_paths": 5000}}
"""These change no result's size."""


def industries():
    returns, frequency = market_data.index_and_members("ff49")
    job = {"kind": "rcnn", "benchmark": {"index": 1}, "constraints": {"max_long": 1.3}}
    job |= {"data": {"assets": list(returns.columns[1:])}, "costs": {"trading_bps": 10}}
    return outpace.run(job | QUICK, returns, periods_per_year=frequency)


def two_hundred_runs():
    """One real run stands in for each, because the report's time does not depend on the figures."""
    job = market_data.PAPER_JOB | QUICK
    vary = {
        "objective.beta": np.arange(1, 21) / 400,
        "constraints.max_long": np.arange(10, 20) / 10,
    }
    request = SweepRequest(kind="sweep", job=job, vary={k: v.tolist() for k, v in vary.items()})
    ending = sweep.FinishedRun(
        None, outpace.run(job, market_data.paper_history()).result.model_dump()
    )
    return outpace.Outcome(request, sweep.gather(request, [ending] * 200), {})


def tracker():
    returns, frequency = market_data.index_and_members(market_data.IBB)
    job = {"kind": "deep_portfolio", "index": returns.columns[0], "resamples": 10}
    return outpace.run(job, returns, periods_per_year=frequency)


def holding_everything(returns, rules):
    weights = dict.fromkeys(returns, 1 / returns.shape[1])
    strategies = {rule: {"type": rule, "weights": weights} for rule in rules}
    request = {"kind": "backtest", "strategies": strategies, "benchmark": weights}
    return outpace.run(request | {"costs": {"trading_bps": 10}}, returns)


def daily():
    returns = market_data.read("sp500_daily_returns_2006_2012.csv").iloc[:, 1:]
    return holding_everything(returns, ["constant", "buy_and_hold"])


def twenty_years():
    returns = np.random.default_rng(0).normal(3e-4, 0.02, (5040, 500))
    frame = pd.DataFrame(returns, pd.bdate_range("2000-01-03", periods=5040)).add_prefix("S")
    return holding_everything(frame, ["constant", "buy_and_hold"])


CASES = {
    "`rcnn`, 49 assets, with costs": industries,
    "`sweep`, 200 runs": two_hundred_runs,
    "`deep_portfolio`, 83 stocks, 5 sizes": tracker,
    "`backtest`, 276 stocks, 1,761 days": daily,
    "`backtest`, 500 made-up stocks, 5,040 days": twenty_years,
}


def through_plotly(charts):
    for number, chart in enumerate(charts):
        plot = chart.plot()
        traces = [{"type": "scatter", "x": plot["x"]} | each for each in plot["traces"]]
        graph_objects.Figure(traces, plot["layout"]).to_html(include_plotlyjs=not number)


def measure(name, outcome):
    own = outcome.policies if outcome.request.kind == "rcnn" else {}
    stored = encode(outcome.request, outcome.result).content

    def from_store():
        return render(outcome.request, stored.parse(JobResult), own)

    sections = compose(outcome.request, outcome.result, own).sections
    charts = [each for section in sections for each in section.blocks if isinstance(each, Chart)]
    seconds = median_seconds(from_store, 0.5, 3)
    drawing = median_seconds(lambda: render(outcome.request, outcome.result, own), 0.5, 3)
    peer = median_seconds(lambda: through_plotly(charts), 0.5, 3)
    sizes = (f"{len(each) / 1e6:.1f} MB" for each in (b"".join(stored.json()), from_store()))
    times = f"{seconds:.2f} s | {drawing:.3f} s | {drawing / peer:.2f}"
    print(f"| {name} | {' | '.join(sizes)} | {times} |", flush=True)
    return seconds


def first_over_http():
    with fresh_server() as server:
        job = on_data(server, market_data.PAPER_JOB, market_data.paper_history())
        job = server.http.post("/jobs", json=job).json()
        server.wait(job["id"])
        start = time.perf_counter()
        server.http.get(job["links"]["report"]).raise_for_status()
        seconds = time.perf_counter() - start
    print(f"A new server's first report, of the paper's job, over HTTP: {seconds:.2f} s.")
    return seconds


if __name__ == "__main__":
    print("| Job | Result | Report | From the store | `render` | Over plotly's |")
    print("|---" * 6 + "|")
    times = [measure(name, make()) for name, make in CASES.items()] + [first_over_http()]
    sys.exit(0 if max(times) < TARGET_SECONDS else "A target was missed.")
