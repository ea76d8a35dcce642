"""Default training against known optima, over HTTP, on a million test paths a run.

python -m benchmarks.accuracy [exact] [best-known] [general] [funds] [--seeds N]
"""

import argparse

import numpy as np

from benchmarks.service import fresh_server, on_data
from outpace.data.samples import us_factors
from tests import market_data
from tests.market_data import BEST_KNOWN, EXACT_OPTIMA, compounded, paper_history, paper_variant
from tests.oracles.dynamic_programme import optimum

MILLION = {"test_paths": 1_000_000}


def known(values, block_size):
    for (beta, max_long), value in values.items():
        request = paper_variant(beta, max_long, block_size, **MILLION)
        yield f"beta {beta:.1%}, max_long {max_long}", request, paper_history(), 12, value


def general():
    """Other benchmarks, caps, horizons, objectives and data, each solved by dynamic programming."""
    us = paper_history()
    weeks = market_data.read("ff49_weekly_returns.csv")
    industries = compounded(weeks[[f"S{number}" for number in range(21, 26)]], 4)
    sixty_forty = {"benchmark": {"cap_weight": 0.6, "tbond_10y": 0.4}}
    index = {
        "benchmark": {"cap_weight": 1},
        "data": {"assets": ["equal_weight", "tbill_30d", "tbond_10y"]},
    }
    deviation = {"objective": {"type": "cumulative_deviation", "beta": 0.02}}
    cases = [
        ("60/40, max_long 2", us, 12, 0.02, 2, sixty_forty),
        ("60/40, max_long 1.05", us, 12, 0.02, 1.05, sixty_forty),
        ("long-only, beta 1%", us, 12, 0.01, 1, {}),
        ("an index that cannot be held, 5 years", us, 12, 0.01, 1.5, index | {"horizon_years": 5}),
        ("1 year", us, 12, 0.02, 1.3, {"horizon_years": 1}),
        ("20 years, yearly", compounded(us, 12), 1, 0.02, 1.3, sixty_forty | {"horizon_years": 20}),
        (
            "30 years, quarterly",
            compounded(us, 3),
            4,
            0.02,
            1.3,
            sixty_forty | {"horizon_years": 30},
        ),
        ("deviation objective", us, 12, 0.02, 1.3, deviation),
        ("bonds", us, 12, 0.01, 1.3, {"benchmark": {"cap_weight": 0.2, "tbond_10y": 0.8}}),
        ("the sample", us_factors(), 12, 0.02, 1.3, {"benchmark": {"market": 0.7, "bills": 0.3}}),
        ("5 industries", industries, 13, 0.02, 1.3, {"benchmark": dict.fromkeys(industries, 0.2)}),
    ]
    for name, history, frequency, beta, max_long, changes in cases:
        request = paper_variant(beta, max_long, 1, **MILLION) | changes
        request["rebalances_per_year"] = frequency
        yield name, request, history, frequency, optimum(history, request, frequency)


def funds():
    """Limits, cash flows and terminal objectives."""
    us = paper_history()
    cases = {name: {"constraints": limits} for name, limits in market_data.BOUNDED.items()}
    for kind in "terminal_shortfall", "terminal_deviation":
        cases[kind] = {"objective": {"type": kind, "beta": 0.02}}
    for name, changes in cases.items():
        request = paper_variant(0.02, 1.3, 1, **MILLION) | changes
        yield name, request, us, 12, optimum(us, request, 12)
    yield "pension saving", market_data.PENSION_JOB, None, 1, market_data.PENSION_OPTIMUM


def main():
    groups = {
        "exact": known(EXACT_OPTIMA, block_size=1),
        "best-known": known(BEST_KNOWN, block_size=6),
        "general": general(),
        "funds": funds(),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=list(groups))
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    with fresh_server() as server:
        for group in arguments.groups:
            print(f"\n| {group} | Reference | Mean excess | Worst seed | Simulation error |")
            print("|---|---|---|---|---|")
            for name, request, history, frequency, reference in groups[group]:
                if history is not None:
                    request = on_data(server, request, history, frequency)
                seeds = range(1, arguments.seeds + 1)
                runs = [server.run(request | {"seed": seed})["resampled"] for seed in seeds]
                excess = np.array([run["objective"] / reference - 1 for run in runs])
                noise = np.mean([run["objective_stderr"] for run in runs]) / reference
                figures = f"{excess.mean():+.2%} | {excess.max():+.2%} | {noise:.2%}"
                print(f"| {name} | {reference:,.5g} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
