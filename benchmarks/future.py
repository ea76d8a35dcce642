"""How a policy trained on one history does on the truth, beside the best policy for that world.

python -m benchmarks.future [--regularisation none] [WORLD ...]
"""

import argparse
import sys

import numpy as np

from benchmarks.truth import Truth, best_policy, run_on_history
from benchmarks.worlds import DEVELOPED_ON, UNSEEN

WORLDS = DEVELOPED_ON | UNSEEN
YEARS = 25, 60

USELESS = "1 useless signal", "3 useless signals", "factors, 3 useless signals"
REAL = "a real signal", "a real and 2 useless", "factors, a real and 2 useless"


def histories_of(world):
    """Fewer where a job takes longer."""
    assets = world.rows.shape[1]
    return range(12 if assets < 10 else 8 if assets < 20 else 4)


def true_objective(world, truth, years, **changes):
    """The geometric mean over histories."""
    changes |= {"holdout_fraction": 0}
    changes["scenarios"] = world.job.get("scenarios", {}) | {"test_paths": 100}
    policies = (
        run_on_history(world, years, seed, **changes).policy for seed in histories_of(world)
    )
    return np.exp(np.mean([np.log(truth.objective(each)) for each in policies]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(WORLDS), help="; ".join(WORLDS))
    parser.add_argument("--regularisation", choices=["auto", "none"], default="auto")
    given = parser.parse_args()
    setting, ratios, met = {"regularisation": given.regularisation}, [], True
    print("| World | Best | Excess: 25 years | 60 years | Signals change it by: 25 years | 60 |")
    print("|---|---|---|---|---|---|")
    for name in given.worlds:
        world = WORLDS[name]()
        truth = Truth(world)
        best = truth.objective(best_policy(world))
        found = np.array([true_objective(world, truth, years, **setting) for years in YEARS])
        ratios += list(found / best)
        cells = [f"{1e4 * best:,.1f}", *(f"{each:+.1%}" for each in found / best - 1)]
        if name in USELESS + REAL:
            blind = [
                true_objective(world, truth, years, signals=None, **setting) for years in YEARS
            ]
            cells += [f"{each:+.1%}" for each in found / blind - 1]
            met &= bool(all(found / blind <= (1.1 if name in USELESS else 0.8)))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"\nGeometric mean excess: {np.exp(np.mean(np.log(ratios))) - 1:+.1%}")
    sys.exit(0 if met else "A target for signals was missed.")


if __name__ == "__main__":
    main()
