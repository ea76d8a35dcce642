"""Whole jobs of other shapes, POST to results, on market data.

python -m benchmarks.shapes [SHAPE ...]
"""

import sys

from benchmarks.service import fresh_server, on_data
from benchmarks.timing import seconds
from tests import market_data
from tests.market_data import PAPER_JOB, compounded, paper_history


def shapes():
    us = paper_history()
    industries = compounded(market_data.read("ff49_weekly_returns.csv").iloc[:, 1:], 4)
    daily = market_data.read("sp500_daily_returns_2006_2012.csv").iloc[:, 1:]

    def equal(history):
        return {"benchmark": dict.fromkeys(history, 1 / history.shape[1]), "scenarios": {}}

    yield "The paper's", us, 12, {}
    yield "2 assets", us[["equal_weight", "tbill_30d"]], 12, {}
    yield "Two layers of 32", us, 12, {"network": {"hidden": [32, 32]}}
    yield "30 years", us, 12, {"horizon_years": 30}
    yield "A million test paths", us, 12, {"scenarios": {"block_size": 6, "test_paths": 10**6}}
    yield "Trading costs", us, 12, {"costs": {"trading_bps": 20, "borrow_bps": 30}}
    yield "Bounds", us, 12, {"constraints": market_data.BOUNDED["bounds"]}
    yield (
        "A signal and cash flows",
        us,
        12,
        {"signals": ["tbill_30d"], "cash_flows": {"per_year": 10}},
    )
    yield "12 assets", industries.iloc[:, :12], 13, equal(industries.iloc[:, :12])
    yield "49 assets", industries, 13, equal(industries)
    yield (
        "Daily data, 1 year, 8 assets",
        daily.iloc[:, :8],
        252,
        equal(daily.iloc[:, :8]) | {"horizon_years": 1},
    )
    yield "Daily data, 10 years, 8 assets", daily.iloc[:, :8], 252, equal(daily.iloc[:, :8])


def main():
    chosen = sys.argv[1:]
    with fresh_server() as server:
        server.run(on_data(server, PAPER_JOB, paper_history()))  # Warms the worker.
        print("| Shape | Seconds |\n|---|---|")
        for name, history, frequency, changes in shapes():
            if name in chosen or not chosen:
                request = on_data(server, PAPER_JOB | changes, history, frequency)
                print(f"| {name} | {seconds(server.run, request):.1f} |", flush=True)


if __name__ == "__main__":
    main()
