"""What training with costs gains, and what regularisation does for the holdout.

python -m benchmarks.realism
"""

import numpy as np

from benchmarks.service import fresh_server, on_data
from outpace.data.samples import sp500_stocks
from tests.market_data import compounded, index_and_members, paper_history, paper_variant

HOLDOUTS = 0.2, 0.3, 0.4


def costs(server):
    request = paper_variant(0.03, 1.3, 1, test_paths=1_000_000) | {"costs": {"trading_bps": 20}}
    request = on_data(server, request, paper_history())
    print("| Seed | Objective, trained with / without costs | Gain | Turnover, with / without |")
    for seed in 1, 2, 3:
        aware, blind = (
            server.run(request | {"seed": seed, "training": {"ignore_costs": each}})["resampled"]
            for each in (False, True)
        )
        objectives = f"{aware['objective']:,.0f} / {blind['objective']:,.0f}"
        gain = 1 - aware["objective"] / blind["objective"]
        turnovers = f"{aware['turnover']:.2f} / {blind['turnover']:.2f}"
        print(f"| {seed} | {objectives} | {gain:.1%} | {turnovers} |", flush=True)


def wide_data():
    """Each with its periods a year and a horizon that suits its length."""
    yield "49 industries", compounded(index_and_members("ff49")[0].iloc[:, 1:], 4), 13, 10
    yield "20 US stocks", sp500_stocks().iloc[:, 1:], 52, 2
    yield "31 Hang Seng stocks", index_and_members("orlib_indtrack1")[0].iloc[:, 1:], 52, 1


def regularisation(server):
    print(f"\nHoldout objective over the benchmark's, averaged over holdouts of {HOLDOUTS}")
    print("| Data | `none` | `auto` | Constant mix, `auto` | `auto` by holdout |")
    for name, history, frequency, years in wide_data():
        request = {
            "kind": "rcnn",
            "benchmark": dict.fromkeys(history, 1 / history.shape[1]),
            "horizon_years": years,
            "constraints": {"max_long": 1.3},
            "objective": {"beta": 0.02},
            "seed": 1,
        }
        vary = {"regularisation": ["none", "auto"], "holdout_fraction": HOLDOUTS}
        job = on_data(server, request, history, frequency)
        tests = [
            run["holdout"]
            for run in server.run({"kind": "sweep", "job": job, "vary": vary})["runs"]
        ]
        (plain, auto), (_, mix) = (
            np.reshape([test[field] / test["benchmark_objective"] for test in tests], (2, -1))
            for field in ("objective", "constant_mix_objective")
        )
        means = " | ".join(f"{each.mean():.2f}" for each in (plain, auto, mix))
        print(f"| {name} | {means} | {', '.join(f'{each:.2f}' for each in auto)} |", flush=True)


if __name__ == "__main__":
    with fresh_server() as started:
        costs(started)
        regularisation(started)
