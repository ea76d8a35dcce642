"""The deep frontier against one network at a time in plain torch, and against skfolio.

python -m benchmarks.deep_speed
"""

import sys
import time
from unittest import mock

import numpy as np
from skfolio.optimization import BenchmarkTracker

import outpace
from benchmarks.service import fresh_server, on_data, peak_gigabytes
from benchmarks.timing import median_seconds
from outpace.deep import encoders, networks, portfolio_map
from tests.market_data import IBB, index_and_members
from tests.oracles.plain_networks import fit_one

CASES = {IBB: 103, "orlib_indtrack7": 145}
SIZES = [25, 45, 65]


def request_for(history, periods):
    request = {"kind": "deep_portfolio", "index": history.columns[0], "sizes": SIZES, "seed": 1}
    return request | {"calibration_periods": periods}


def one_at_a_time(history, periods):
    """Seconds to fit the very networks that the job fits, and how many there are."""
    spy = mock.Mock(wraps=networks.fit_networks)
    with (
        mock.patch.object(encoders, "fit_networks", spy),
        mock.patch.object(portfolio_map, "fit_networks", spy),
    ):
        outpace.run(request_for(history, periods), history, periods_per_year=52)
    fits = []
    for batch in (call.args[0] for call in spy.call_args_list):
        members = batch.row_weights[0]
        penalties = np.broadcast_to(batch.penalties, (len(batch.inputs), len(members)))
        for inputs, own in zip(batch.inputs, penalties, strict=True):
            fits += [
                (inputs, batch.outputs, *each, batch.hidden)
                for each in zip(members, own, strict=True)
            ]
    fit_one(*fits[0])
    start = time.perf_counter()
    for fit in fits:
        fit_one(*fit)
    return time.perf_counter() - start, len(fits)


def skfolio_tracker(history, periods):
    """It has no limit on the number of stocks without a mixed-integer solver."""
    stocks, index = history.iloc[:, 1:], history.iloc[:, 0]
    model = BenchmarkTracker()
    seconds = median_seconds(lambda: model.fit(stocks[:periods], index[:periods]), fewest=1)
    error = np.sqrt(52 * np.mean((stocks[periods:] @ model.weights_ - index[periods:]) ** 2))
    held = np.count_nonzero(model.weights_ > 1e-4)
    return f"{seconds:.2f} s, {held} stocks, tracking error {error:.2%}"


def main():
    seconds = {}
    with fresh_server() as server:
        for name, periods in CASES.items():
            history, _ = index_and_members(name)
            request = on_data(server, request_for(history, periods), history, 52)
            seconds[name] = median_seconds(lambda request=request: server.run(request), fewest=3)
            frontier = server.run(request)["frontier"]
            errors = ", ".join(f"{each['tradable']['tracking_error']:.2%}" for each in frontier)
            print(f"{name}, {history.shape[1] - 1:,} stocks")
            print(
                f"  Outpace over HTTP: {seconds[name]:.2f} s, tracking error at {SIZES}: {errors}"
            )
            print(f"  skfolio's BenchmarkTracker: {skfolio_tracker(history, periods)}", flush=True)
        peak = peak_gigabytes(server)
    plain, count = one_at_a_time(index_and_members(IBB)[0], CASES[IBB])
    small, large = seconds.values()
    print(
        f"IBB's {count} networks one at a time: {plain:.1f} s, {plain / small:.0f}x (target: 10x)."
    )
    print(f"Large case: {large / small:.1f}x the time (target: 20x), {peak:.2f} GB (target: 2).")
    sys.exit(
        0 if plain / small >= 10 and large / small <= 20 and peak < 2 else "A target was missed."
    )


if __name__ == "__main__":
    main()
