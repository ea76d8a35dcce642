"""A sweep in the library. tests/service/test_sweeps.py holds the service to the same results."""

from unittest.mock import Mock

import arch.bootstrap
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import outpace
from outpace.data.samples import SAMPLES
from outpace.jobs import rcnn
from outpace.jobs.running import prepare
from outpace.jobs.source import Source
from outpace.mandate import region
from outpace.specs.kinds import JobRequest
from outpace.specs.parsing import parse

JOB = {
    "kind": "rcnn",
    "benchmark": {"stocks": 0.6, "bonds": 0.4},
    "horizon_years": 1,
    "objective": {"type": "terminal_shortfall"},
    "scenarios": {"type": "bootstrap", "train_paths": 200, "test_paths": 200},
    "training": {"steps": 20},
    "holdout_fraction": 0,
    "seed": 1,
}
CHOICES = {
    "objective.margin": [5, 20],
    "objective.target": [110],
    "objective.type": ["terminal_deviation", "terminal_shortfall"],
    "data.start": ["2000", "2012"],
    "data.assets": [["stocks", "bills"], ["stocks", "bonds", "bills"]],
    "constraints.max_weight": [0.6, 0.8],
    "holdout_fraction": [0, 0.4],
    "rebalances_per_year": [4, None],
}


def alone(job, values):
    for path, value in values.items():
        outer, _, inner = path.partition(".")
        job = job | {outer: job.get(outer, {}) | {inner: value} if inner else value}
    return job


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    paths=st.lists(st.sampled_from(list(CHOICES)), min_size=1, max_size=2, unique=True).filter(
        lambda paths: set(paths) != {"objective.margin", "objective.target"}
    )
)
def test_each_run_equals_that_job_sent_alone(history, paths):
    history = history.rolling(4).mean().dropna()  # So that block sizes depend on the dates.
    vary = {path: CHOICES[path] for path in paths}
    sweep = outpace.run({"kind": "sweep", "job": JOB, "vary": vary}, history)
    for run in sweep.result.runs:
        single = outpace.run(alone(JOB, run.values), history)
        assert sweep.policies[run.policy].to_bytes() == single.policy.to_bytes()
        assert run.resampled.objective == single.result.resampled.objective
        assert run.verdict == single.result.verdict.status


def prepared(request):
    panel = SAMPLES["sample-us-factors"].panel()
    return prepare(parse(JobRequest, request), Source(lambda _: panel, None))


@pytest.mark.parametrize(
    ("objective", "vary", "betas"),
    [
        ({"type": "terminal_shortfall"}, {"objective.margin": [None, 10]}, [0.02, 0]),
        ({}, {"objective.type": ["cumulative_deviation", "mean_cvar"]}, [0.02, None]),
        ({}, {"objective.beta": [0.04], "objective": [{"type": "terminal_deviation"}]}, [0.04]),
    ],
)
def test_a_default_follows_the_varied_fields(objective, vary, betas):
    job = JOB | {"benchmark": {"market": 1}, "objective": objective}
    runs = prepared({"kind": "sweep", "job": job, "vary": vary}).runs
    assert [getattr(run.request.objective, "beta", None) for run in runs] == betas


@pytest.mark.parametrize(
    "sent",
    [
        JOB | {"benchmark": {"market": 1}},
        {"kind": "deep_portfolio", "index": "market", "target": {"type": "amended", "value": 0}},
    ],
)
def test_checking_a_request_writes_nothing_into_it(sent):
    assert prepared(sent).sent.model_dump(exclude_unset=True) == sent


def test_a_run_that_fails_in_any_way_loses_no_other(history, monkeypatch):
    def run(plan, *rest, real=rcnn.run):
        if plan.seed == 2:
            raise MemoryError
        return real(plan, *rest)

    monkeypatch.setattr(rcnn, "run", run)
    runs = outpace.run({"kind": "sweep", "job": JOB, "vary": {"seed": [2, 3]}}, history).result.runs
    assert [each.status for each in runs] == ["failed", "succeeded"]
    assert runs[0].error.type == "urn:outpace:memory-limit"


def test_runs_share_their_block_sizes_and_linear_programmes(monkeypatch):
    estimates = Mock(wraps=arch.bootstrap.optimal_block_length)
    programmes = Mock(wraps=region.linprog)
    monkeypatch.setattr(arch.bootstrap, "optimal_block_length", estimates)
    monkeypatch.setattr(region, "linprog", programmes)
    job = JOB | {"benchmark": {"market": 1}, "holdout_fraction": 0.3}

    def calls(seeds):
        vary = {"seed": seeds, "constraints.max_weight": [0.4 + n / 100 for n in range(10)]}
        before = estimates.call_count, programmes.call_count
        prepared({"kind": "sweep", "job": job, "vary": vary})
        return estimates.call_count - before[0], programmes.call_count - before[1]

    assert calls([1]) == calls([1, 2, 3]) == (2, 30)
