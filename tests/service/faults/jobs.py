"""Jobs that each have a seed, and so a result and weights, of their own."""

import os
from functools import cache

import outpace
from outpace.data.samples import EXAMPLE_JOB
from tests.service.waiting import without_ids

FULL = bool(os.environ.get("FULL_FAULTS"))
LEASE = 2
SETTINGS = {"OUTPACE_LEASE_SECONDS": str(LEASE), "OUTPACE_THREADS": "1"}
QUICK, SLOW = 20, 800
"""Training steps. A slow job lasts long enough to be hit."""


def request_for(seed, steps):
    small = {"scenarios": {"train_paths": 1000, "test_paths": 500}, "holdout_fraction": 0}
    return EXAMPLE_JOB | small | {"horizon_years": 2, "training": {"steps": steps}, "seed": seed}


@cache
def undisturbed(seed, steps):
    outcome = outpace.run(request_for(seed, steps))
    return without_ids(outcome.result.model_dump()), outcome.policy.to_bytes()


def assert_undisturbed(server, job, seed, steps):
    result = server.wait(job)
    policy = f"/policies/{result['policy']}"
    weights = server.http.get(f"{policy}/weights").content
    assert (without_ids(result), weights) == undisturbed(seed, steps)
    assert server.http.get(policy).json()["job"] == job
