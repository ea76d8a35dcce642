"""What training with costs gains.

python -m benchmarks.realism
"""

from benchmarks.service import fresh_server, on_data
from tests.market_data import paper_history, paper_variant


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


if __name__ == "__main__":
    with fresh_server() as started:
        costs(started)
