"""Real data: how policies trained on the earlier years do on the later ones.

python -m benchmarks.later_years
"""

import numpy as np

import outpace
from outpace.data.samples import us_factors
from tests import market_data

HOLDOUTS = 0.25, 0.4, 0.55
VARIANTS = {
    "By default": {},
    "With both built-in signals": {"built_in_signals": ["trend", "volatility"]},
}


def data_sets():
    """Each with its periods a year and its benchmark."""
    us, factors = market_data.read(market_data.US_MONTHLY), us_factors()
    yield "US series", us.reset_index(drop=True), 12, {"cap_weight": 0.6, "tbond_10y": 0.4}
    yield "US factors", factors.reset_index(drop=True), 12, {"market": 0.7, "bills": 0.3}
    industries = market_data.compounded(market_data.read("ff49_weekly_returns.csv"), 4)
    for first, count in (1, 6), (7, 6), (13, 6), (19, 6), (25, 12), (37, 12):
        names = [f"S{first + each}" for each in range(count)]
        label = f"Industries {first} to {first + count - 1}"
        yield label, industries[names], 13, dict.fromkeys(names, 1 / count)


def later_ratio(history, frequency, benchmark, **changes):
    """The holdout's objective over the benchmark's: the geometric mean over the splits."""
    job = {
        "kind": "rcnn",
        "data": {"start": frequency + 1},  # The built-in signals need the first year.
        "benchmark": benchmark,
        "constraints": {"max_long": 1.3},
        "rebalances_per_year": frequency,
        "scenarios": {"test_paths": 20_000},
        "refits": 0,
        "seed": 1,
    } | changes
    runs = (
        outpace.run(job | {"holdout_fraction": each}, history, periods_per_year=frequency)
        for each in HOLDOUTS
    )
    tests = [each.result.holdout for each in runs]
    return np.exp(np.mean([np.log(each.objective / each.benchmark_objective) for each in tests]))


def main():
    print(f"| Data | {' | '.join(VARIANTS)} |\n|---{'|---' * len(VARIANTS)}|")
    rows = []
    for name, *data in data_sets():
        rows.append([later_ratio(*data, **changes) for changes in VARIANTS.values()])
        print(f"| {name} | {' | '.join(f'{each:.2f}' for each in rows[-1])} |", flush=True)
    means = np.exp(np.log(rows).mean(axis=0))
    print(f"| Geometric mean | {' | '.join(f'{each:.2f}' for each in means)} |")


if __name__ == "__main__":
    main()
