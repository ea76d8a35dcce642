"""A daily backtest against vectorbt, rules against a mix, and a walk-forward against one job.

python -m benchmarks.backtests
"""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import vectorbt

import outpace
from benchmarks.service import fresh_server, on_data
from benchmarks.timing import median_seconds
from tests import market_data


def daily():
    returns = market_data.read("sp500_daily_returns_2006_2012.csv").iloc[:, 1:]
    returns.index, weight = pd.to_datetime(returns.index), 1 / returns.shape[1]
    prices = (1 + returns).cumprod()
    strategies = {"equal": {"type": "constant", "weights": dict.fromkeys(returns, weight)}}
    request = {"kind": "backtest", "strategies": strategies, "costs": {"trading_bps": 10}}

    def ours():
        return outpace.run(request, returns[1:]).result.strategies["equal"].wealth

    def theirs():
        options = {"group_by": True, "cash_sharing": True, "call_seq": "auto", "fees": 0.001}
        return vectorbt.Portfolio.from_orders(
            prices, weight, size_type="targetpercent", **options
        ).value()

    gap = np.abs(ours()[-1] / theirs().iloc[-1] - 1)
    own, peer = median_seconds(ours, 3), median_seconds(theirs, 3)
    print(f"{returns.shape[1]} stocks, {len(returns):,} days, 10 bp; the ends differ by {gap:.3%}.")
    print(f"Library {own:.3f} s, vectorbt {peer:.3f} s: {peer / own:.1f}x (target: 2x).")
    with fresh_server() as server:
        sent = on_data(server, request, returns[1:], 252)
        print(f"Over HTTP: {median_seconds(lambda: server.run(sent)):.2f} s.", flush=True)
    return peer / own >= 2


def rules():
    returns = np.random.default_rng(0).normal([3e-4, 5e-5], [0.01, 1e-4], (30 * 252, 2))
    history = pd.DataFrame(returns, columns=["stocks", "bills"])
    mix, parts = {"stocks": 0.6, "bills": 0.4}, {"risky": {"stocks": 1}, "safe": {"bills": 1}}
    points = [{"time": 0, "weights": mix}, {"time": 20, "weights": {"bills": 1}}]
    fields = {"constant": {"weights": mix}, "glide_path": {"points": points}}
    fields |= {"bands": {"weights": mix}, "cppi": parts, "volatility_target": parts}
    print("Seconds for 30 years of daily trades, and with 2,000 resampled paths of 10 years:")
    for rule, own in fields.items():
        request = {"kind": "backtest", "strategies": {"it": {"type": rule} | own}}
        alone, resampled = (
            median_seconds(partial(outpace.run, request | each, history, periods_per_year=252), 3)
            for each in ({}, {"mode": {"type": "bootstrap", "block_size": 20}})
        )
        print(f"  {rule}: {alone:.2f}, {resampled:.2f}", flush=True)


def walk_forward():
    history, job = market_data.read(market_data.US_MONTHLY), market_data.PAPER_JOB
    strategies = {"refitted": {"type": "walk_forward", "job": job}}
    request = {"kind": "backtest", "data": {"start": "1976"}, "strategies": strategies}
    one = median_seconds(lambda: outpace.run(job, history), fewest=3)
    start = time.perf_counter()
    outpace.run(request, history)
    walked = time.perf_counter() - start
    print(
        f"Yearly refits, 1976 to 2024: {walked:.0f} s, {walked / one:.1f}x one job (target: 25x)."
    )
    return walked / one < 25


if __name__ == "__main__":
    rules()
    met = [daily(), walk_forward()]
    sys.exit(0 if all(met) else "A target was missed.")
