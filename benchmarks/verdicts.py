"""The verdict's power, false rate and coverage, on default jobs with 60 years of a known world.

python -m benchmarks.verdicts [--histories N] [WORLD ...]
"""

import argparse
from collections import Counter

import numpy as np

from benchmarks.truth import Truth, run_on_history
from benchmarks.worlds import FOR_VERDICTS

YEARS = 60
NO_HOLDOUT = {"holdout_fraction": 0, "refits": 32, "scenarios": {"test_paths": 1000}}
"""For worlds with no premia, to save time. It changes no expected gain, and a holdout can only
overrule a clear gain, so the false rate that is found is an upper bound."""


def trial(world, truth, seed, changes):
    """What one history's verdict said, and whether that was so."""
    outcome = run_on_history(world, YEARS, seed, **changes)
    result = outcome.result
    status, expected = result.verdict.status, result.expected_gain
    true = truth.gains(outcome.policy, result.resampled.constant_mix_weights)
    found = {
        "clear_gain": status == "clear_gain",
        "false worse": (status == "worse" and true[0][0] >= 0)
        or (status == "worse_than_constant_mix" and true[1][0] >= 0),
        "later years worse": result.verdict.summary.startswith("The later years"),
    }
    gains = {"benchmark": expected.over_benchmark, "mix": expected.over_constant_mix}
    for (rival, gain), (share, worth) in zip(gains.items(), true, strict=True):
        found[f"covers share, {rival}"] = gain.low is not None and gain.low <= share <= gain.high
        found[f"covers fee, {rival}"] = gain.worth_bps_low <= worth <= gain.worth_bps_high
    return found, [worth for _, worth in true], [each.worth_bps for each in gains.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(FOR_VERDICTS))
    parser.add_argument("--histories", type=int, default=100)
    given = parser.parse_args()
    for name in given.worlds:
        world, counts = FOR_VERDICTS[name](), Counter()
        truth = Truth(world)
        changes = NO_HOLDOUT if name.startswith("no premia") else {}
        trials = [trial(world, truth, seed, changes) for seed in range(given.histories)]
        found, true, estimated = zip(*trials, strict=True)
        for each in found:
            counts.update({figure: int(happened) for figure, happened in each.items()})
        print(f"{name}, of {given.histories} histories: {dict(counts)}")
        true, estimated = (np.mean(each, axis=0).round(1) for each in (true, estimated))
        print(f"  Mean bp over the benchmark and the mix: {estimated}, truly {true}", flush=True)


if __name__ == "__main__":
    main()
